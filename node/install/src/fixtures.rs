//! A folder to test in.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use crate::{Place, User, disk};

pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn at(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    pub(crate) fn project(&self) -> Place {
        fs::create_dir_all(self.at("project")).unwrap();
        Place::Project(self.at("project"))
    }

    /// A user whose `variables` name folders in here.
    pub(crate) fn global(&self, variables: &[(&str, &str)]) -> Place {
        let variables = variables
            .iter()
            .map(|(name, to)| (name.to_string(), self.at(to).display().to_string()));
        Place::Global(User { home: self.at("home"), variables: variables.collect() })
    }

    pub(crate) fn put(&self, path: &str, text: &str) {
        disk::make_way(&self.at(path)).unwrap();
        fs::write(self.at(path), text).unwrap();
    }

    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) {
        disk::make_way(&self.at(path)).unwrap();
        symlink(target, self.at(path)).unwrap();
    }

    pub(crate) fn text(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    pub(crate) fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.at(path)).unwrap().permissions().mode() & 0o777
    }

    pub(crate) fn set_mode(&self, path: &str, mode: u32) {
        fs::set_permissions(self.at(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// The text of every file under `folder`, by path. Links are left out.
    pub(crate) fn tree(&self, folder: &str) -> BTreeMap<String, String> {
        let mut tree = BTreeMap::new();
        for entry in fs::read_dir(self.at(folder)).into_iter().flatten().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            let (path, kind) = (format!("{folder}/{name}"), entry.file_type().unwrap());
            if kind.is_dir() {
                let inner = self.tree(&path).into_iter();
                tree.extend(inner.map(|(path, text)| (format!("{name}/{path}"), text)));
            } else if kind.is_file() {
                tree.insert(name, self.text(&path));
            }
        }
        tree
    }
}
