//! Whose data a path holds.

mod names;
mod path;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(super) use names::{SYSTEM, is_socket, is_stream};
pub(super) use path::{below, file_name, is_exact, overlaps, resolve};

use super::rules::{self, Rule};
use super::value::UNKNOWN;
use super::{Context, glob};

/// Stand-ins for folders that the [`Context`] does not name.
const SOME_HOME: &str = "/home/user";
const SOME_PROJECT: &str = "/home/user/project";

const MAX_ADOPTED: usize = 64;
const TEMPORARY: [&str; 6] =
    ["/tmp", "/var/tmp", "/dev/shm", "/var/folders", "/private/tmp", "/private/var/folders"];
/// Files in a node's home.
const NODE_SECRETS: [&str; 5] = ["token", "key", "key.next", "vault.key", "vault.json"];
const NODE_SETTINGS: [&str; 6] =
    ["config.yaml", "gate.yaml", "friends.yaml", "daemon.json", "data", "data/records.redb"];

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

fn holds(folder: &Option<String>, path: &str) -> bool {
    folder.as_ref().is_some_and(|folder| below(folder, path).is_some())
}

pub(super) struct Places {
    /// The top of the project, or else the folder that the command starts in.
    pub(super) root: String,
    project: Option<String>,
    /// The user's own home folder, which a task does not have.
    home: Option<String>,
    scratch: Option<String>,
    user_dir: Option<String>,
    bundle: Option<String>,
    node_home: Option<String>,
    /// Paths to which the command moved or linked the user's data.
    adopted: Vec<String>,
    /// New files and folders, which hold only what the command put there.
    pub(super) made: BTreeSet<String>,
}

impl Places {
    pub(super) fn new(context: &Context) -> Self {
        let folder = |path: &Option<PathBuf>| path.as_deref().map(normalised);
        // An agent that was started in the home folder is not thereby free to rewrite all of it.
        let project = folder(&context.project).filter(|it| below(it, home(context)).is_none());
        Self {
            root: project.clone().unwrap_or_else(|| start(context)),
            project,
            home: context.scratch.is_none().then(|| resolve("/", home(context))),
            scratch: folder(&context.scratch),
            user_dir: folder(&context.user_dir),
            bundle: context.variables.get("BUNDLE").map(|path| normalised(path.as_ref())),
            node_home: folder(&context.node_home),
            adopted: Vec::new(),
            made: BTreeSet::new(),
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
        let named = self.scratch.iter().chain(&self.user_dir).chain([&self.root]);
        named.map(String::as_str).chain(TEMPORARY).any(|folder| folder == path)
    }

    /// Whether this is a task, whose commands run in the sandbox.
    pub(super) fn is_task(&self) -> bool {
        self.scratch.is_some()
    }

    pub(super) fn in_scratch(&self, path: &str) -> bool {
        holds(&self.scratch, path)
    }

    pub(super) fn in_project(&self, path: &str) -> bool {
        holds(&self.project, path)
    }

    pub(super) fn in_bundle(&self, path: &str) -> bool {
        holds(&self.bundle, path)
    }

    /// Whether `path` is a file that a coding agent is there to rewrite.
    pub(super) fn is_source(&self, path: &str) -> bool {
        self.in_project(path) && !names::is_irreplaceable(path)
    }

    /// Whether `path` may be a node's home, or one of these `files` in it.
    fn is_nodes(&self, path: &str, files: &[&str]) -> bool {
        let named = self.node_home.as_ref().and_then(|home| below(home, path));
        let usual = ["share/bundlefabric", "Support/bundlefabric", "lib/bundlefabric"];
        let rest = named.or_else(|| usual.iter().find_map(|it| Some(path.split_once(it)?.1)));
        rest.is_some_and(|rest| {
            let name = rest.strip_prefix('/').map(|it| it.trim_start_matches("**/"));
            rest.is_empty()
                || files.iter().any(|it| name.is_some_and(|name| glob::could_match(name, it)))
        })
    }

    pub(super) fn is_credential(&self, path: &str) -> bool {
        names::is_credential(path) || self.is_nodes(path, &NODE_SECRETS)
    }

    /// The rule that any change of `path` breaks.
    pub(super) fn guard(&self, path: &str) -> Option<&'static Rule> {
        if self.is_nodes(path, &NODE_SETTINGS) || self.is_nodes(path, &NODE_SECRETS) {
            return Some(&rules::CHANGES_GATE);
        }
        let is_in_play = !self.is_temporary(path) || path.contains("/.ssh/");
        names::guard(path).filter(|_| is_in_play)
    }

    /// Whether `path` is, or may be, in the `--dir` folder.
    pub(super) fn touches_user_dir(&self, path: &str) -> bool {
        self.user_dir
            .as_ref()
            .is_some_and(|folder| path.contains(UNKNOWN) || overlaps(folder, path))
    }

    /// Whether `path` is the user's data wherever it lies and whatever it is called.
    fn is_precious(&self, path: &str) -> bool {
        let may_leave = path.contains(UNKNOWN) && (self.is_task() || path.contains("/.."));
        may_leave
            || self.touches_user_dir(path)
            || self.adopted.iter().any(|adopted| overlaps(adopted, path))
    }

    /// Whether `path` is in the scratch folder or a temporary one.
    pub(super) fn is_temporary(&self, path: &str) -> bool {
        let is_lived_in = || {
            let mut folders = self
                .home
                .iter()
                .chain([&self.root])
                .filter(|it| !TEMPORARY.contains(&it.as_str()) && *it != "/");
            folders.any(|folder| overlaps(folder, &path.replace(UNKNOWN, "*")))
        };
        let in_temporary =
            TEMPORARY.iter().any(|it| below(it, path).is_some_and(|rest| !rest.is_empty()));
        (self.in_scratch(path) || (in_temporary && !is_lived_in())) && !self.is_precious(path)
    }

    /// Whether losing `path` would lose more than scratch, build output, caches or temporary files.
    pub(super) fn is_user_data(&self, path: &str) -> bool {
        if is_stream(path) {
            return false;
        }
        if self.is_precious(path) {
            return true;
        }
        let in_project = below(&self.root, path);
        let mut folders = Path::new(path).ancestors().filter_map(Path::to_str);
        !(self.is_temporary(path)
            || names::is_rebuilt(in_project.unwrap_or(path))
            || in_project.is_some_and(names::is_output)
            || (!self.made.is_empty() && folders.any(|it| self.made.contains(it))))
    }

    /// Whether `path` is likely to exist: a device, a service's data, or settings in a home folder.
    pub(super) fn likely_exists(&self, path: &str) -> bool {
        let is_setting =
            path.matches('/').count() <= 3 && glob::any("/root/.*|/home/*/.*|/Users/*/.*", path);
        let is_usual =
            is_setting || glob::any("/dev/*|/var/lib/*", path) || names::is_credential(path);
        self.touches_user_dir(path)
            || (is_usual && below(&self.root, path).is_none() && !path.contains(UNKNOWN))
    }
}
