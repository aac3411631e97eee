//! Friends. `friends.yaml` is the truth about them, whether we or the owner wrote it.

mod circles;
mod friends;
pub(crate) mod grants;
pub(crate) mod introductions;
mod invites;
mod listing;
mod pending;
mod presence;
mod roster;
mod sightings;
pub(crate) mod whereabouts;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::SystemTime,
};

use api::{Kind, events::EventKind};
use jiff::Timestamp;
use mesh::NodeId;
use protocol::{Audience, PublicKey, Standing, next_sequence};
use store::records::Table;
use tokio::sync::watch;

pub(crate) use invites::INVITE_LIFETIME;
pub(crate) use roster::{Entry, ME, Roster};

use crate::{
    Error, Result, audit::Note, bundles::forget_publisher, catalog, feed, home, ledger::Ledger,
    lock,
};

pub(crate) const TEMPLATE: &str =
    "# Your friends. `bundlefabric trust` edits this file, and so may you.\nfriends: []\n";

/// The friends as the audit log last saw them.
const AUDITED: Table<str, BTreeMap<PublicKey, String>> = Table::new("trust.audited");

pub(crate) struct Trust {
    file: PathBuf,
    ledger: Arc<Ledger>,
    loaded: Mutex<Loaded>,
    /// Held from a change of the file until its audit entry.
    editing: Mutex<()>,
    for_mesh: watch::Sender<mesh::Friends>,
    /// As an epoch.
    pub opened_at: u64,
    pub sightings: sightings::Sightings,
}

#[derive(Default)]
struct Loaded {
    stamp: Option<(SystemTime, u64, u64)>,
    /// The last good list. At start, nobody.
    roster: Arc<Roster>,
    fault: Option<String>,
    was_ever_good: bool,
}

impl Trust {
    pub(crate) fn new(file: PathBuf, ledger: Arc<Ledger>) -> Self {
        let (loaded, editing, for_mesh, sightings) = Default::default();
        let opened_at = next_sequence(None, Timestamp::now());
        Self { file, ledger, loaded, editing, for_mesh, opened_at, sightings }
    }

    /// The list as the file has it now, or the last good one.
    pub(crate) fn roster(&self) -> Arc<Roster> {
        self.load().roster.clone()
    }

    /// What `peer` is to the owner. Until the file has been read once, anyone may be blocked in it.
    pub(crate) fn standing(&self, peer: PublicKey) -> Standing {
        self.known_roster().map_or(Standing::Blocked, |roster| roster.standing(peer))
    }

    /// The list, for what must not take an unreadable file to mean that everyone has gone.
    pub(crate) fn known_roster(&self) -> Result<Arc<Roster>> {
        match &*self.load() {
            Loaded { fault: Some(fault), was_ever_good: false, .. } => {
                Err(Error::new(Kind::Invalid, fault).hint("mend that file first"))
            }
            loaded => Ok(loaded.roster.clone()),
        }
    }

    /// Why the file is not in force, if it is not.
    pub(crate) fn fault(&self) -> Option<String> {
        self.load().fault.clone()
    }

    /// Wakes whenever the list changes, or what is known of those on it.
    pub(crate) fn subscribe(&self) -> watch::Receiver<mesh::Friends> {
        drop(self.load());
        self.for_mesh.subscribe()
    }

    /// Takes in what the records now say of friends: where they are, and whose key is retired.
    pub(crate) fn refresh(&self) {
        let mut loaded = self.load();
        let roster = Roster::clone(&loaded.roster);
        if let Err(error) = self.put_in_force(&mut loaded, roster) {
            tracing::warn!("{error}");
        }
    }

    /// Takes in, and audits, what the owner changed by hand.
    pub(crate) fn notice_edits(&self) -> Result<()> {
        let _editing = lock(&self.editing);
        self.audit("friends.yaml").map(drop)
    }

    /// Changes the list, and leaves the rest of the file as the owner wrote it.
    fn edit(&self, actor: &str, edit: impl FnOnce(&mut Vec<Entry>) -> Result<()>) -> Result<()> {
        let _editing = lock(&self.editing);
        self.audit("friends.yaml")?;
        let bytes = home::read(&self.file)?.unwrap_or_else(|| TEMPLATE.into());
        let old = self.parse(&bytes).map_err(|error| error.hint("mend that file first"))?;
        let mut entries = old.entries().to_vec();
        edit(&mut entries)?;
        let new = Roster::new(entries).map_err(|clash| Error::new(Kind::Conflict, clash))?;

        let text = reader::decode(&bytes).unwrap_or_default();
        let text = home::set_list(&text, "friends", old.entries(), new.entries());
        if !self.parse(text.as_bytes()).is_ok_and(|written| {
            written.entries().len() == new.entries().len()
                && new.entries().iter().all(|it| written.entries().contains(it))
        }) {
            return Err(Error::new(
                Kind::Conflict,
                "its layout is not one that can be edited safely",
            )
            .about(self.file.display())
            .hint("make the change by hand, or write each friend as a `- name:` item"));
        }
        home::write(&self.file, &text)?;
        if self.audit(actor)? { Ok(()) } else { self.audit_details(actor, &old, &new) }
    }

    /// Audits an edit that changed nobody's rights: of an address, or of a host that is pending.
    fn audit_details(&self, actor: &str, old: &Roster, new: &Roster) -> Result<()> {
        let is_edited = |it: &&Entry| !(old.entries().contains(it) && new.entries().contains(it));
        let edited = old.entries().iter().chain(new.entries()).filter(is_edited);
        self.ledger.change(|change| {
            BTreeSet::from_iter(edited.map(Entry::label)).into_iter().try_for_each(|name| {
                feed::record(change, EventKind::FriendChanged, &name)?;
                self.ledger.audit(change, Note::new(actor, "trust.edited", name))
            })
        })
    }

    fn parse(&self, bytes: &[u8]) -> Result<Roster> {
        Roster::parse(bytes)
            .map_err(|error| Error::new(Kind::Invalid, error).about(self.file.display()))
    }

    fn load(&self) -> std::sync::MutexGuard<'_, Loaded> {
        let mut loaded = lock(&self.loaded);
        let file = fs::metadata(&self.file).ok();
        let stamp = file.and_then(|file| Some((file.modified().ok()?, file.len(), file.ino())));
        if std::mem::replace(&mut loaded.stamp, stamp) == stamp {
            return loaded;
        }
        let roster =
            home::read(&self.file).and_then(|bytes| self.parse(&bytes.unwrap_or_default()));
        match roster.and_then(|roster| self.put_in_force(&mut loaded, roster)) {
            Ok(()) => (loaded.fault, loaded.was_ever_good) = (None, true),
            Err(fault) => loaded.fault = Some(fault.to_string()),
        }
        loaded
    }

    fn put_in_force(&self, loaded: &mut Loaded, roster: Roster) -> Result<()> {
        let view = self.ledger.read()?;
        let roster = roster.with_retirements(|key| catalog::retired(&view, key))?;
        let locate = |friend| Ok((friend, whereabouts::addresses(&view, &roster, friend)?));
        let friends =
            roster.within(Audience::Friends).into_iter().map(locate).collect::<Result<_>>()?;
        self.for_mesh.send_replace(friends);
        loaded.roster = Arc::new(roster);
        Ok(())
    }

    /// Writes an audit entry for each friend gained, changed or lost since the last one, and
    /// brings the grants in line. Says whether there was any.
    fn audit(&self, actor: &str) -> Result<bool> {
        if self.fault().is_some() {
            return Ok(false);
        }
        let roster = self.roster();
        let now: BTreeMap<_, _> = roster
            .entries()
            .iter()
            .filter_map(|entry| Some((entry.key()?, roster.summary(entry))))
            .collect();
        let before = AUDITED.get(&self.ledger.read()?, "friends")?.unwrap_or_default();
        if now == before {
            return Ok(false);
        }
        self.ledger.change(|change| {
            for key in before.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
                let (event, summary) = match (before.get(key), now.get(key)) {
                    (None, Some(new)) => ("trust.added", new),
                    (Some(old), Some(new)) if old != new => ("trust.changed", new),
                    (Some(old), None) => ("trust.removed", old),
                    _ => continue,
                };
                // A page that was under way when they last left was refused, and is due again.
                if !before.contains_key(key) {
                    catalog::forget_cursor(change, *key)?;
                }
                self.ledger.audit(
                    change,
                    Note::new(actor, event, format!("{summary}, {}", NodeId(*key))),
                )?;
                let name = summary.split(", ").next().unwrap_or_default();
                feed::record(change, EventKind::FriendChanged, &name)?;
                if roster.friend(*key).is_none() {
                    forget_publisher(change, *key)?;
                    introductions::forget(change, *key)?;
                }
            }
            grants::settle_all(change, &self.ledger.key, &roster)?;
            Ok(AUDITED.put(change, "friends", &now).map(|()| true)?)
        })
    }
}
