use std::{fs, os::unix::fs::symlink, process::Command};

use super::*;
use crate::{Budget, Selection, fixtures::folder, walk};

/// A repository named `tools.git`, and a home with a git configuration of its own.
struct Server(TempDir);

impl Server {
    fn new() -> Self {
        Self::hashing("sha1")
    }

    fn hashing(hash: &str) -> Self {
        let server = Self(folder(&[(".gitconfig", ""), ("tools.git/skills/x/SKILL.md", "")]));
        server.git(&["init", "--initial-branch=main", "--object-format", hash]);
        server.commit("skills/x/SKILL.md", "first");
        server
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn environment(&self) -> Vec<(OsString, OsString)> {
        vec![
            ("PATH".into(), env::var_os("PATH").unwrap()),
            ("HOME".into(), self.0.path().into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
            ("GIT_ALLOW_PROTOCOL".into(), "file".into()),
        ]
    }

    fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().envs(self.environment()).current_dir(self.path("tools.git"));
        git.args(["-c", "user.name=studio", "-c", "user.email=studio@example.org"]);
        let output = git.args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    fn commit(&self, path: &str, text: &str) {
        fs::write(self.path("tools.git").join(path), text).unwrap();
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--message=change"]);
    }

    fn configure(&self, key: &str, value: &str) {
        self.git(&["config", "--global", key, value]);
    }

    fn url(&self, rest: &str) -> String {
        format!("file://{}{rest}", self.path("tools.git").display())
    }

    fn get(&self, url: &str) -> Result<Checkout, GitError> {
        GitSource::parse(url).unwrap()?.checkout_with(self.environment())
    }

    fn read(&self, url: &str, file: &str) -> String {
        fs::read_to_string(self.get(url).unwrap().path().join(file)).unwrap()
    }
}

#[test]
fn a_checkout_is_shallow_named_after_its_folder_and_goes_on_drop() {
    let server = Server::new();
    server.commit("README.md", "");
    let (whole, part) = (server.get(&server.url("/")), server.get(&server.url("#:skills/x/")));
    let (whole, part) = (whole.unwrap(), part.unwrap());
    assert!(whole.path().ends_with("tools") && part.path().ends_with("x"));
    assert!(!whole.path().join(".git").exists());

    let top = whole.path().parent().unwrap().to_owned();
    assert!(top.join(".git/shallow").exists());
    drop(whole);
    assert!(!top.exists());
}

#[test]
fn a_ref_is_a_branch_a_tag_or_a_commit() {
    for hash in ["sha1", "sha256"] {
        let server = Server::hashing(hash);
        let commit = server.git(&["rev-parse", "HEAD"]);
        server.git(&["branch", "release/1"]);
        server.git(&["tag", "--message=one", "v1"]);
        server.commit("skills/x/SKILL.md", "second");
        let text = |it: &str| server.read(&server.url(&format!("#{it}:skills/x")), "SKILL.md");
        assert_eq!(["release/1", "v1", &commit, &commit[..8]].map(text), ["first"; 4]);
        assert_eq!(["", "main"].map(text), ["second"; 2]);
    }
}

#[test]
fn a_pages_address_is_split_where_a_ref_ends() {
    let server = Server::new();
    let commit = server.git(&["rev-parse", "HEAD"]);
    server.git(&["branch", "release/1"]);
    server.commit("skills/x/SKILL.md", "second");
    server.configure(&format!("url.{}.insteadOf", server.url("")), "https://h.test/o/tools");
    let text = |page: &str| server.read(&format!("https://h.test/o/tools/{page}"), "SKILL.md");
    assert_eq!(text("tree/main/skills/x"), "second");
    assert_eq!(text("-/tree/release/1/skills/x"), "first");
    assert_eq!(text(&format!("blob/{commit}/skills/x/SKILL.md")), "first");
}

#[test]
fn files_are_as_committed_whatever_the_settings_and_no_hook_runs() {
    let server = Server::new();
    let executable = |path: &str, text: &str| {
        fs::write(server.path(path), text).unwrap();
        fs::set_permissions(server.path(path), Permissions::from_mode(0o755)).unwrap();
    };
    executable("tools.git/run.sh", "$Id$\n");
    server.commit(".gitattributes", "*.sh text eol=crlf ident filter=upper export-ignore");
    server.commit("plain.txt", "a\n");
    executable("post-index-change", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
    server.configure("core.autocrlf", "true");
    server.configure("filter.upper.smudge", "tr a-z A-Z");
    server.configure("core.hooksPath", &server.path("").to_string_lossy());

    let checkout = server.get(&server.url("")).unwrap();
    let script = checkout.path().join("run.sh");
    assert_eq!(fs::read(&script).unwrap(), b"$Id$\n");
    assert_eq!(fs::read(checkout.path().join("plain.txt")).unwrap(), b"a\n");
    assert_ne!(script.metadata().unwrap().permissions().mode() & 0o100, 0);
    assert!(!server.path("ran").exists());
}

#[test]
fn the_repositorys_ignore_file_holds_in_a_subfolder_as_in_a_clone() {
    let server = Server::new();
    server.commit("skills/x/debug.log", "");
    server.commit(".gitignore", "*.log");
    let checkout = server.get(&server.url("#:skills/x")).unwrap();
    let walk = walk(checkout.path(), Selection::Shared, &mut Budget::default()).unwrap();
    assert_eq!(walk.skipped[0].path, "debug.log");
}

#[test]
fn the_repository_of_a_calling_hook_is_left_alone() {
    let server = Server::new();
    let mut environment = server.environment();
    let names = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"];
    environment.extend(names.map(|name| (name.into(), server.path("theirs").into())));
    let source = GitSource::parse(&server.url("#:skills/x")).unwrap().unwrap();
    assert!(source.checkout_with(environment).unwrap().path().join("SKILL.md").exists());
    assert!(!server.path("theirs").exists());
}

#[test]
fn a_failure_names_its_cause() {
    let server = Server::new();
    symlink(server.path(""), server.path("tools.git/out")).unwrap();
    server.commit("README.md", "");
    for (rest, cause) in [
        ("/gone", "does not appear to be a git repository"),
        ("#gone", "couldn't find remote ref gone"),
        ("#0123abcd", "0123abcd"),
        ("#main:gone", "has no folder \"gone\" at main"),
        ("#:README.md", "has no folder"),
        ("#:out", "leaves the repository"),
    ] {
        let error = server.get(&server.url(rest)).unwrap_err().to_string();
        assert!(error.contains(cause), "{rest}: {error}");
    }
}

#[test]
fn a_failure_holds_no_credentials() {
    let server = Server::new();
    // This makes git repeat the credentials, as part of a path that is not there.
    server.configure(&format!("url.{}.insteadOf", server.url("/")), "https://");
    let error = server.get(&["https://me:", "hush@h.test/r"].concat()).unwrap_err().to_string();
    assert!(error.starts_with("can't get https://h.test/r: ") && error.contains("***"), "{error}");
    assert!(!error.contains("hush"), "{error}");
}
