//! Entries that wait for the owner to confirm a key: a bare host's, or a retired key's successor.

use api::{
    Kind,
    events::EventKind,
    trust::{Confirm, Friend},
};
use futures::future::join_all;
use mesh::{Address, NodeId};
use protocol::PublicKey;
use store::records::{Table, View};

use super::{Entry, Roster, friends::position};
use crate::{Actor, Error, Node, Result, feed};

/// The first key that answered at each address. It stays, so what is confirmed is what was shown.
const SHOWN: Table<str, PublicKey> = Table::new("trust.shown");

impl Node {
    /// Gives an entry its key. It keeps its name, circles and addresses.
    pub async fn confirm(
        &self,
        actor: &Actor,
        Confirm { name, id }: Confirm,
    ) -> Result<Vec<Friend>> {
        let roster = self.trust.roster();
        let entry = &roster.entries()[position(roster.entries(), &name)?];
        let key = match id {
            Some(id) => id.parse::<NodeId>().map_err(Error::invalid)?.0,
            None => self.key_to_confirm(&roster, entry).await?,
        };
        if key == self.me() {
            return Err(Error::new(Kind::Invalid, "that is this node itself"));
        }
        self.trust.edit(actor.name(), |entries| {
            let at = position(entries, &name)?;
            let entry = &mut entries[at];
            // Its label would change with its key.
            let label = entry.label().replace(&format!(":{}", mesh::DEFAULT_PORT), "");
            entry.name = entry.name.take().or(label.replace(':', "-").parse().ok());
            entry.id = Some(NodeId(key));
            Ok(())
        })?;
        self.greet(key).await;
        self.friends()
    }

    async fn key_to_confirm(&self, roster: &Roster, entry: &Entry) -> Result<PublicKey> {
        let name = entry.label();
        let by_hand = format!(
            "ask for the id that `bundlefabric status` shows there, and run `bundlefabric trust confirm {name} ID`"
        );
        if entry.key().is_some() {
            return roster.retirement(entry).map(|it| it.successor).ok_or_else(|| {
                Error::new(Kind::Conflict, format!("{name} is not pending"))
                    .hint(format!("if they have a new key, {by_hand}"))
            });
        }
        let answering = self.look_at(entry).await.map_err(|error| error.hint(&by_hand))?;
        match shown(&self.ledger.read()?, roster, entry)? {
            Some(first) if first != answering => {
                let (first, now) = (NodeId(first), NodeId(answering));
                let message = format!("{name} showed the id {first} at first, and shows {now} now");
                Err(Error::new(Kind::Conflict, message).hint(by_hand))
            }
            _ => Ok(answering),
        }
    }

    /// Finds the key of each bare host that has not shown one yet. Fails if one did not answer.
    pub(crate) async fn look_at_pending(&self) -> Result<()> {
        let (roster, mut unseen) = (self.trust.roster(), Vec::new());
        for entry in roster.entries().iter().filter(|it| it.key().is_none() && !it.blocked) {
            if !entry.addresses.is_empty() && shown(&self.ledger.read()?, &roster, entry)?.is_none()
            {
                unseen.push(async {
                    self.look_at(entry).await?;
                    self.ledger
                        .change(|it| feed::record(it, EventKind::FriendChanged, &entry.label()))
                });
            }
        }
        join_all(unseen).await.into_iter().collect()
    }

    pub(super) async fn look_at(&self, entry: &Entry) -> Result<PublicKey> {
        let mut failure = mesh::Unreachable::NoAddress;
        for address in &entry.addresses {
            match self.online()?.key_at(address).await {
                Ok(key) => return self.note_shown(address, key).map(|()| key),
                Err(cause) => failure = cause,
            }
        }
        Err(Error::new(Kind::Unavailable, failure).about(format!("{} shows no key", entry.label())))
    }

    fn note_shown(&self, address: &Address, key: PublicKey) -> Result<()> {
        self.ledger.change(|change| {
            if !SHOWN.has(change, &address.to_string())? {
                SHOWN.put(change, &address.to_string(), &key)?;
            }
            Ok(())
        })
    }
}

/// The key that `entry` would get if it were confirmed.
pub(super) fn shown(view: &impl View, roster: &Roster, entry: &Entry) -> Result<Option<PublicKey>> {
    if entry.key().is_some() {
        return Ok(roster.retirement(entry).map(|it| it.successor));
    }
    let keys = entry.addresses.iter().map(|address| SHOWN.get(view, &address.to_string()));
    Ok(keys.filter_map(Result::transpose).next().transpose()?)
}
