//! Finds the bundles and skills under a folder.

use std::{
    collections::{BTreeSet, HashSet},
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use protocol::layout;
use reader::{Budget, WalkError};
use zip::ZipArchive;

use super::{OpenError, has, has_extension, is_instructions, skill::instructions_in};

const ARCHIVES: [&str; 2] = ["bundle", "skill"];

/// Whether a bundle or a skill is right at `path`, valid or not: a folder, an archive or `SKILL.md`.
pub fn is_bundle(path: &Path) -> bool {
    if path.is_dir() {
        return has(path, layout::MANIFEST) || instructions_in(path).is_some();
    }
    path.is_file() && (is_instructions(path) || has_extension(path, &ARCHIVES) || is_zipped(path))
}

/// Whether a file is a zip of a bundle or skill, with or without one folder around it.
fn is_zipped(file: &Path) -> bool {
    let is_mark = |name: &Path| {
        name.iter().count() <= 2 && (name.ends_with(layout::MANIFEST) || is_instructions(name))
    };
    let zip = File::open(file).ok().and_then(|file| ZipArchive::new(BufReader::new(file)).ok());
    zip.is_some_and(|zip| zip.file_names().flatten().any(|name| is_mark(Path::new(&*name))))
}

/// `path` itself if it is a file, a bundle or a skill. Else the outermost such folders under it and
/// its `.bundle` and `.skill` files, sorted. A link is followed if it stays under `path`, and what
/// has several names is found once. To find none is [`OpenError::NoManifest`].
pub fn find_bundles(path: &Path) -> Result<Vec<PathBuf>, OpenError> {
    if !path.metadata().map_err(OpenError::unreadable(path))?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let root = path.canonicalize().map_err(OpenError::unreadable(path))?;
    let mut search = Search::default();
    search.descend(path.into(), root.clone())?;
    // Links come last, so that a folder is found by its own name where it can be.
    while let Some(link) = search.links.pop_first() {
        if let Some(real) = link.canonicalize().ok().filter(|real| real.starts_with(&root)) {
            search.descend(link, real)?;
        }
    }
    if search.found.is_empty() {
        return Err(OpenError::NoManifest(path.into()));
    }
    search.found.sort();
    Ok(search.found)
}

#[derive(Default)]
struct Search {
    budget: Budget,
    /// Real paths, with no link in them.
    seen: HashSet<PathBuf>,
    links: BTreeSet<PathBuf>,
    found: Vec<PathBuf>,
}

impl Search {
    fn descend(&mut self, top: PathBuf, real: PathBuf) -> Result<(), OpenError> {
        let too_large = |cause| WalkError::TooLarge { path: top.clone(), cause };
        let mut pending = vec![(top.clone(), real)];
        while let Some((path, real)) = pending.pop() {
            let is_folder = path.is_dir();
            if !(is_folder || has_extension(&path, &ARCHIVES)) || !self.seen.insert(real.clone()) {
                continue;
            }
            if is_bundle(&path) {
                self.found.push(path);
            } else if is_folder {
                let entries = fs::read_dir(&path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
                for entry in entries.map_err(OpenError::unreadable(&path))? {
                    self.budget.look().map_err(too_large)?;
                    let name = entry.file_name();
                    if reader::never_shared(&name.to_string_lossy()).is_some() {
                        continue;
                    }
                    if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                        self.links.insert(entry.path());
                    } else {
                        pending.push((entry.path(), real.join(name)));
                    }
                }
            }
        }
        Ok(())
    }
}
