//! The node's records. A change, its audit entry and its event commit together.

use protocol::{PublicKey, SecretKey};
use secrets::Scanner;
use store::records::{Change, Records, Snapshot};
use tokio::sync::watch;

use crate::{
    Result,
    audit::{self, Note},
    blocking, catalog, events,
    feed::{self, Feed},
    home::Identity,
    tasks,
};

pub(crate) struct Ledger {
    records: Records,
    /// Signs the audit log and the owner's statements.
    pub key: SecretKey,
    pub secrets: Scanner,
    pub feed: Feed,
    last_event: watch::Sender<u64>,
}

impl Ledger {
    pub(crate) fn new(records: Records, identity: &Identity) -> Result<Self> {
        // Format 1 had no tags, and format 2 no indexes.
        records.upgrade(|change, format| {
            if format < 2 {
                catalog::tag_all(change, identity.key.public())?;
            }
            feed::note_installed(change)?;
            tasks::index_all(change)?;
            audit::index_all(change)
        })?;
        catalog::name_log(&records)?;
        Ok(Self {
            last_event: watch::Sender::new(events::last(&records.read()?)?),
            feed: Feed::new(&records.read()?)?,
            records,
            key: identity.key.clone(),
            secrets: Scanner::new(identity.secrets()),
        })
    }

    pub(crate) fn me(&self) -> PublicKey {
        self.key.public()
    }

    pub(crate) fn read(&self) -> Result<Snapshot> {
        Ok(self.records.read()?)
    }

    /// Applies `edit` whole and durably, or not at all.
    pub(crate) fn change<T>(&self, edit: impl FnOnce(&Change) -> Result<T>) -> Result<T> {
        let commit = |change: &Change| -> Result<_> {
            Ok((edit(change)?, events::last(change)?, feed::last(change)?))
        };
        let (value, last, fed) = blocking(|| self.records.write(commit))?;
        self.last_event.send_if_modified(|told| std::mem::replace(told, last.max(*told)) < last);
        self.feed.committed(fed);
        Ok(value)
    }

    /// Audits what changes no record.
    pub(crate) fn note(&self, note: Note) -> Result<()> {
        self.change(|change| self.audit(change, note))
    }

    /// Applies an edit that a crash may undo. Nobody hears of it before the next change.
    pub(crate) fn jot<T>(&self, edit: impl FnOnce(&Change) -> Result<T>) -> Result<T> {
        blocking(|| self.records.jot(edit))
    }

    /// Wakes whenever an event is committed.
    pub(crate) fn events(&self) -> watch::Receiver<u64> {
        self.last_event.subscribe()
    }
}

#[cfg(test)]
mod tests {
    use protocol::{Clearance, Standing, Statement};
    use serde_json::{Value, json};
    use store::records::{RecordError, Table};

    use super::*;

    #[test]
    fn records_of_format_1_are_still_synced_and_served() {
        let identity = Identity { key: SecretKey::from_seed([1; 32]), token: "token".into() };
        let (me, statement) = (identity.key.public(), Statement::from(&b"signed"[..]));
        let key = format!("{}/notes/{}", me.hex(), "0".repeat(64));
        let records = Records::in_memory().unwrap();
        let old = |change: &Change| -> Result<(), RecordError> {
            let logged = json!({"signer": me, "audiences": ["friends"], "statement": statement});
            Table::<u64, Value>::new("catalog.log").put(change, &1, &logged)?;
            Table::<str, Value>::new("catalog.cards").put(change, &key, &json!({}))?;
            Table::<str, Value>::new("meta").put(change, "format", &json!(1))
        };
        records.write(old).unwrap();

        let ledger = Ledger::new(records, &identity).unwrap();
        let view = ledger.read().unwrap();
        let key: protocol::ReleaseKey = key.parse().unwrap();
        assert_eq!(catalog::tagged(&view, key.tag()).unwrap(), Some(key));
        let (peer, standing) = (PublicKey([2; 32]), Standing::Friend([].into()));
        let friend = Clearance { host: me, peer, standing, memberships: Vec::new() };
        let page = catalog::page(&view, &identity.key, &friend, (None, 0)).unwrap();
        assert_eq!(page.statements, [statement]);
    }
}
