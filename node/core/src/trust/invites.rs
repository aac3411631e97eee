//! Invites: a secret that makes one friend, once.

use api::{
    Kind,
    trust::{Invite, Invited},
};
use jiff::{SignedDuration, Timestamp};
use mesh::{Address, Redemption};
use protocol::{Circle, Digest, NodeName, PublicKey, Standing};
use serde::{Deserialize, Serialize};
use store::records::Table;

use super::{Entry, Roster, Trust};
use crate::{Actor, Error, Node, Result, audit::Note, random};

/// By the hash of the secret, which is all that the node keeps of it.
const INVITES: Table<str, Open> = Table::new("trust.invites");

pub(crate) const INVITE_LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Serialize, Deserialize)]
struct Open {
    name: Option<NodeName>,
    circles: Vec<Circle>,
    made_by: String,
    expires: Timestamp,
}

impl Node {
    /// Makes an invite.
    pub async fn invite(&self, actor: &Actor, Invite { name, circles }: Invite) -> Result<Invited> {
        self.online()?;
        if name.is_some() {
            let guest = Entry { name: name.clone(), ..Entry::default() };
            Roster::new([self.trust.roster().entries(), &[guest]].concat())
                .map_err(|clash| Error::new(Kind::Conflict, clash))?;
        }
        let secret = random();
        let detail =
            name.as_ref().map_or("for anyone who has it".into(), |name| format!("for {name}"));
        let open = Open {
            name,
            circles,
            made_by: actor.name().into(),
            expires: Timestamp::now() + INVITE_LIFETIME,
        };
        self.ledger.change(|change| {
            INVITES.put(change, &Digest::of(&secret).hex(), &open)?;
            self.ledger.audit(change, Note::new(actor.name(), "trust.invited", detail))
        })?;
        self.invited(secret)
    }

    /// The invite that has `secret`, and where this node is now.
    pub(crate) fn invited(&self, secret: [u8; 16]) -> Result<Invited> {
        let addresses = self.online()?.addresses();
        Ok(Invited {
            reachable: addresses.iter().any(Address::is_global),
            addresses: addresses.iter().map(Address::to_string).collect(),
            invite: mesh::Invite { inviter: self.me(), addresses, secret }.to_string(),
        })
    }
}

impl Trust {
    /// Makes `peer` a friend if it has the secret of an open invite.
    pub(crate) fn redeem(&self, peer: PublicKey, redemption: Redemption) -> Result<bool> {
        let key = Digest::of(&redemption.secret).hex();
        // Looked up before any write, so that a stranger's guess costs no disk.
        let is_open = INVITES
            .get(&self.ledger.read()?, &key)?
            .is_some_and(|it| it.expires > Timestamp::now());
        if !is_open || self.fault().is_some() || self.roster().standing(peer) == Standing::Blocked {
            // A friend whose first reply was lost may ask again.
            return Ok(self.roster().friend(peer).is_some());
        }
        // Spent before it is honoured: a crash in between loses an invite, and never doubles one.
        let spent = self.ledger.change(|change| {
            let open = INVITES.get(change, &key)?;
            INVITES.remove(change, &key)?;
            Ok(open)
        })?;
        let Some(Open { name, circles, made_by, .. }) = spent else { return Ok(false) };
        let name = name.filter(|name| self.roster().named(name.as_str()).is_none());
        self.edit(&made_by, |entries| {
            let entry = super::friends::entry_of(entries, peer);
            entry.name = name.or(entry.name.take());
            entry.circles.extend(circles);
            entry.addresses = redemption.addresses;
            entry.calls_itself = Some(redemption.name);
            Ok(())
        })?;
        Ok(true)
    }
}
