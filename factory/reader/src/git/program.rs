//! Runs git with the user's credentials, and with nothing of theirs that would change a file.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{GitError, Remote};

const SETTINGS: [&str; 9] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.symlinks=true",
    "protocol.ext.allow=never",
    "submodule.recurse=false",
    "fetch.recurseSubmodules=false",
    "maintenance.auto=false",
    "gc.auto=0",
];

/// In `info/attributes`, this outranks the repository's attributes and the user's settings.
const AS_COMMITTED: &str = "* -text -eol -filter -ident -working-tree-encoding\n";

/// What git sets for a hook, to point it at the repository that it runs in.
const OTHER_REPOSITORY: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Git, at work on one remote and one temporary repository.
pub(super) struct Git<'a> {
    remote: &'a Remote,
    /// It lies beside the files' folder: they hold no `.git`, yet are in a repository of their own.
    store: PathBuf,
    environment: Vec<(OsString, OsString)>,
}

impl<'a> Git<'a> {
    pub(super) fn new(
        remote: &'a Remote,
        folder: &Path,
        mut environment: Vec<(OsString, OsString)>,
    ) -> Self {
        environment.retain(|(name, _)| !OTHER_REPOSITORY.iter().any(|it| name == it));
        let mut set = |name: &str, value: &str| environment.push((name.into(), value.into()));
        // Some failures can be told apart only by their words.
        set("LANGUAGE", "en");
        if !io::stdin().is_terminal() {
            set("GIT_TERMINAL_PROMPT", "0");
            set("GCM_INTERACTIVE", "never");
            if !remote.is_web() {
                // Unlike `BatchMode`, this leaves the user's own ssh command alone.
                set("SSH_ASKPASS", "false");
                set("SSH_ASKPASS_REQUIRE", "force");
            }
        }
        Self { remote, store: folder.join(".git"), environment }
    }

    /// The full names of the remote's branches and tags.
    pub(super) fn references(&self) -> Result<HashSet<String>, GitError> {
        self.start("sha1")?;
        let listed = self.run(&["ls-remote", "--heads", "--tags", "source"])?;
        Ok(listed.lines().filter_map(|line| Some(line.split_once('\t')?.1.into())).collect())
    }

    /// Fetches as little as the remote allows, and gives the commit.
    pub(super) fn fetch(&self, reference: &str) -> Result<String, GitError> {
        match self.fetch_as("sha1", reference) {
            Err(error) if says(&error, "mismatched algorithms") => {
                self.fetch_as("sha256", reference)
            }
            fetched => fetched,
        }
    }

    /// Writes the files of `commit` into a new folder.
    pub(super) fn write_files(&self, commit: &str, folder: &Path) -> Result<(), GitError> {
        let info = self.store.join("info");
        fs::create_dir(folder)
            .and_then(|()| fs::create_dir_all(&info))
            .and_then(|()| fs::write(info.join("attributes"), AS_COMMITTED))
            .map_err(GitError::Unwritable)?;
        let mut command = self.command(&["read-tree", "--reset", "-u", commit]);
        self.finish(command.env("GIT_WORK_TREE", folder)).map(drop)
    }

    fn fetch_as(&self, hash: &str, reference: &str) -> Result<String, GitError> {
        self.start(hash)?;
        let fetch = |what: &[&str]| self.run(&[&["fetch", "--quiet", "--no-tags"], what].concat());
        let may_be_commit =
            reference.len() >= 4 && reference.chars().all(|c| c.is_ascii_hexdigit());
        let revision = match fetch(&["--depth=1", "--", "source", reference]) {
            Ok(_) => "FETCH_HEAD",
            // No server knows a commit by a short name, and some give out only branches and tags.
            Err(_) if may_be_commit => {
                fetch(&["source", "refs/heads/*:refs/source/*", "refs/tags/*:refs/tags/*"])?;
                reference
            }
            Err(error) if says(&error, "support shallow") => {
                fetch(&["--", "source", reference])?;
                "FETCH_HEAD"
            }
            Err(error) => return Err(error),
        };
        let commit = self.run(&["rev-list", "-1", &format!("{revision}^{{commit}}"), "--"])?;
        Ok(commit.trim().into())
    }

    /// Makes an empty repository, in place of any earlier one.
    fn start(&self, hash: &str) -> Result<(), GitError> {
        if self.store.exists() {
            fs::remove_dir_all(&self.store).map_err(GitError::Unwritable)?;
        }
        let mut command = self.command(&["init", "--quiet", "--bare", "--template="]);
        self.finish(command.env("GIT_DEFAULT_HASH", hash)).map(drop)
    }

    fn run(&self, arguments: &[&str]) -> Result<String, GitError> {
        self.finish(&mut self.command(arguments))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.env_clear().envs(self.environment.iter().cloned()).env("GIT_DIR", &self.store);
        // As a named remote, the URL selects the settings that the user keeps for it.
        let remote = format!("remote.source.url={}", self.remote.expose());
        command.args(SETTINGS.into_iter().chain([&*remote]).flat_map(|setting| ["-c", setting]));
        command.args(arguments).stdin(Stdio::null());
        command
    }

    fn finish(&self, command: &mut Command) -> Result<String, GitError> {
        let output = command.output().map_err(GitError::Program)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        let said = self.remote.redact(&String::from_utf8_lossy(&output.stderr));
        let lines = said.lines().map(|line| line.trim_start_matches("fatal: ").trim());
        // The server writes some of these lines.
        let lines = lines.filter(|it| !it.is_empty()).map(|it| it.replace(char::is_control, " "));
        let message = lines.reduce(|all, line| all + "\n  " + &line);
        let message = message.unwrap_or_else(|| format!("git ended with {}", output.status));
        Err(GitError::Failed { url: self.remote.to_string(), message })
    }
}

fn says(error: &GitError, words: &str) -> bool {
    matches!(error, GitError::Failed { message, .. } if message.contains(words))
}
