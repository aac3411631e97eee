//! What the caller knows about where a command will run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::Policy;

/// The gate's only view of the file system. Paths are normalised, and absolute if the
/// [`Context`] has a `cwd`.
pub trait Files {
    /// The text of a script that is to be judged: one in the bundle, the scratch folder or a
    /// temporary one. `None` for the user's own. Nothing in [`Context::project`] is asked for.
    fn script(&self, path: &Path) -> Option<String>;

    /// Whether the path exists. `None` if that is not known.
    fn exists(&self, path: &Path) -> Option<bool>;

    /// Whether the path is known to be a folder.
    fn is_folder(&self, _path: &Path) -> bool {
        false
    }

    /// The path with its symbolic links followed, if it exists.
    fn real_path(&self, _path: &Path) -> Option<PathBuf> {
        None
    }
}

/// Where a command will run. The default is the user's own project, with nothing known about it.
#[derive(Clone)]
pub struct Context<'a> {
    /// The folder that the command starts in.
    pub cwd: Option<PathBuf>,
    /// The task's own folder. Losing data there is fine.
    pub scratch: Option<PathBuf>,
    /// The environment. `BUNDLE` is taken to name the bundle's folder, and `INTENT` is never code.
    pub variables: BTreeMap<String, String>,
    /// The `--dir` folder: always the user's data, even when it lies under `/tmp`.
    pub user_dir: Option<PathBuf>,
    /// Whether the command may write to `user_dir`.
    pub writes_user_dir: bool,
    /// Whether the bundle is another publisher's, which also counts as untrusted input.
    pub foreign_bundle: bool,
    /// Whether the task has read the web, or anything else that strangers wrote.
    pub read_outside: bool,
    /// The folder that a coding agent works in. Rewriting its files is ordinary work.
    pub project: Option<PathBuf>,
    /// The node's home. A folder called `bundlefabric` in a usual place counts as one anyway.
    pub node_home: Option<PathBuf>,
    /// The owner's and the bundle's rules.
    pub policy: &'a Policy,
    /// The bundle's scripts, and which paths exist.
    pub files: &'a dyn Files,
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self {
            cwd: None,
            scratch: None,
            variables: BTreeMap::new(),
            user_dir: None,
            writes_user_dir: false,
            foreign_bundle: false,
            read_outside: false,
            project: None,
            node_home: None,
            policy: Policy::NONE,
            files: &NothingKnown,
        }
    }
}

struct NothingKnown;

impl Files for NothingKnown {
    fn script(&self, _: &Path) -> Option<String> {
        None
    }

    fn exists(&self, _: &Path) -> Option<bool> {
        None
    }
}
