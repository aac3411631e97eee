//! Writes a bundle out, as a `.bundle` file or as a folder.

mod archive;
mod folder;
#[cfg(test)]
mod tests;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use protocol::{BundlePath, File, PathError};
use rayon::prelude::*;

use tempfile::TempDir;

use self::{archive::Archive, folder::Folder};
use crate::PER_THREAD;

/// A bundle that is being written. Nothing is at the target until [`Export::finish`], and one that
/// is dropped before then leaves nothing.
#[derive(Debug)]
pub struct Export {
    target: PathBuf,
    sink: Sink,
}

#[derive(Debug)]
enum Sink {
    Archive(Box<Archive>),
    Folder(Folder),
}

/// Why a bundle can't be written.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("{} exists and is not an empty folder; remove it or name another", .0.display())]
    NotEmpty(PathBuf),
    #[error("{} exists and is not a .bundle file; remove it or name another", .0.display())]
    NotABundle(PathBuf),
    #[error("there is no folder {} to write into", .0.display())]
    NoParent(PathBuf),
    #[error("can't write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Path(#[from] PathError),
}

impl Export {
    /// Starts a `.bundle` file, which may replace an earlier one. The same files in the same order
    /// give the same bytes.
    pub fn archive(path: &Path) -> Result<Self, ExportError> {
        Ok(Self { target: path.into(), sink: Sink::Archive(Archive::start(path)?.into()) })
    }

    /// Starts a folder, where there is nothing or an empty one.
    pub fn folder(path: &Path) -> Result<Self, ExportError> {
        Ok(Self { target: path.into(), sink: Sink::Folder(Folder::start(path)?) })
    }

    /// Starts the next file. Write its `size` bytes to the result.
    pub fn file(
        &mut self,
        path: &str,
        executable: bool,
        size: u64,
    ) -> Result<&mut (dyn Write + Send), ExportError> {
        let path: BundlePath = path.parse()?;
        let writer = match &mut self.sink {
            Sink::Archive(archive) => archive.file(&path, executable, size),
            Sink::Folder(folder) => folder.file(&path, executable),
        };
        writer.map_err(unwritable(&self.target))
    }

    /// Has `write` fill each of `files`. Those of a folder are written side by side.
    pub fn files<E: From<ExportError> + Send>(
        &mut self,
        files: &[File],
        write: impl Fn(&File, &mut (dyn Write + Send)) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let Sink::Folder(folder) = &self.sink else {
            return files.iter().try_for_each(|it| {
                write(it, self.file(it.path.as_str(), it.executable, it.hashes.size)?)
            });
        };
        files.par_iter().with_min_len(PER_THREAD).try_for_each(|it| {
            let out = folder.create(&it.path, it.executable);
            write(it, &mut out.map_err(unwritable(&self.target))?)
        })
    }

    /// Moves what was written into place.
    pub fn finish(self) -> Result<(), ExportError> {
        match self.sink {
            Sink::Archive(archive) => archive.finish(&self.target),
            Sink::Folder(folder) => folder.finish(&self.target),
        }
    }
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> ExportError {
    move |cause| ExportError::Unwritable { path: path.into(), cause }
}

/// A hidden folder to write in, from which a rename can reach `target`.
fn stage_beside(target: &Path) -> Result<TempDir, ExportError> {
    let parent = target.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    if !parent.is_dir() {
        return Err(ExportError::NoParent(parent.into()));
    }
    stage_in(parent).map_err(unwritable(target))
}

fn stage_in(folder: &Path) -> io::Result<TempDir> {
    TempDir::with_prefix_in(".bundlefabric-", folder)
}
