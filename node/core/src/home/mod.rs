//! The folder that holds a node.

mod claim;
mod config;
mod identity;
mod log;
mod moving;
pub(crate) mod outline;
pub(crate) mod policy;
pub(crate) mod yaml_edit;

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use api::Kind;
use etcetera::BaseStrategy;

pub use claim::{Claim, Running};
pub use config::Setup;
pub use log::Log;
pub use moving::{Belongings, KeyFile, Whose};
pub(crate) use {
    config::Config,
    identity::Identity,
    outline::{Outline, Pasted},
    yaml_edit::set_list,
};

use crate::{Error, Result, real};

/// How the name of a file starts until it is whole.
const UNFINISHED: &str = ".bundlefabric-unfinished-";

/// A node's home. Anyone may look at it; only the holder of its [`Claim`] changes it.
#[derive(Debug, Clone)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    /// The home at `path`, or in the platform's data folder. It is made if it is not there.
    pub fn at(path: Option<&Path>) -> Result<Self> {
        let Self { root } = Self::unmade(path)?;
        make_private(&root)?;
        Ok(Self { root: root.canonicalize().map_err(Error::disk(&root))? })
    }

    /// The same, only to look at: it need not be there.
    pub(crate) fn unmade(path: Option<&Path>) -> Result<Self> {
        let root = match path {
            Some(path) => path.to_owned(),
            None => etcetera::base_strategy::choose_native_strategy()
                .map_err(|error| {
                    Error::new(Kind::Invalid, error).hint("name a folder with --home")
                })?
                .data_dir()
                .join("bundlefabric"),
        };
        Ok(Self { root: real(&std::path::absolute(&root).map_err(Error::disk(&root))?) })
    }

    /// Whether it is the one that is meant when none is named.
    pub fn is_usual(&self) -> bool {
        Self::unmade(None).is_ok_and(|usual| usual.root == self.root)
    }

    /// Where it is: an absolute path with no link in it.
    pub fn path(&self) -> &Path {
        &self.root
    }

    pub(crate) fn friends_file(&self) -> PathBuf {
        self.root.join("friends.yaml")
    }

    /// All that people don't edit. Only the owner can enter it, whatever the home's own mode is.
    pub(crate) fn data(&self) -> PathBuf {
        self.root.join("data")
    }

    pub(crate) fn records(&self) -> PathBuf {
        self.data().join("records.redb")
    }

    /// Emptied whenever the home is claimed.
    pub(crate) fn tmp(&self) -> PathBuf {
        self.data().join("tmp")
    }

    /// Where models are downloaded to. All of a user's nodes share it.
    pub(crate) fn models(&self) -> PathBuf {
        let cache = etcetera::base_strategy::choose_native_strategy().map(|it| it.cache_dir());
        cache.map_or_else(|_| self.data(), |cache| cache.join("bundlefabric")).join("models")
    }

    pub(crate) fn task(&self, id: &str) -> PathBuf {
        self.data().join("tasks").join(id)
    }

    /// Has a folder for each task that this node runs as another's worker.
    pub(crate) fn work(&self) -> PathBuf {
        self.data().join("work")
    }
}

fn make_private(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::disk(folder))
}

/// The bytes of a file that need not exist.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some).map_err(Error::disk(path)),
    }
}

/// Replaces a file whole and durably, readable only by the owner. A link to it stays a link.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    let replace = || -> io::Result<()> {
        let path = real(path);
        let folder = path.parent().unwrap_or(&path);
        let mut file = tempfile::NamedTempFile::with_prefix_in(UNFINISHED, folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        File::open(folder)?.sync_all()
    };
    replace().map_err(Error::disk(path))
}
