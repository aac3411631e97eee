//! Writes files beside a skill's folder, so that each arrives in it whole or not at all.

use std::{
    ffi::OsString,
    fs::{self, OpenOptions},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use protocol::SkillFile;

use crate::disk::{self, DiskError, cannot};

/// A hidden folder that lasts for one change to a skill.
pub(super) struct Stage(PathBuf);

impl Stage {
    /// The name is always the same for one skill, so what a crash left is removed here.
    pub(super) fn beside(folder: &Path) -> Result<Self, DiskError> {
        let mut name = OsString::from(".");
        name.extend([folder.file_name().unwrap_or_default(), ".bundlefabric-part".as_ref()]);
        let stage = folder.with_file_name(name);
        disk::clear(&stage)?;
        Ok(Self(stage))
    }

    /// Makes `folder`, which must not exist, in one step.
    pub(super) fn create(&self, folder: &Path, files: &[SkillFile]) -> Result<(), DiskError> {
        fs::create_dir_all(&self.0).map_err(cannot("create", folder))?;
        files.iter().try_for_each(|file| self.write(file).map(drop))?;
        fs::rename(&self.0, folder).map_err(cannot("create", folder))
    }

    /// Puts `file` at `to` in one step.
    pub(super) fn put(&self, file: &SkillFile, to: &Path) -> Result<(), DiskError> {
        let staged = self.write(file)?;
        disk::make_way(to)?;
        fs::rename(staged, to).map_err(cannot("write", to))
    }

    fn write(&self, file: &SkillFile) -> Result<PathBuf, DiskError> {
        let path = self.0.join(file.path.as_str());
        disk::make_way(&path)?;
        let mode = if file.executable { 0o777 } else { 0o666 };
        let new = OpenOptions::new().write(true).create_new(true).mode(mode).open(&path);
        new.and_then(|mut new| new.write_all(&file.bytes)).map_err(cannot("write", &path))?;
        Ok(path)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // If this fails, the next change to the skill tries again and reports it.
        let _ = disk::clear(&self.0);
    }
}
