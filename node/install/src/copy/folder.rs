//! Looks into a skill's folder, and deletes from it, without following a link.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use protocol::BundlePath;
use reader::{Reason, never_shared};

use super::{CopyError, FileSum};
use crate::disk::{self, DiskError, cannot};

/// A folder that exists and is no link.
pub(super) struct Folder<'a>(&'a Path);

/// What is where a skill's file belongs.
pub(super) enum Found<'a> {
    Nothing,
    File(FileSum),
    Folder,
    /// A link or the like at this path, or a file where a folder above ours belongs.
    Obstacle(&'a str),
}

impl<'a> Folder<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Option<Self>, CopyError> {
        match disk::look(path)? {
            Some(found) if !found.is_dir() => Err(CopyError::NotAFolder(path.into())),
            found => Ok(found.map(|_| Self(path))),
        }
    }

    pub(super) fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.join(path)
    }

    pub(super) fn find<'p>(&self, path: &'p BundlePath) -> Result<Found<'p>, DiskError> {
        for above in folders_of(path) {
            if disk::look(&self.join(above))?.is_some_and(|found| !found.is_dir()) {
                return Ok(Found::Obstacle(above));
            }
        }
        let file = self.join(path.as_str());
        Ok(match disk::look(&file)? {
            None => Found::Nothing,
            Some(found) if found.is_file() => {
                let bytes = fs::read(&file).map_err(cannot("read", &file))?;
                Found::File(FileSum::new(path, found.permissions().mode() & 0o100 != 0, &bytes))
            }
            Some(found) if found.is_dir() => Found::Folder,
            Some(_) => Found::Obstacle(path.as_str()),
        })
    }

    /// Deletes a file that [`Self::find`] found, and the folders that this leaves empty.
    pub(super) fn delete(&self, path: &BundlePath) -> Result<(), DiskError> {
        let file = self.join(path.as_str());
        fs::remove_file(&file).map_err(cannot("remove", &file))?;
        for above in folders_of(path).rev() {
            if fs::remove_dir(self.join(above)).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// The paths of all but folders and the `known` files, sorted. A folder that is never shared,
    /// such as `node_modules`, counts as one thing.
    pub(super) fn others(&self, known: &[FileSum]) -> Result<Vec<PathBuf>, DiskError> {
        let files: BTreeSet<_> = known.iter().map(|sum| &sum.path).collect();
        let folders: BTreeSet<_> = known.iter().flat_map(|sum| folders_of(&sum.path)).collect();
        let (mut others, mut unread) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(inner) = unread.pop() {
            let folder = self.join(&inner);
            for entry in fs::read_dir(&folder).map_err(cannot("read", &folder))? {
                let entry = entry.map_err(cannot("read", &folder))?;
                let is_folder = entry.file_type().map_err(cannot("read", &folder))?.is_dir();
                let path = inner.join(entry.file_name());
                let name = path.to_str().and_then(|text| BundlePath::from_disk(text).ok());
                let leads_to_known = name.as_ref().is_some_and(|it| folders.contains(it.as_str()));
                if is_folder && (leads_to_known || unshared(&path).is_none()) {
                    unread.push(path);
                } else if !name.is_some_and(|name| files.contains(&name)) {
                    others.push(path);
                }
            }
        }
        others.sort();
        Ok(others)
    }
}

/// Whether `path` names something that programs leave behind unasked.
pub(super) fn is_litter(path: &Path) -> bool {
    matches!(unshared(path), Some(Reason::Litter | Reason::Installed))
}

/// Removes a folder that has only folders in it, and fails on any other.
pub(super) fn remove_hollow(folder: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_hollow(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

fn unshared(path: &Path) -> Option<Reason> {
    never_shared(path.file_name()?.to_str()?)
}

fn folders_of(path: &BundlePath) -> impl DoubleEndedIterator<Item = &str> {
    let path = path.as_str();
    path.match_indices('/').map(|(at, _)| &path[..at])
}
