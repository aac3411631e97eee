//! The copies that `install` wrote, so that an edit can be told from our own writing, and a
//! revocation can find them.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use install::{Before, FileSum, Written};
use jiff::Timestamp;
use pipeline::skill::Skill;
use protocol::{ReleaseKey, SkillName};
use serde::{Deserialize, Serialize};
use store::records::Table;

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
    /// The folder was there before us. It may be the author's only source, so we never delete it.
    adopted: bool,
}

/// One folder to bring to one release.
pub(super) struct Order<'a> {
    pub folder: PathBuf,
    pub release: ReleaseKey,
    pub skill: &'a Skill,
    /// What to assume of a folder that we have no record of.
    pub unrecorded: Before<'a>,
}

impl Copies {
    pub(crate) fn new(ledger: Arc<Ledger>, edits: PathBuf) -> Self {
        Self { ledger, edits, writing: Mutex::default() }
    }

    /// Writes each order, and records them in one commit. Gives what there is to say of each.
    pub(super) fn write(
        &self,
        root: &Path,
        orders: Vec<Order>,
        force: bool,
    ) -> Result<Vec<Result<(bool, Vec<String>)>>> {
        let _writing = lock(&self.writing);
        let (view, mut written) = (self.ledger.read()?, Vec::new());
        let write = |Order { folder, release, skill, unrecorded }: Order| {
            // A revocation that comes after this check waits for the lock, and finds the record.
            if let Some(reason) = catalog::revoked(&view, &release)? {
                return Err(Error::new(api::Kind::Conflict, format!("it was revoked: {reason}")));
            }
            let record = COPIES.get(&view, &folder.to_string_lossy())?.filter(|_| folder.exists());
            let before = record.as_ref().map_or(unrecorded, |it| Before::Wrote(&it.files));
            let aside = self.aside(&skill.name);
            let Written { changed, existed, kept, moved } =
                install::write(&folder, &skill.files, before, force.then_some(&*aside))
                    .map_err(Error::invalid)?;
            let kept = kept.iter().map(|path| {
                format!("kept your {}; --force moves it aside", folder.join(path).display())
            });
            let notes = kept.chain(moved_to(&moved, &aside)).collect();
            let (adopted, files) = (
                record.map_or(existed, |it| it.adopted),
                skill.files.iter().map(FileSum::of).collect(),
            );
            written.push(Copy {
                folder,
                root: root.into(),
                name: skill.name.clone(),
                release,
                files,
                adopted,
            });
            Ok((changed, notes))
        };
        let results = blocking(|| orders.into_iter().map(write).collect());
        self.ledger.change(|change| {
            Ok(written
                .iter()
                .try_for_each(|it| COPIES.put(change, &it.folder.to_string_lossy(), it))?)
        })?;
        Ok(results)
    }

    /// Whether we have written `folder`.
    pub(super) fn knows(&self, folder: &Path) -> Result<bool> {
        Ok(COPIES.has(&self.ledger.read()?, &folder.to_string_lossy())?)
    }

    /// Removes a skill's folders. All that we did not write there is moved aside, and it says where to.
    pub(super) fn take_back(&self, name: &SkillName, folders: &[PathBuf]) -> Result<Vec<String>> {
        let _writing = lock(&self.writing);
        let mut notes = Vec::new();
        for folder in folders {
            let (key, aside) = (folder.to_string_lossy(), self.aside(name));
            let record = COPIES.get(&self.ledger.read()?, &key)?;
            let ours = record
                .iter()
                .filter(|it| !it.adopted)
                .map(|it| &it.files[..])
                .next()
                .unwrap_or_default();
            notes.extend(moved_to(
                &blocking(|| install::take_back(folder, ours, &aside)).map_err(Error::invalid)?,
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
        let notes = self.revoked().map(|revoked| {
            let take = |copy: Copy| {
                self.recall(&copy).unwrap_or_else(|error| {
                    format!("can't take back {}: {error}", copy.folder.display())
                })
            };
            revoked.into_iter().map(take).collect()
        });
        let notes: Vec<_> =
            notes.unwrap_or_else(|error| vec![format!("can't look for revoked skills: {error}")]);
        notes.iter().for_each(|note| tracing::warn!("{note}"));
        notes
    }

    fn revoked(&self) -> Result<Vec<Copy>> {
        let _writing = lock(&self.writing);
        let (view, mut revoked) = (self.ledger.read()?, Vec::new());
        for copy in COPIES.all(&view)? {
            if catalog::revoked(&view, &copy.release)?.is_some() && !copy.is_superseded() {
                revoked.push(copy);
            }
        }
        Ok(revoked)
    }

    fn recall(&self, copy: &Copy) -> Result<String> {
        let moved = self.take_back(&copy.name, std::slice::from_ref(&copy.folder))?;
        let said = [format!("took back the revoked skill {}", copy.folder.display())]
            .into_iter()
            .chain(moved);
        let said = said.collect::<Vec<_>>().join("; ");
        let publisher = copy.release.bundle.publisher.to_string();
        let note = Note::new(&publisher, "skill.taken_back", said.clone()).checked(&copy.release);
        self.ledger.change(|change| self.ledger.audit(change, note)).map(|()| said)
    }

    /// A new folder for one skill's edits.
    fn aside(&self, name: &SkillName) -> PathBuf {
        self.edits.join(format!("{name}-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f")))
    }
}

impl Copy {
    /// Whether git has since brought another release, into both the lockfile and the folder.
    fn is_superseded(&self) -> bool {
        let lock = super::load(&self.root).ok().flatten().unwrap_or_default();
        lock.skills.get(&self.name).is_some_and(|locked| locked.key() != self.release)
            && install::compare(&self.folder, &self.files).is_ok_and(|drift| !drift.is_empty())
    }
}

fn moved_to(moved: &[String], aside: &Path) -> Option<String> {
    let what = match moved {
        [] => return None,
        [one] => one.clone(),
        many => format!("{} files", many.len()),
    };
    Some(format!("moved your {what} to {}", aside.display()))
}
