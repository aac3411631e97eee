//! Writes a bundle folder.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use protocol::BundlePath;
use tempfile::TempDir;

use super::{ExportError, stage_beside, stage_in, unwritable};
use crate::new_file;

#[derive(Debug)]
pub(super) struct Folder {
    current: Option<File>,
    stage: TempDir,
    /// An empty folder is filled, not replaced: it may be a mount point, private, or a shell's own.
    fills_target: bool,
}

impl Folder {
    pub(super) fn start(target: &Path) -> Result<Self, ExportError> {
        let fills_target = target.symlink_metadata().is_ok();
        let stage = if fills_target {
            check_entries(target, 0)?;
            stage_in(target).map_err(unwritable(target))?
        } else {
            stage_beside(target)?
        };
        Ok(Self { current: None, stage, fills_target })
    }

    pub(super) fn file(
        &mut self,
        path: &BundlePath,
        executable: bool,
    ) -> io::Result<&mut (dyn Write + Send)> {
        let file = self.create(path, executable)?;
        Ok(self.current.insert(file))
    }

    pub(super) fn create(&self, path: &BundlePath, executable: bool) -> io::Result<File> {
        new_file::create(&self.stage.path().join(path.as_str()), executable)
    }

    pub(super) fn finish(self, target: &Path) -> Result<(), ExportError> {
        let moved = if self.fills_target {
            check_entries(target, 1)?;
            move_entries(self.stage.path(), target)
        } else {
            fs::rename(self.stage.path(), target)
        };
        moved.map_err(unwritable(target))
    }
}

/// Refuses a target that is no folder, or has more entries than `ours`.
fn check_entries(target: &Path, ours: usize) -> Result<(), ExportError> {
    if target.is_dir() && fs::read_dir(target).map_err(unwritable(target))?.nth(ours).is_none() {
        return Ok(());
    }
    Err(ExportError::NotEmpty(target.into()))
}

fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    let entries = fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()?;
    entries.iter().try_for_each(|entry| fs::rename(entry.path(), to.join(entry.file_name())))
}
