//! The copies that `install` wrote, so that an edit can be told from our own writing, and a
//! revocation can find them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use api::Kind;
use install::{Before, FileSum, Locked, Written};
use jiff::Timestamp;
use pipeline::skill::Skill;
use protocol::{ReleaseKey, SkillName};
use serde::{Deserialize, Serialize};
use store::records::{Table, View};

use crate::{Error, Result, audit::Note, blocking, catalog, ledger::Ledger, lock};

/// By the skill's folder.
const COPIES: Table<str, Copy> = Table::new("installs.copies");

pub(crate) struct Copies {
    ledger: Arc<Ledger>,
    /// Where the user's edits are moved to.
    edits: PathBuf,
    /// Held from a change on disk until it is recorded.
    writing: Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Copy {
    folder: PathBuf,
    /// The folder of the lockfile that names it.
    root: PathBuf,
    name: SkillName,
    release: ReleaseKey,
    files: Vec<FileSum>,
    /// Earlier releases whose text lives on here, in files that the user edited.
    remains_of: BTreeSet<ReleaseKey>,
    /// The folder was there before us. It may be the author's only source, so we never delete it.
    adopted: bool,
}

/// One skill to bring to one release, in each of its folders.
pub(super) struct Order {
    pub skill: Skill,
    pub release: ReleaseKey,
    pub folders: Vec<PathBuf>,
    pub locked: Option<WasLocked>,
}

/// What the lockfile said of a skill. Git may have written those copies, and we have no record of that.
pub(super) struct WasLocked {
    pub release: ReleaseKey,
    pub folders: Vec<PathBuf>,
    /// None if the node does not hold that release.
    pub files: Option<Vec<FileSum>>,
}

/// What became of an [`Order`].
#[derive(Default)]
pub(super) struct Filled {
    pub changed: bool,
    pub notes: Vec<String>,
}

impl Copies {
    pub(crate) fn new(ledger: Arc<Ledger>, edits: PathBuf) -> Self {
        Self { ledger, edits, writing: Mutex::default() }
    }

    /// Fills each order, and records them all in one commit.
    pub(super) fn write(
        &self,
        root: &Path,
        orders: &[&Order],
        force: bool,
    ) -> Result<Vec<Result<Filled>>> {
        let _writing = lock(&self.writing);
        let (view, mut copies) = (self.ledger.read()?, Vec::new());
        let fill = |order: &&Order| {
            // A revocation that comes after this check waits for the lock, and finds the record.
            if let Some(reason) = catalog::revoked(&view, &order.release)? {
                return Err(Error::new(Kind::Conflict, format!("it was revoked: {reason}")));
            }
            let records = order
                .folders
                .iter()
                .map(|folder| Ok(record(&view, folder)?.filter(|_| folder.exists())));
            let folders: Vec<_> =
                order.folders.iter().zip(records.collect::<Result<Vec<_>>>()?).collect();
            // All of a skill's folders or none: a copy that no lockfile names could not be uninstalled.
            for (folder, _) in folders
                .iter()
                .filter(|(folder, record)| record.is_none() && order.locked_at(folder).is_none())
            {
                install::check_vacant(folder, &order.skill.files).map_err(Error::invalid)?;
            }
            let mut filled = Filled::default();
            for (folder, record) in folders {
                copies.push(self.write_one(root, order, folder, record, force, &mut filled)?);
            }
            Ok(filled)
        };
        let results = blocking(|| orders.iter().map(fill).collect());
        self.ledger.change(|change| {
            Ok(copies
                .iter()
                .try_for_each(|it| COPIES.put(change, &it.folder.to_string_lossy(), it))?)
        })?;
        Ok(results)
    }

    fn write_one(
        &self,
        root: &Path,
        order: &Order,
        folder: &Path,
        record: Option<Copy>,
        force: bool,
        filled: &mut Filled,
    ) -> Result<Copy> {
        let (aside, locked) = (self.aside(&order.skill.name), order.locked_at(folder));
        let recorded = record.iter().flat_map(|it| &it.files);
        let ours: Vec<_> = recorded
            .chain(locked.iter().flat_map(|it| it.files.iter().flatten()))
            .cloned()
            .collect();
        let is_recorded =
            |release: &ReleaseKey| record.as_ref().is_some_and(|it| it.release == *release);
        // With no way to tell the old release's files from edits, keeping them would keep the old text.
        if locked.is_some_and(|it| {
            it.files.is_none() && it.release != order.release && !is_recorded(&it.release)
        }) {
            filled.notes.extend(moved_to(
                &install::take_back(folder, &ours, &aside).map_err(Error::invalid)?,
                &aside,
            ));
        }
        let before = if record.is_some() || locked.is_some() {
            Before::Wrote(&ours)
        } else {
            Before::Nothing
        };
        let Written { changed, existed, kept, moved } =
            install::write(folder, &order.skill.files, before, force.then_some(&*aside))
                .map_err(Error::invalid)?;
        filled.changed |= changed;
        filled.notes.extend(kept.iter().map(|path| {
            format!("kept your {}; --force moves it aside", folder.join(path).display())
        }));
        filled.notes.extend(moved_to(&moved, &aside));

        let earlier = record
            .iter()
            .flat_map(|it| it.remains_of.iter().chain([&it.release]))
            .chain(locked.map(|it| &it.release));
        Ok(Copy {
            folder: folder.into(),
            root: root.into(),
            name: order.skill.name.clone(),
            release: order.release.clone(),
            files: order.skill.files.iter().map(FileSum::of).collect(),
            remains_of: earlier
                .filter(|it| !kept.is_empty() && **it != order.release)
                .cloned()
                .collect(),
            adopted: record.map_or(existed, |it| it.adopted),
        })
    }

    /// Removes a skill's folders. All that we did not write there is moved aside, and it says where to.
    pub(super) fn take_back(&self, name: &SkillName, folders: &[PathBuf]) -> Result<Vec<String>> {
        let _writing = lock(&self.writing);
        let mut notes = Vec::new();
        for folder in folders {
            let (record, aside) = (record(&self.ledger.read()?, folder)?, self.aside(name));
            let ours = record.filter(|it| !it.adopted).map(|it| it.files).unwrap_or_default();
            notes.extend(moved_to(
                &blocking(|| install::take_back(folder, &ours, &aside)).map_err(Error::invalid)?,
                &aside,
            ));
        }
        self.ledger.change(|change| {
            Ok(folders.iter().try_for_each(|it| COPIES.remove(change, &it.to_string_lossy()))?)
        })?;
        Ok(notes)
    }

    /// Takes back every copy of a revoked release. One that can't be is tried again next time.
    pub(crate) fn take_back_revoked(&self) -> Vec<String> {
        let recall = |(copy, release): (Copy, ReleaseKey)| {
            self.recall(&copy, &release).unwrap_or_else(|error| {
                format!("can't take back {}: {error}", copy.folder.display())
            })
        };
        let notes = match self.revoked() {
            Ok(revoked) => revoked.into_iter().map(recall).collect(),
            Err(error) => vec![format!("can't look for revoked skills: {error}")],
        };
        notes.iter().for_each(|note| tracing::warn!("{note}"));
        notes
    }

    /// The copies that hold text of a revoked release, each with that release.
    fn revoked(&self) -> Result<Vec<(Copy, ReleaseKey)>> {
        let _writing = lock(&self.writing);
        let (view, mut locks, mut revoked) = (self.ledger.read()?, BTreeMap::new(), Vec::new());
        for copy in COPIES.all(&view)? {
            // A pull or a change of branch may have brought another release than we wrote.
            let lock = locks
                .entry(copy.root.clone())
                .or_insert_with(|| super::load(&copy.root).ok().flatten().unwrap_or_default());
            let other = lock
                .skills
                .get(&copy.name)
                .map(Locked::key)
                .filter(|locked| *locked != copy.release);
            let is_replaced = other.is_some()
                && install::compare(&copy.folder, &copy.files).is_ok_and(|drift| !drift.is_empty());
            let written =
                copy.remains_of.iter().chain([&copy.release]).filter(|_| !is_replaced).cloned();
            let mut found = None;
            for release in other.into_iter().chain(written) {
                found = found.or(catalog::revoked(&view, &release)?.map(|_| release));
            }
            revoked.extend(found.map(|release| (copy, release)));
        }
        Ok(revoked)
    }

    fn recall(&self, copy: &Copy, release: &ReleaseKey) -> Result<String> {
        let moved = self.take_back(&copy.name, std::slice::from_ref(&copy.folder))?;
        let said = [format!("took back {}, which held a revoked release", copy.folder.display())]
            .into_iter()
            .chain(moved);
        let (said, publisher) =
            (said.collect::<Vec<_>>().join("; "), release.bundle.publisher.to_string());
        let note = Note::new(&publisher, "skill.taken_back", said.clone()).checked(release);
        self.ledger.note(note).map(|()| said)
    }

    /// A new folder for one skill's edits.
    fn aside(&self, name: &SkillName) -> PathBuf {
        self.edits.join(format!("{name}-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f")))
    }
}

impl Order {
    fn locked_at(&self, folder: &Path) -> Option<&WasLocked> {
        self.locked.as_ref().filter(|locked| locked.folders.iter().any(|it| it == folder))
    }
}

/// The releases whose text is in any copy.
pub(super) fn releases(view: &impl View) -> Result<BTreeSet<ReleaseKey>> {
    let copies = COPIES.all(view)?.into_iter();
    Ok(copies.flat_map(|it| it.remains_of.into_iter().chain([it.release])).collect())
}

fn record(view: &impl View, folder: &Path) -> Result<Option<Copy>> {
    Ok(COPIES.get(view, &folder.to_string_lossy())?)
}

fn moved_to(moved: &[String], aside: &Path) -> Option<String> {
    let what = match moved {
        [] => return None,
        [one] => one.clone(),
        many => format!("{} files", many.len()),
    };
    Some(format!("moved your {what} to {}", aside.display()))
}
