//! Opens a bundle folder or a `.bundle` file.

mod error;
mod files;
mod find;
mod signed;
#[cfg(test)]
mod tests;
mod unpack;

use std::{io::ErrorKind, path::Path};

use protocol::layout;
use reader::{Budget, Selection};

pub use self::{
    error::{Edit, OpenError},
    find::find_bundles,
};
use crate::{LeftOut, Package, package::Standing};
use files::Files;

impl Package {
    /// Hashes a bundle folder or a `.bundle` file, and checks its signature if it is signed.
    ///
    /// An archive is unpacked into a folder under `tmp`, which goes when the package does.
    pub fn open(path: &Path, tmp: &Path) -> Result<Self, OpenError> {
        let is_folder = path.metadata().map_err(OpenError::unreadable(path))?.is_dir();
        let unpacked = if is_folder { None } else { Some(unpack::unpack(path, tmp)?) };
        let root = unpacked.as_ref().map_or(path.into(), |it| unpack::unwrapped(it.path()));

        let mut package = if layout::SEAL.iter().any(|file| has(&root, file)) {
            signed::open(&root)?
        } else if has(&root, layout::MANIFEST) {
            draft(&root)?
        } else {
            return Err(OpenError::NoManifest(path.into()));
        };
        package.unpacked = unpacked;
        Ok(package)
    }
}

fn draft(root: &Path) -> Result<Package, OpenError> {
    let walk = reader::walk(root, Selection::Shared, &mut Budget::default())?;
    let mut left_out = Vec::new();
    for skipped in walk.skipped {
        if skipped.reason.is_fault() || skipped.path == layout::MANIFEST {
            return Err(skipped.into());
        }
        left_out.push(LeftOut::from(skipped));
    }
    let files = Files::new(walk.files)?;
    let content = files.content(files.hash().collect::<Result<_, _>>()?)?;
    let standing = Standing::Draft(content);
    Ok(Package { standing, sources: files.into_sources(), left_out, unpacked: None })
}

/// Whether `file` may be there. If it can't be told, reading it will say why.
fn has(folder: &Path, file: &str) -> bool {
    let fault = folder.join(file).symlink_metadata().err().map(|error| error.kind());
    !matches!(fault, Some(ErrorKind::NotFound | ErrorKind::NotADirectory))
}
