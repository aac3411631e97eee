//! What a file is, as far as its name says.

use super::path::{file_name, is_exact};
use crate::command::glob;
use crate::command::rules::{self, Rule};

const STREAMS: &str =
    "/dev/null|/dev/zero|/dev/std*|/dev/tty*|/dev/pt?/*|/dev/fd/*|/proc/*/fd/*|/dev/clipboard";

/// Folders that a tool fills, and fills again.
const REBUILT_FOLDERS: &str = "node_modules|bower_components|__pycache__|.cache|.*_cache|.*-cache|_cacache|_npx\
    |.tox|.nox|.venv|.eggs|*.egg-info|.hypothesis|.ipynb_checkpoints|.next|.nuxt|.turbo|.svelte-kit|.vite\
    |.angular|.astro|.docusaurus|.expo|.vercel|.nyc_output|.pnpm-store|.gradle|.terraform|.dart_tool|.stack-work\
    |CMakeFiles|DerivedData|Caches|__MACOSX";
/// The same, under names that mean something else outside a project, or among its sources.
const OUTPUT_FOLDERS: &str = "target|build|build-*|_build|.build|builddir|cmake-build-*|dist|dist-*|out|obj|.output\
    |Debug|Release|zig-out|bazel-*|_site|storybook-static|coverage|htmlcov|test-results|playwright-report\
    |venv|vendor|deps|Pods|tmp|.tmp|temp";
const PACKAGE_CACHES: &str = "*/.m2/repository*|*/.cargo/registry*|*/.cargo/git*|*/go/pkg/mod*|*/.npm|*/.npm/*|*/.*/cache|*/.*/cache/*\
    |*/.nuget/packages*|*/.ivy2/cache*|*/.ccache*|*/.node-gyp*|/var/cache/*|/var/lib/apt/lists/*";
const REBUILT_FILES: &str = "*.pyc|*.pyo|*.py[c*]|*.py[o*]|*.o|*.class|*.elc|*.gcda|*.gcno|*.gcov|*.prof|*.profraw|a.out\
    |*.tsbuildinfo|.*cache|CMakeCache.txt|.coverage|.coverage.*|coverage.out|coverage.xml|cover.out|lcov.info\
    |*.aux|*.toc|*.bbl|*.blg|*.fls|*.fdb_latexmk|*.synctex.gz|*.tmp|*.temp|*.swp|*.swo|*~|#*#|*.orig|*.rej|*.pid\
    |*.core|nohup.out|*-debug.log*|*-error.log|.DS_Store|._*|Thumbs.db|index.lock";
const OUTPUT_FILES: &str = "*.log|*.a|*.lo|*.exe|*.dll|*.dSYM|*.wasm|*.test|*.js.map|*.css.map|*.min.js|*.min.css|tfplan|*.tfplan\
    |junit.xml|*.so|*.dylib|*.whl|package-lock.json|yarn.lock|pnpm-lock.yaml";

const CREDENTIALS: &str = ".env|.env.*|prod*.env|secret*.env|.envrc|.dev.vars|.netrc|.pgpass|.npmrc|.pypirc|.my.cnf\
    |.git-credentials|.token|.*-token|.*_token|.vault_pass*|.htpasswd|.s3cfg|.boto|.dockercfg|.terraformrc|.databrickscfg\
    |id_rsa|id_dsa|id_ecdsa|id_ed25519|id_*_sk|ssh_host_*_key|*.key|*key*.pem|*priv*.pem|*.p12|*.pfx|*.ppk|*.jks\
    |*.keystore|*.keytab|*.kdbx|*.keychain*|*.tfstate|*.tfstate.backup|kubeconfig|rclone.conf|wallet.dat\
    |*credentials.json|credentials.toml|credentials.y*ml|credentials.tfrc.json|client_secret*.json\
    |service?account*.json|serviceAccount*.json|*-key.json|secrets.json|secrets.y*ml|secrets.toml|.secrets\
    |Login Data|logins.json|key4.db|cookies.sqlite|.ssh|.aws|.gnupg|.kube|.azure|.password-store";
const CREDENTIAL_PATHS: &str = "*/.ssh/*|*/.aws/*|*/.gnupg/*|*/.kube/*|*/.azure/*|*/.password-store/*|*/.config/gcloud*\
    |*/.docker/config.json|*/containers/auth.json|*/gh/hosts.yml|*/.*/credentials|*/.m2/settings.xml\
    |*/.codex/auth.json|*/.gemini/oauth_creds.json|*/huggingface/token|*/sops/age/*|*/keyrings/*.keyring\
    |*/Default/Cookies|*/run/secrets/*|/etc/shadow*|/etc/gshadow*|/etc/ssl/private*|/etc/kubernetes/*.conf\
    |/proc/*/environ";
const NOT_CREDENTIALS: &str = "*.pub|*.example|*.sample|*.template|*.dist|*.defaults|*.schema|*/.env.test|*/public?key*|*/public.key|*/pubkey*\
    |*/known_hosts*|*/authorized_keys|*/.ssh/config|*/.aws/config|*/.kube/cache*|*/templates/secrets.y*ml";

/// A `.pem` file under any other name is taken to be a key.
const CERTIFICATES: &str = "*cert*|*crt*|*csr*|*chain*|*bundle*|*pub*|*root*|ca*|*ca.pem|*CA*|dh*|server.pem|localhost.pem";

/// What no commit brings back, though it lies in a project.
const IRREPLACEABLE: &str = "*/.git/*|*.db|*.sqlite|*.sqlite3|*.duckdb";

/// Files whose change is held, however small it is.
const GUARDED: [(&str, &Rule); 4] = [
    (
        "*/.claude|*/.claude/settings*|*/.codex|*/.codex/config.toml|*/.codex/hooks*|*/.codex/rules*|*/.cursor\
         |*/.cursor/hooks*|*/.gemini|*/.gemini/settings*|*/managed-settings.json|*/bin/bundlefabric",
        &rules::CHANGES_GATE,
    ),
    (
        "/etc/sudoers*|/etc/passwd|/etc/group|/etc/shadow|/etc/pam.d/*|*/.ssh/authorized_keys*",
        &rules::EDITS_RIGHTS,
    ),
    (
        "*/.bashrc|*/.bash_profile|*/.bash_login|*/.bash_aliases|*/.profile|*/.zshrc|*/.zshenv|*/.zprofile|*/.zlogin\
         |*/fish/config.fish|*/fish/conf.d/*|*/.ssh/config|*/.ssh/rc|*/.git/hooks/*|*/.git/config|*/.gitconfig\
         |*/.config/autostart/*|*/.config/systemd/*|*/Library/Launch*/*|/var/spool/cron*",
        &rules::RUNS_LATER,
    ),
    (SYSTEM, &rules::EDITS_SYSTEM),
];
pub(in crate::command) const SYSTEM: &str = "/etc|/etc/*|/private/etc/*|/boot|/boot/*|/bin|/bin/*|/sbin/*|/lib/*|/lib64/*|/usr\
    |/usr/bin|/usr/bin/*|/usr/sbin/*|/usr/lib/*|/System/*|/sys/*|/proc/sys*";

pub(in crate::command) fn is_stream(path: &str) -> bool {
    glob::any(STREAMS, path)
}

/// Whether Bash opens a network connection for `path`.
pub(in crate::command) fn is_socket(path: &str) -> bool {
    glob::any("/dev/tcp/*|/dev/udp/*", path)
}

pub(super) fn is_credential(path: &str) -> bool {
    let name = file_name(path);
    let hidden_glob = name.starts_with(".e") && glob::could_match(name, ".env");
    // Such a word is a filter, as `jq` takes them.
    let is_filter = name.starts_with('.') && name.ends_with(".key");
    let is_key = name.ends_with(".pem") && !glob::any(CERTIFICATES, name);
    (hidden_glob || is_key || glob::any(CREDENTIALS, name) || glob::any(CREDENTIAL_PATHS, path))
        && !is_filter
        && !glob::any(NOT_CREDENTIALS, path)
}

pub(super) fn is_irreplaceable(path: &str) -> bool {
    glob::any(IRREPLACEABLE, path) || is_credential(path)
}

pub(super) fn guard(path: &str) -> Option<&'static Rule> {
    let of = |path: &str| GUARDED.iter().find(|it| glob::any(it.0, path)).map(|it| it.1);
    let folder_of_glob = path.rsplit_once('/').filter(|it| !is_exact(it.1));
    // The disk may not tell upper case from lower.
    of(path).or_else(|| of(&path.to_lowercase())).or_else(|| of(folder_of_glob?.0))
}

/// Whether a tool makes `path` again, wherever it lies.
pub(super) fn is_rebuilt(path: &str) -> bool {
    glob::any(REBUILT_FILES, file_name(path))
        || glob::any(PACKAGE_CACHES, path)
        || path.split('/').any(|part| glob::any(REBUILT_FOLDERS, part))
}

/// Whether `path`, from the top of a project, is what its build or its tests leave.
pub(super) fn is_output(path: &str) -> bool {
    let mut outside_sources =
        path.split('/').take_while(|part| !glob::any("src|lib|pkg|internal", part));
    glob::any(OUTPUT_FILES, file_name(path))
        || glob::any("/cache|/cache/*|/var/cache*", path)
        || outside_sources
            .any(|part| glob::any(OUTPUT_FOLDERS, part) && !glob::matches("?*.*", part))
}
