//! Tells the feed which friends have come and gone.

use std::collections::BTreeSet;

use api::events::EventKind;
use protocol::PublicKey;
use store::records::Table;

use super::Trust;
use crate::{Result, feed};

/// Those whom the feed last showed as connected. It outlasts a restart, so none seems to come twice.
const PRESENT: Table<str, BTreeSet<PublicKey>> = Table::new("trust.present");

impl Trust {
    pub(crate) fn note_presence(&self, connected: &BTreeSet<PublicKey>) -> Result<()> {
        let before = PRESENT.get(&self.ledger.read()?, "friends")?.unwrap_or_default();
        if before == *connected {
            return Ok(());
        }
        let roster = self.roster();
        self.ledger.change(|change| {
            for key in before.symmetric_difference(connected) {
                let kind = match connected.contains(key) {
                    true => EventKind::FriendConnected,
                    false => EventKind::FriendDisconnected,
                };
                roster.entry(*key).map(|it| feed::record(change, kind, &it.label())).transpose()?;
            }
            Ok(PRESENT.put(change, "friends", connected)?)
        })
    }
}
