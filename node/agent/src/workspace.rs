//! The folders that a task's commands see, told the same way to the gate and to the sandbox.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use protocol::Limits;
use sandbox::{Folder, Job};

use crate::tools::Place;

/// Where a task runs. Every path is absolute and has no link in it.
#[derive(Debug, Clone)]
pub struct Workspace {
    /// A checkout of the bundle.
    pub bundle: PathBuf,
    /// Whether another publisher made the bundle.
    pub foreign: bool,
    /// The task's own folder, which lasts until the task ends.
    pub task: PathBuf,
    /// The folder that the user gave.
    pub dir: Option<Folder>,
}

impl Workspace {
    pub(crate) fn scratch(&self) -> PathBuf {
        self.task.join("scratch")
    }

    /// Outside the scratch folder, so that no command can leave a link where the node writes.
    fn steps(&self) -> PathBuf {
        self.task.join("steps")
    }

    pub(crate) fn make(&self) -> io::Result<()> {
        [self.scratch(), self.steps()].iter().try_for_each(fs::create_dir_all)
    }

    /// Makes a file of the output of each of these steps.
    pub(crate) fn hand_over(&self, outputs: &[(&str, String)]) -> io::Result<()> {
        for (step, text) in outputs {
            // Another step may be reading it already.
            let draft = self.task.join("output");
            fs::write(&draft, text)?;
            fs::rename(draft, self.steps().join(step))?;
        }
        Ok(())
    }

    /// Each folder that it may see, with the variable that names it.
    pub(crate) fn folders(&self) -> Vec<(&'static str, Folder)> {
        let own = [
            ("SCRATCH", self.scratch(), true),
            ("BUNDLE", self.bundle.clone(), false),
            ("STEPS", self.steps(), false),
        ];
        let own = own.map(|(name, path, writable)| (name, Folder { path, writable }));
        own.into_iter().chain(self.dir.clone().map(|dir| ("DIR", dir))).collect()
    }

    fn variables(&self, intent: &str) -> BTreeMap<String, String> {
        let folders = self.folders().into_iter().map(|(name, folder)| (name, folder.path));
        folders
            .chain(["HOME", "TMPDIR"].map(|name| (name, self.scratch())))
            .map(|(name, path)| (name, path.display().to_string()))
            .chain([("INTENT", intent.replace('\0', " ")), ("GIT_CONFIG_NOSYSTEM", "1".into())])
            .map(|(name, value)| (name.into(), value))
            .collect()
    }

    pub(crate) fn context(&self, intent: &str) -> gate::Context<'_> {
        gate::Context {
            cwd: Some(self.scratch()),
            scratch: Some(self.scratch()),
            variables: self.variables(intent),
            user_dir: self.dir.as_ref().map(|dir| dir.path.clone()),
            writes_user_dir: self.dir.as_ref().is_some_and(|dir| dir.writable),
            foreign_bundle: self.foreign,
            files: self,
            ..gate::Context::default()
        }
    }

    pub(crate) fn job(&self, command: &str, intent: &str, timeout: Duration) -> Job {
        Job {
            command: command.into(),
            read_only: vec![self.bundle.clone(), self.steps()],
            scratch: self.scratch(),
            dir: self.dir.clone(),
            env: self.variables(intent),
            timeout,
            pty: false,
            egress: None,
        }
    }
}

impl gate::Files for Workspace {
    fn script(&self, path: &Path) -> Option<String> {
        let is_ours = path.starts_with(&self.bundle) || path.starts_with(self.scratch());
        let place = Place::of(self, path.to_str().filter(|_| is_ours)?).ok()?;
        place.read(Limits::TOOL_OUTPUT.max()).ok()
    }

    fn exists(&self, path: &Path) -> Option<bool> {
        path.try_exists().ok()
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok()
    }
}
