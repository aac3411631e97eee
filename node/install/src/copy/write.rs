//! Installs or updates a copy.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use protocol::{BundlePath, SkillFile};

use super::{
    CopyError, DriftKind, FileSum,
    aside::set_aside,
    compare,
    folder::{Folder, Found, is_litter, remove_hollow},
    stage::Stage,
};
use crate::DiskError;

/// What is known of a skill's folder before it is written.
#[derive(Debug, Clone, Copy)]
pub enum Before<'a> {
    /// It is not ours. If it has files, they must be the skill's, line ends and modes aside.
    Nothing,
    /// It is ours. These are the files known to have been written there, a path perhaps in several versions.
    Wrote(&'a [FileSum]),
}

/// What [`write()`] did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Written {
    /// Whether anything was written, deleted or moved.
    pub changed: bool,
    /// Whether the folder had files before.
    pub existed: bool,
    /// The edits that were left in place.
    pub kept: Vec<String>,
    /// The edits that were moved aside.
    pub moved: Vec<String>,
}

/// Makes the folder at `path` hold `files`. An edit stays in place, or is moved under `aside` if
/// that is given. A file of the user's own that is in nobody's way always stays.
pub fn write(
    path: &Path,
    files: &[SkillFile],
    before: Before<'_>,
    aside: Option<&Path>,
) -> Result<Written, CopyError> {
    let stage = Stage::beside(path)?;
    let Some(folder) = Folder::open(path)? else {
        stage.create(path, files)?;
        return Ok(Written { changed: true, ..Written::default() });
    };
    let new: Vec<_> = files.iter().map(FileSum::of).collect();
    let existed = folder.others(&[])?.iter().any(|other| !is_litter(other));
    let old = match before {
        Before::Nothing => check_vacant(path, files).map(|()| &[][..])?,
        Before::Wrote(old) => old,
    };
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    old.iter().for_each(|sum| versions.entry(&sum.path).or_default().push(sum));

    let mut update = Update { folder, stage, aside, changed: false, edits: BTreeSet::new() };
    // What the release drops goes first: a new file may need its place.
    let staying: BTreeSet<_> = new.iter().map(|sum| &sum.path).collect();
    for (dropped, versions) in versions.iter().filter(|(path, _)| !staying.contains(*path)) {
        update.remove(dropped, versions)?;
    }
    for (file, sum) in files.iter().zip(&new) {
        update.put(file, sum, versions.get(&file.path).map_or(&[], Vec::as_slice))?;
    }

    let edits = update.edits.into_iter().map(Into::into).collect();
    let (kept, moved) = if aside.is_some() { (Vec::new(), edits) } else { (edits, Vec::new()) };
    Ok(Written { changed: update.changed, existed, kept, moved })
}

/// Refuses a folder that is someone else's: it has files, and they are not the skill's.
pub fn check_vacant(path: &Path, files: &[SkillFile]) -> Result<(), CopyError> {
    let Some(folder) = Folder::open(path)? else { return Ok(()) };
    let drifts = compare(path, &files.iter().map(FileSum::of).collect::<Vec<_>>())?;
    let is_the_skill =
        drifts.iter().all(|drift| matches!(drift.kind, DriftKind::LineEnds | DriftKind::Mode));
    if is_the_skill || folder.others(&[])?.iter().all(|other| is_litter(other)) {
        return Ok(());
    }
    Err(CopyError::Occupied(path.into()))
}

/// A change to a folder that exists.
struct Update<'a> {
    folder: Folder<'a>,
    stage: Stage,
    aside: Option<&'a Path>,
    changed: bool,
    edits: BTreeSet<&'a str>,
}

impl<'a> Update<'a> {
    fn remove(&mut self, path: &'a BundlePath, old: &[&FileSum]) -> Result<(), DiskError> {
        match self.folder.find(path)? {
            Found::File(found) if old.iter().any(|old| found.adds_nothing_to(old)) => {
                self.changed = true;
                self.folder.delete(path)
            }
            Found::File(_) => self.displace(path.as_str()).map(drop),
            Found::Nothing | Found::Folder | Found::Obstacle(_) => Ok(()),
        }
    }

    fn put(
        &mut self,
        file: &'a SkillFile,
        new: &FileSum,
        old: &[&FileSum],
    ) -> Result<(), DiskError> {
        let path = file.path.as_str();
        let to = self.folder.join(path);
        let ours = |found: &FileSum| old.iter().chain([&new]).any(|it| found.adds_nothing_to(it));
        let free = match self.folder.find(&file.path)? {
            Found::Nothing => true,
            Found::File(found) if found == *new => return Ok(()),
            Found::File(found) => ours(&found) || self.displace(path)?,
            Found::Folder => remove_hollow(&to).is_ok() || self.displace(path)?,
            Found::Obstacle(obstacle) => self.displace(obstacle)?,
        };
        if free {
            self.stage.put(file, &to)?;
            self.changed = true;
        }
        Ok(())
    }

    /// Notes an edit, and moves it aside if that is wanted. Says whether its place is free now.
    fn displace(&mut self, edit: &'a str) -> Result<bool, DiskError> {
        self.edits.insert(edit);
        let Some(aside) = self.aside else { return Ok(false) };
        set_aside(&self.folder.join(edit), aside, edit.as_ref())?;
        self.changed = true;
        Ok(true)
    }
}
