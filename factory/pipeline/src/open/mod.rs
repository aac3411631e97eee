//! Opens a bundle or an Agent Skill, from a folder or a zip.

mod error;
mod files;
mod find;
mod signed;
mod skill;
#[cfg(test)]
mod tests;
pub(crate) mod unpack;

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use protocol::{Hashes, layout};

pub use self::{
    error::{Edit, OpenError},
    find::{find_bundles, is_bundle},
};
use crate::{Package, package::Standing, skill::INSTRUCTIONS};
use files::Files;
pub(crate) use signed::LONGEST_LISTING;

/// May hash the file at a path, of a size, in its own way. `None` leaves that to us.
pub type Hasher<'a> = &'a (dyn Fn(&Path, u64) -> Option<Hashes> + Sync);

impl Package {
    /// Hashes a bundle or an Agent Skill, and checks its signature if it is signed. `path` is its
    /// folder, a zip of that, or a skill's `SKILL.md`.
    ///
    /// An archive is unpacked into a folder under `tmp`, which goes when the package does.
    pub fn open(path: &Path, tmp: &Path) -> Result<Self, OpenError> {
        Self::open_with(path, tmp, &|_, _| None)
    }

    /// The same, and `hasher` is offered each file of what is unsigned.
    pub fn open_with(path: &Path, tmp: &Path, hasher: Hasher) -> Result<Self, OpenError> {
        if path.metadata().map_err(OpenError::unreadable(path))?.is_dir() {
            return open_folder(path, path, hasher);
        }
        if is_instructions(path) {
            let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
            return open_folder(folder, folder, hasher);
        }
        let unpacked = unpack::unpack(path, tmp)?;
        let root = unpack::unwrapped(unpacked.path());
        let shown = root.strip_prefix(unpacked.path()).into_iter().flatten();
        let mut package =
            open_folder(&root, &path.iter().chain(shown).collect::<PathBuf>(), hasher)?;
        package.unpacked = Some(unpacked);
        Ok(package)
    }
}

/// Opens `root`, which the user knows as `shown`.
fn open_folder(root: &Path, shown: &Path, hasher: Hasher) -> Result<Package, OpenError> {
    match skill::instructions_in(root) {
        Some(instructions) if !signed::is_sealed(root) => {
            skill::open(root, shown, &instructions, hasher)
        }
        _ if layout::SEAL.iter().any(|file| has(root, file)) => signed::open(root),
        _ if has(root, layout::MANIFEST) => draft(root, hasher),
        _ => Err(OpenError::NoManifest(shown.into())),
    }
}

fn draft(root: &Path, hasher: Hasher) -> Result<Package, OpenError> {
    let (files, left_out) = Files::shared(root, layout::MANIFEST, "")?;
    let content = files.content(files.hash(hasher)?)?;
    let standing = Standing::Draft(content);
    Ok(Package { standing, sources: files.into_sources(), left_out, unpacked: None })
}

pub(crate) fn is_instructions(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.eq_ignore_ascii_case(INSTRUCTIONS))
}

fn has_extension(file: &Path, any: &[&str]) -> bool {
    file.extension().is_some_and(|it| any.iter().any(|wanted| it.eq_ignore_ascii_case(wanted)))
}

/// Whether `file` may be there. If it can't be told, reading it will say why.
fn has(folder: &Path, file: &str) -> bool {
    let fault = folder.join(file).symlink_metadata().err().map(|error| error.kind());
    !matches!(fault, Some(ErrorKind::NotFound | ErrorKind::NotADirectory))
}
