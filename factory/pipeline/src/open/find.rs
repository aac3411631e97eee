//! Finds the bundles under a folder.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use protocol::layout;
use reader::{Budget, WalkError};

use super::{OpenError, has};

/// `path` itself if it is a file or a bundle folder, else the outermost bundle folders under it,
/// sorted. It follows no link below `path`. To find none is [`OpenError::NoManifest`].
pub fn find_bundles(path: &Path) -> Result<Vec<PathBuf>, OpenError> {
    if !path.metadata().map_err(OpenError::unreadable(path))?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut budget = Budget::default();
    let mut bundles = Vec::new();
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        if has(&folder, layout::MANIFEST) {
            bundles.push(folder);
            continue;
        }
        let entries = fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        for entry in entries.map_err(OpenError::unreadable(&folder))? {
            budget.look().map_err(|cause| WalkError::TooLarge { path: path.into(), cause })?;
            let is_shared = reader::never_shared(&entry.file_name().to_string_lossy()).is_none();
            if is_shared && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            }
        }
    }
    if bundles.is_empty() {
        return Err(OpenError::NoManifest(path.into()));
    }
    bundles.sort();
    Ok(bundles)
}
