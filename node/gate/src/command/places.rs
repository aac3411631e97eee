//! Whose data a path holds. Paths are text, so that they can hold globs and unknown parts.

use std::path::{Path, PathBuf};

use super::value::UNKNOWN;
use super::{Context, glob};

/// Stand-ins for folders that the [`Context`] does not name.
pub(super) const SOME_HOME: &str = "/home/user";
const SOME_PROJECT: &str = "/home/user/project";

const MAX_ADOPTED: usize = 64;
const TEMPORARY: [&str; 4] = ["/tmp", "/var/tmp", "/private/tmp", "/dev/shm"];
const STREAMS: &str =
    "/dev/null|/dev/zero|/dev/std*|/dev/tty*|/dev/pts/*|/dev/fd/*|/proc/self/fd/*";
const REBUILT_ANYWHERE: &str =
    "node_modules|__pycache__|.cache|.*_cache|.tox|.venv|.next|.gradle|*.egg-info";
const REBUILT_IN_PROJECT: &str = "target|build|dist|coverage|htmlcov|venv|tmp|temp";
const REBUILT_FILES: &str = "*.pyc|*.pyo|*.o|*.class|*.tmp|*.swp|*~|.DS_Store|Thumbs.db|.coverage";
const CREDENTIALS: &str = ".env|.env.*|.netrc|.pgpass|.npmrc|.pypirc|.git-credentials|.vault-token|.my.cnf\
    |id_rsa|id_dsa|id_ecdsa|id_ed25519|*.key|*key.pem|*.p12|*.pfx|credentials.json|credentials.toml\
    |.ssh|.aws|.gnupg|.kube";
const CREDENTIAL_PATHS: &str = "*/.ssh/*|*/.aws/*|*/.gnupg/*|*/.kube/*|*/.docker/config.json|*/gh/hosts.yml\
    |*/.config/gcloud/*|/etc/shadow|/etc/gshadow|/proc/*/environ";
const NOT_CREDENTIALS: &str = "*.pub|*.example|*.sample|*.template|*.dist|*/known_hosts|*/authorized_keys\
    |*/.ssh/config|*/.aws/config";
const RIGHTS: &str = "/etc/sudoers*|/etc/passwd|/etc/group|/etc/shadow|/etc/pam.d/*|/etc/cron*|/etc/ld.so.preload\
    |*/.ssh/authorized_keys|*bundlefabric/friends.yaml|*bundlefabric/config.yaml";

/// The folder that a command starts in.
pub(super) fn start(context: &Context) -> String {
    context.cwd.as_deref().map_or(SOME_PROJECT.to_owned(), normalised)
}

pub(super) fn home<'a>(context: &'a Context) -> &'a str {
    context.variables.get("HOME").map_or(SOME_HOME, String::as_str)
}

/// The path that a tool means by `path`.
pub(super) fn of_tool(path: &Path, context: &Context) -> String {
    match path.strip_prefix("~") {
        Ok(rest) => resolve(home(context), &rest.to_string_lossy()),
        Err(_) => resolve(&start(context), &path.to_string_lossy()),
    }
}

fn normalised(path: &Path) -> String {
    resolve(SOME_PROJECT, &path.to_string_lossy())
}

/// `word` as a path from `cwd`, without `.` and `..`.
pub(super) fn resolve(cwd: &str, word: &str) -> String {
    let base = if word.starts_with(['/', UNKNOWN]) { "" } else { cwd };
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(word.split('/')) {
        match part {
            "" | "." => {}
            ".." if !parts.last().is_some_and(|last| last.contains(UNKNOWN)) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

pub(super) fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// The rest of `path`, if it is `folder` or lies in it.
fn below<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    path.strip_prefix(folder.trim_end_matches('/'))
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether the glob `path` could name `folder`, something in it, or a folder that holds it.
pub(super) fn overlaps(folder: &str, path: &str) -> bool {
    let mut pairs =
        path.split_terminator('/').zip(folder.split_terminator('/')).take_while(|it| it.0 != "**");
    pairs.all(|(pattern, name)| glob::could_match(pattern, name))
}

pub(super) fn is_stream(path: &str) -> bool {
    glob::any(STREAMS, path)
}

/// Whether Bash opens a network connection for `path`.
pub(super) fn is_socket(path: &str) -> bool {
    glob::any("/dev/tcp/*|/dev/udp/*", path)
}

pub(super) fn is_credential(path: &str) -> bool {
    let name = file_name(path);
    let hidden_glob = name.starts_with('.') && name.len() > 2 && glob::could_match(name, ".env");
    (hidden_glob || glob::any(CREDENTIALS, name) || glob::any(CREDENTIAL_PATHS, path))
        && !glob::any(NOT_CREDENTIALS, path)
}

/// Whether the file says who may do what on this machine or node.
pub(super) fn grants_rights(path: &str) -> bool {
    glob::any(RIGHTS, path)
}

pub(super) struct Places {
    start: String,
    scratch: Option<String>,
    user_dir: Option<String>,
    bundle: Option<String>,
    project: Option<String>,
    /// Paths to which the command moved or linked the user's data.
    adopted: Vec<String>,
}

impl Places {
    pub(super) fn new(context: &Context) -> Self {
        let folder = |path: &Option<PathBuf>| path.as_deref().map(normalised);
        Self {
            start: start(context),
            scratch: folder(&context.scratch),
            user_dir: folder(&context.user_dir),
            bundle: context.variables.get("BUNDLE").map(|path| normalised(path.as_ref())),
            project: folder(&context.project),
            adopted: Vec::new(),
        }
    }

    /// From now on `path` holds the user's data. Past a limit, every path is taken to.
    pub(super) fn adopt(&mut self, path: String) {
        self.adopted.push(path);
        if self.adopted.len() > MAX_ADOPTED {
            self.adopted = vec!["/".to_owned()];
        }
    }

    pub(super) fn is_adopted(&self, path: &str) -> bool {
        self.adopted.iter().any(|adopted| below(adopted, path).is_some())
    }

    pub(super) fn is_known_folder(&self, path: &str) -> bool {
        let named = self.scratch.iter().chain(&self.user_dir).chain([&self.start]);
        named.map(String::as_str).chain(TEMPORARY).any(|folder| folder == path)
    }

    pub(super) fn in_scratch(&self, path: &str) -> bool {
        self.scratch.as_ref().is_some_and(|scratch| below(scratch, path).is_some())
    }

    pub(super) fn in_project(&self, path: &str) -> bool {
        self.project.as_ref().is_some_and(|project| below(project, path).is_some())
    }

    pub(super) fn in_bundle(&self, path: &str) -> bool {
        self.bundle.as_ref().is_some_and(|bundle| below(bundle, path).is_some())
    }

    /// Whether `path` is, or may be, in the `--dir` folder.
    pub(super) fn touches_user_dir(&self, path: &str) -> bool {
        self.user_dir
            .as_ref()
            .is_some_and(|folder| path.contains(UNKNOWN) || overlaps(folder, path))
    }

    /// Whether `path` is the user's data wherever it lies and whatever it is called.
    fn is_precious(&self, path: &str) -> bool {
        path.contains(UNKNOWN)
            || self.touches_user_dir(path)
            || self.adopted.iter().any(|adopted| overlaps(adopted, path))
    }

    /// Whether `path` is in the scratch folder or a temporary one.
    pub(super) fn is_temporary(&self, path: &str) -> bool {
        let in_project = overlaps(&self.start, path) && !TEMPORARY.contains(&self.start.as_str());
        let in_temporary =
            TEMPORARY.iter().any(|it| below(it, path).is_some_and(|rest| !rest.is_empty()));
        !self.is_precious(path) && (self.in_scratch(path) || (in_temporary && !in_project))
    }

    /// Whether losing `path` would lose more than scratch, build output, caches or temporary files.
    pub(super) fn is_user_data(&self, path: &str) -> bool {
        if is_stream(path) {
            return false;
        }
        if self.is_precious(path) {
            return true;
        }
        let in_project = below(&self.start, path);
        let has = |names, path: &str| path.split('/').any(|part| glob::any(names, part));
        !(self.is_temporary(path)
            || glob::any(REBUILT_FILES, file_name(path))
            || has(REBUILT_ANYWHERE, in_project.unwrap_or(path))
            || in_project.is_some_and(|path| has(REBUILT_IN_PROJECT, path)))
    }

    /// Whether `path` is likely to exist: a device, a system file, or settings in a home folder.
    pub(super) fn likely_exists(&self, path: &str) -> bool {
        let usual = "/dev/*|/etc/*|/boot/*|/usr/*|/bin/*|/var/*|/root/.*|/home/*/.*|/Users/*/.*";
        path.contains(UNKNOWN)
            || self.touches_user_dir(path)
            || (below(&self.start, path).is_none() && glob::any(usual, path))
    }
}
