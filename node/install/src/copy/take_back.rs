//! Removes a copy, for an uninstall or a revocation.

use std::path::Path;

use super::{
    CopyError, FileSum,
    aside::set_aside,
    folder::{Folder, Found, remove_hollow},
    stage::Stage,
};
use crate::disk::cannot;

/// Removes the folder at `path`. What is as we `wrote` it is deleted, and all else is moved under
/// `aside`, which is made only then. Gives the paths that were moved.
pub fn take_back(path: &Path, wrote: &[FileSum], aside: &Path) -> Result<Vec<String>, CopyError> {
    // A crash may have left a part of the skill there.
    drop(Stage::beside(path)?);
    let folder = match Folder::open(path) {
        Ok(Some(folder)) => folder,
        Ok(None) => return Ok(Vec::new()),
        Err(CopyError::NotAFolder(_)) => {
            let name = Path::new(path.file_name().unwrap_or_default());
            set_aside(path, aside, name)?;
            return Ok(vec![name.display().to_string()]);
        }
        Err(error) => return Err(error),
    };
    for sum in wrote {
        // A file that can't be read is moved with the rest: it must not hold up a revocation.
        if matches!(folder.find(&sum.path), Ok(Found::File(found)) if found.adds_nothing_to(sum)) {
            folder.delete(&sum.path)?;
        }
    }
    let mut moved = Vec::new();
    for other in folder.others(&[])? {
        set_aside(&folder.join(&other), aside, &other)?;
        moved.push(other.display().to_string());
    }
    remove_hollow(path).map_err(cannot("remove", path))?;
    Ok(moved)
}
