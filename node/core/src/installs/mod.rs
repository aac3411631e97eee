//! Bundles as skills in coding agents' folders, pinned by a lockfile.

mod check;
mod choose;
mod copies;
mod global;
mod projects;
mod run;
mod uninstall;
mod upstream;
mod write;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use api::installs::{InstalledSkill, Lock, Place};
use install::Locked;
use protocol::{ReleaseKey, SkillName};
use store::records::{Table, View};

pub(crate) use self::{
    copies::Copies,
    projects::{Pins, Projects},
};
use crate::{Actor, Error, Node, Result, blocking, bundles::Viewer};

/// The folders of the lockfiles that `install` has worked on.
const ROOTS: Table<str, PathBuf> = Table::new("installs.roots");

/// A place, with its lockfile.
struct Site {
    place: Place,
    /// The folder of the lockfile: the project, or for global skills the node's home.
    root: PathBuf,
    lock: Lock,
}

impl Node {
    /// The releases that a recorded copy names, or a lockfile that `install` has worked on.
    pub(crate) fn named_by_installs(&self, view: &impl View) -> Result<BTreeSet<ReleaseKey>> {
        let mut named = copies::releases(view)?;
        for root in ROOTS.all(view)?.iter().filter(|root| root.is_dir()) {
            named.extend(load(root)?.unwrap_or_default().skills.values().map(Locked::key));
        }
        Ok(named)
    }

    fn remember(&self, site: &Site) -> Result<()> {
        let key = site.root.to_string_lossy();
        if ROOTS.has(&self.ledger.read()?, &key)? {
            return Ok(());
        }
        self.ledger.change(|change| Ok(ROOTS.put(change, &key, &site.root)?))
    }

    fn site(&self, actor: &Actor, place: Place) -> Result<Site> {
        let root = match &place {
            Place::Project(folder) => self.allowed_path(actor, folder)?.to_owned(),
            Place::Global(_) => self.home.path().to_owned(),
        };
        Ok(Site { lock: load(&root)?.unwrap_or_default(), root, place })
    }
}

impl Site {
    fn is_global(&self) -> bool {
        matches!(self.place, Place::Global(_))
    }

    /// Where the copies of a locked skill belong.
    fn folders(&self, name: &SkillName, locked: &Locked) -> Result<Vec<PathBuf>> {
        let folders = self.place.skill_folders(&locked.agents).map_err(Error::invalid)?;
        Ok(folders.into_iter().map(|folder| folder.join(name.as_str())).collect())
    }

    fn save(&self) -> Result<()> {
        blocking(|| self.lock.save(&self.root)).map_err(Error::invalid)
    }

    /// Refuses a place that has nothing locked.
    fn with_skills(self) -> Result<Self> {
        if !self.lock.skills.is_empty() {
            return Ok(self);
        }
        Err(Error::new(
            api::Kind::NotFound,
            format!("{} locks no skills", self.root.join(Lock::FILE).display()),
        )
        .hint("add one with `bundlefabric install REF`"))
    }
}

/// The lockfile in `folder`.
fn load(folder: &Path) -> Result<Option<Lock>> {
    Lock::load(folder).map_err(Error::invalid)
}

/// The report on one skill, before anything is known of it.
fn report(viewer: &Viewer, name: &SkillName, locked: &Locked) -> InstalledSkill {
    InstalledSkill {
        name: name.clone(),
        reference: viewer.reference(&locked.key().bundle),
        version: locked.version.clone(),
        digest: locked.digest,
        folders: Vec::new(),
        changed: false,
        notes: Vec::new(),
        problems: Vec::new(),
    }
}
