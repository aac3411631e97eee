//! One node, driven through the command line.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use api::{
    bundles::{Bundle, State},
    doctor::Diagnosis,
    status::Status,
    trust::{Friend, Invited, Presence},
    workers::{Worker, WorkerStatus},
};
use rustix::process::{Pid, Signal, kill_process};
use serde::de::DeserializeOwned;

use crate::{Error, Program, Ran, Result, wait_until};

/// A node that listens on loopback only. Its daemon is stopped when it is dropped.
#[derive(Debug)]
pub struct Node {
    program: Program,
    /// The folder that its commands run in, and that holds its home.
    folder: PathBuf,
    name: String,
    kept: bool,
}

impl Node {
    /// Makes a node whose home is `name` under `folder`.
    pub fn init(program: &Program, folder: &Path, name: &str) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let node = Self::existing(program, folder, name);
        node.ok(&["init", "--name", name, "--listen", "127.0.0.1:0", "--api", "127.0.0.1:0"])?;
        Ok(node)
    }

    /// Makes a node and starts its daemon.
    pub fn started(program: &Program, folder: &Path, name: &str) -> Result<Self> {
        let node = Self::init(program, folder, name)?;
        // Another program may have taken a port since it was picked.
        if node.run(&["start"])?.code != Some(0) {
            node.ok(&["init", "--listen", "127.0.0.1:0", "--api", "127.0.0.1:0"])?;
            node.ok(&["start"])?;
        }
        Ok(node)
    }

    pub(crate) fn existing(program: &Program, folder: &Path, name: &str) -> Self {
        Self { program: program.clone(), folder: folder.into(), name: name.into(), kept: false }
    }

    /// Its name, which is also what its friends call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its home folder.
    pub fn home(&self) -> PathBuf {
        self.folder.join(&self.name)
    }

    /// A command line for it.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program.command(&self.home(), args);
        command.current_dir(&self.folder);
        command
    }

    pub(crate) fn check_interrupt(&self) -> Result<()> {
        self.program.check_interrupt()
    }

    /// Runs a command, however it ends.
    pub fn run(&self, args: &[&str]) -> Result<Ran> {
        self.check_interrupt()?;
        Ran::from(&mut self.command(args))
    }

    /// Runs a command that must succeed.
    pub fn ok(&self, args: &[&str]) -> Result<Ran> {
        self.run(args)?.exited(0)
    }

    /// Runs a command with `--json` that must succeed.
    pub fn json<T: DeserializeOwned>(&self, args: &[&str]) -> Result<T> {
        self.json_exiting(0, args)
    }

    /// Runs a command with `--json` that must exit with `code`.
    pub fn json_exiting<T: DeserializeOwned>(&self, code: i32, args: &[&str]) -> Result<T> {
        self.run(&[&["--json"], args].concat())?.exited(code)?.json()
    }

    /// Sets `search.embedder`, which is otherwise `none`. It takes effect at once.
    pub fn use_embedder(&self, embedder: &str) -> Result<()> {
        self.edit_config(|config| {
            let rest = config.split("search:").next().unwrap_or_default();
            format!("{rest}search:\n  embedder: {embedder}\n")
        })
    }

    /// Adds an entry, written on one line, after those that `models` has.
    pub fn add_model(&self, entry: &str) -> Result<()> {
        self.edit_config(|config| {
            let list = config.strip_prefix("models:\n");
            let lines = list.unwrap_or_default().split_inclusive('\n');
            let known: String = lines.take_while(|line| line.starts_with(' ')).collect();
            format!("models:\n{known}  - {entry}\n{}", &list.unwrap_or(config)[known.len()..])
        })
    }

    fn edit_config(&self, edit: impl FnOnce(&str) -> String) -> Result<()> {
        let (file, new) = (self.home().join("config.yaml"), self.home().join("config.new"));
        fs::write(&new, edit(&fs::read_to_string(&file)?))?;
        Ok(fs::rename(new, file)?)
    }

    /// What `status` says.
    pub fn status(&self) -> Result<Status> {
        self.json(&["status"])
    }

    /// What `list` says.
    pub fn list(&self) -> Result<Vec<Bundle>> {
        self.json(&["list"])
    }

    /// Makes friends of the two, and returns once they are connected.
    pub fn befriend(&self, other: &Self) -> Result<()> {
        self.invite(other)?;
        self.wait_for_friend(other)
    }

    /// Has `other` redeem an invite of this node.
    pub(crate) fn invite(&self, other: &Self) -> Result<()> {
        let Invited { invite, .. } = self.json(&["trust", "invite", "--name", other.name()])?;
        other.ok(&["trust", "add", self.name(), &invite]).map(drop)
    }

    /// Returns once it is connected to `other`.
    pub fn wait_for_friend(&self, other: &Self) -> Result<()> {
        wait_until(&format!("{} is connected to {}", self.name, other.name), || {
            let friends: Vec<Friend> = self.json(&["trust", "list"])?;
            Ok(friends
                .iter()
                .any(|it| it.name == other.name && it.state == Presence::Connected)
                .then_some(()))
        })
    }

    /// Makes `worker` a worker of this node, and returns once it takes tasks.
    pub fn enrol(&self, worker: &Self) -> Result<()> {
        let Invited { invite, .. } = self.json(&["worker", "invite", worker.name()])?;
        worker.ok(&["worker", "join", &invite])?;
        self.wait_for_worker(worker, WorkerStatus::Idle).map(drop)
    }

    /// Returns once it lists `worker` with that status.
    pub fn wait_for_worker(&self, worker: &Self, status: WorkerStatus) -> Result<Worker> {
        wait_until(&format!("{} lists {} as {status:?}", self.name, worker.name), || {
            let workers: Vec<Worker> = self.json(&["worker", "list"])?;
            Ok(workers.into_iter().find(|it| it.name == worker.name && it.status == status))
        })
    }

    /// Returns once it lists a bundle with that id in that state.
    pub fn wait_for_bundle(&self, id: &str, state: State) -> Result<Bundle> {
        wait_until(&format!("{} lists {id} as {state:?}", self.name), || {
            Ok(self.list()?.into_iter().find(|it| it.id.as_str() == id && it.state == state))
        })
    }

    /// Returns once `doctor` has `words` in what it says of `subject`.
    pub fn wait_for_finding(&self, subject: &str, words: &str) -> Result<()> {
        wait_until(&format!("{} finds: {subject} {words}", self.name), || {
            let Diagnosis { node, friends, .. } = self.run(&["doctor", "--json"])?.json()?;
            let mut all = node.iter().chain(&friends);
            Ok(all.any(|it| it.subject == subject && it.summary.contains(words)).then_some(()))
        })
    }

    /// Kills its daemon with SIGKILL, and returns once the home is free.
    pub fn kill(&self) -> Result<()> {
        let pid = self.status()?.pid.and_then(|pid| Pid::from_raw(pid.cast_signed()));
        let pid = pid.ok_or_else(|| Error::Unexpected(format!("{} is not running", self.name)))?;
        kill_process(pid, Signal::KILL).map_err(std::io::Error::from)?;
        // Its lock is tried, not a command, so that the next start is the first to see what it left.
        let lock = fs::File::open(self.home().join("lock"))?;
        wait_until("the daemon has died", || Ok(lock.try_lock().ok()))
    }

    /// Leaves its daemon running.
    pub(crate) fn keep(mut self) {
        self.kept = true;
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if !self.kept && self.home().join("daemon.json").exists() {
            // Nobody is left to tell if this fails.
            let _ = self.command(&["stop"]).output();
        }
    }
}
