//! The files of one source. A document is there whole or not at all, also to a build that runs.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use api::{Kind, ingest::Effect};
use protocol::BundlePath;

use crate::{Error, Result, lock};

/// Held from looking at a folder until it is changed.
static CHANGING: Mutex<()> = Mutex::new(());

pub(super) struct Folder {
    pub root: PathBuf,
    /// The nearest folder above it that is known to be on disk.
    pub data: PathBuf,
}

impl Folder {
    /// Whether it has the bytes of `staged` under that name, durably.
    pub(super) fn has(&self, name: &BundlePath, staged: &Path) -> Result<bool> {
        let path = self.root.join(name.as_str());
        let is_same = path.is_file() && are_equal(&path, staged).unwrap_or_default();
        // Whoever sent it first may have been cut off before this.
        if is_same { self.sync_above(&path).map(|()| true) } else { Ok(false) }
    }

    /// Moves `staged` in. `audit` comes first, so that no change goes unrecorded.
    pub(super) fn put(
        &self,
        name: &BundlePath,
        staged: &Path,
        audit: impl FnOnce() -> Result<()>,
    ) -> Result<Effect> {
        let (_changing, path) = (lock(&CHANGING), self.root.join(name.as_str()));
        self.check_room(name)?;
        let effect = if path.exists() { Effect::Replaced } else { Effect::Added };
        audit()?;
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::rename(staged, &path)).map_err(Error::disk(&path))?;
        self.sync_above(&path).map(|()| effect)
    }

    pub(super) fn remove(
        &self,
        name: &BundlePath,
        audit: impl FnOnce() -> Result<()>,
    ) -> Result<Effect> {
        let (_changing, path) = (lock(&CHANGING), self.root.join(name.as_str()));
        if !path.is_file() {
            return Ok(Effect::Unchanged);
        }
        audit()?;
        fs::remove_file(&path).map_err(Error::disk(&path))?;
        self.sync_above(&path)?;
        // An empty folder would keep its name from a later document.
        let mut above = path.ancestors().skip(1).take_while(|it| *it != self.root);
        above.try_for_each(fs::remove_dir).ok();
        Ok(Effect::Deleted)
    }

    /// Refuses a name that a bundle could not have beside those that are here.
    fn check_room(&self, name: &BundlePath) -> Result<()> {
        let (mut folder, mut parts) = (self.root.clone(), name.as_str().split('/').peekable());
        while let (Some(part), Ok(entries)) = (parts.next(), fs::read_dir(&folder)) {
            let lowercase = part.to_lowercase();
            let is_like =
                |it: &fs::DirEntry| it.file_name().to_string_lossy().to_lowercase() == lowercase;
            let Some(like) = entries.flatten().find(is_like) else { break };
            let what = match (like.path().is_dir(), parts.peek().is_some()) {
                _ if like.file_name() != part => "differs from it only in case",
                (true, false) => "is a folder",
                (false, true) => "is a document",
                _ => {
                    folder.push(part);
                    continue;
                }
            };
            let message = format!("the source has `{}`, which {what}", like.file_name().display());
            return Err(Error::new(Kind::Conflict, message).hint("delete that, or rename this"));
        }
        Ok(())
    }

    fn sync_above(&self, path: &Path) -> Result<()> {
        let mut folders = path.ancestors().skip(1).take_while(|it| it.starts_with(&self.data));
        folders.try_for_each(|it| File::open(it)?.sync_all()).map_err(Error::disk(path))
    }
}

fn are_equal(a: &Path, b: &Path) -> io::Result<bool> {
    let hash =
        |path| blake3::Hasher::new().update_reader(File::open(path)?).map(|it| it.finalize());
    Ok(a.metadata()?.len() == b.metadata()?.len() && hash(a)? == hash(b)?)
}
