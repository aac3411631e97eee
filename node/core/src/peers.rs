//! What the node answers when the mesh asks on a peer's behalf.

use std::sync::Arc;

use mesh::{Host, HostError, Outcome, Page, Redemption};
use protocol::{
    Admission, Arrival, Audience, Cursor, PublicKey, ReleaseKey, Slot, Standing, Statement,
    Verified, VerifiedRelease,
};
use store::records::Change;

use crate::{
    Result, audit::Note, catalog, installs::Copies, ledger::Ledger, library, trust::Trust,
};

pub(crate) struct Peers {
    pub ledger: Arc<Ledger>,
    pub trust: Arc<Trust>,
    pub copies: Arc<Copies>,
}

impl Host for Peers {
    fn admit(
        &self,
        from: PublicKey,
        statements: Vec<Statement>,
        cursor: Option<Cursor>,
    ) -> Result<Vec<Outcome>, HostError> {
        // Signatures are checked before the write, which other changes would have to wait for.
        let checked: Vec<_> = statements.into_iter().map(Statement::verify).collect();
        if checked.is_empty() && (cursor.is_none() || cursor == self.cursor(from)?) {
            return Ok(Vec::new());
        }
        let revokes = checked.iter().any(|it| matches!(it, Ok(Verified::Revocation(_))));
        let outcomes = self.ledger.change(|change| {
            if let Some(cursor) = cursor {
                catalog::advance(change, from, cursor)?;
            }
            let admit = |statement| match statement {
                Ok(statement) => self.admit_one(change, from, &statement),
                Err(error) => Ok(refused(from, &error)),
            };
            checked.into_iter().map(admit).collect()
        })?;
        // Before the sender is told that we have caught up.
        if revokes {
            self.copies.take_back_revoked();
        }
        Ok(outcomes)
    }

    fn cursor(&self, friend: PublicKey) -> Result<Option<Cursor>, HostError> {
        Ok(catalog::cursor(&self.ledger.read()?, friend)?)
    }

    fn page(&self, friend: PublicKey, cursor: Option<Cursor>) -> Result<Page, HostError> {
        // The file may have been saved a moment ago, and the mesh not have heard yet.
        let Standing::Friend(circles) = self.standing(friend) else {
            return Err("it is no longer a friend".into());
        };
        Ok(catalog::page(&self.ledger.read()?, &self.ledger.key, circles, cursor)?)
    }

    fn redeem(&self, peer: PublicKey, redemption: Redemption) -> Result<bool, HostError> {
        Ok(self.trust.redeem(peer, redemption)?)
    }

    fn release(
        &self,
        peer: PublicKey,
        key: &ReleaseKey,
    ) -> Result<Option<VerifiedRelease>, HostError> {
        let view = self.ledger.read()?;
        if key.bundle.publisher != self.ledger.me() || catalog::revoked(&view, key)?.is_some() {
            return Ok(None);
        }
        Ok(catalog::release(&view, key)?
            .filter(|release| release.audience.admits(&self.standing(peer))))
    }

    fn revocations(&self, keys: &[ReleaseKey]) -> Result<Vec<Statement>, HostError> {
        let view = self.ledger.read()?;
        let own = keys.iter().filter(|key| key.bundle.publisher == self.ledger.me());
        let found = own.filter_map(|key| {
            catalog::statement(&view, &Slot::Revocation(key.clone())).transpose()
        });
        Ok(found.collect::<Result<_>>()?)
    }
}

impl Peers {
    fn standing(&self, peer: PublicKey) -> Standing {
        self.trust.standing(peer)
    }

    fn admit_one(&self, change: &Change, from: PublicKey, statement: &Verified) -> Result<Outcome> {
        // All that we ask a stranger for is revocations, so that is all we take from one.
        if !matches!(statement, Verified::Revocation(_))
            && !matches!(self.standing(from), Standing::Friend(_))
        {
            return Ok(refused(from, &"it came from a stranger"));
        }
        let public = statement.audience() == Audience::Public;
        match catalog::admit(change, statement, Arrival::Peer(from))? {
            Ok(Admission::Keep) => {}
            Ok(Admission::Ignore) => return Ok(Outcome::Ignored { public }),
            Err(refusal) => return Ok(refused(from, &refusal)),
        }
        if let Verified::Revocation(it) = statement
            && library::is_held(change, &it.key())?
        {
            tracing::warn!("{} {} was revoked by its publisher", it.id, it.digest);
            let detail = format!("{} {}: {}", it.id, it.digest, it.reason);
            self.ledger
                .audit(change, Note::new(&it.public_key.to_string(), "bundle.revoked", detail))?;
        }
        Ok(Outcome::Kept { public })
    }
}

fn refused(from: PublicKey, why: &dyn std::fmt::Display) -> Outcome {
    tracing::debug!("refused a statement from {}: {why}", mesh::NodeId(from));
    Outcome::Refused
}
