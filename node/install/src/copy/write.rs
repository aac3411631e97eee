//! Installs or updates a copy.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use protocol::SkillFile;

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
    /// The lockfile names it, but what was written there is not known.
    Unknown,
    /// We wrote these files there.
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
        Before::Nothing if existed && !holds(path, &new)? => {
            return Err(CopyError::Occupied(path.into()));
        }
        Before::Nothing | Before::Unknown => &[],
        Before::Wrote(old) => old,
    };

    let mut update = Update { folder, stage, aside, changed: false, edits: BTreeSet::new() };
    // What the release drops goes first: a new file may need its place.
    let staying: BTreeSet<_> = new.iter().map(|sum| &sum.path).collect();
    for dropped in old.iter().filter(|sum| !staying.contains(&sum.path)) {
        update.remove(dropped)?;
    }
    let old: BTreeMap<_, _> = old.iter().map(|sum| (&sum.path, sum)).collect();
    for (file, sum) in files.iter().zip(&new) {
        update.put(file, sum, old.get(&file.path).copied())?;
    }

    let edits = update.edits.into_iter().map(Into::into).collect();
    let (kept, moved) = if aside.is_some() { (Vec::new(), edits) } else { (edits, Vec::new()) };
    Ok(Written { changed: update.changed, existed, kept, moved })
}

fn holds(path: &Path, files: &[FileSum]) -> Result<bool, CopyError> {
    let drifts = compare(path, files)?;
    Ok(drifts.iter().all(|drift| matches!(drift.kind, DriftKind::LineEnds | DriftKind::Mode)))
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
    fn remove(&mut self, old: &'a FileSum) -> Result<(), DiskError> {
        match self.folder.find(&old.path)? {
            Found::File(found) if found.adds_nothing_to(old) => {
                self.changed = true;
                self.folder.delete(&old.path)
            }
            Found::File(_) => self.displace(old.path.as_str()).map(drop),
            Found::Nothing | Found::Folder | Found::Obstacle(_) => Ok(()),
        }
    }

    fn put(
        &mut self,
        file: &'a SkillFile,
        new: &FileSum,
        old: Option<&FileSum>,
    ) -> Result<(), DiskError> {
        let path = file.path.as_str();
        let to = self.folder.join(path);
        let ours =
            |found: &FileSum| old.into_iter().chain([new]).any(|it| found.adds_nothing_to(it));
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
