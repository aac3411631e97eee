//! Whether a catalog takes a statement. Gossip, sync, files and our own releases all end here.

use crate::{Audience, LimitExceeded, Limits, PublicKey, Release, Verified};

/// How a statement reached this node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// The owner made it, or added it from a file.
    Owner,
    /// That peer sent it.
    Peer(PublicKey),
}

/// What the catalog holds that bears on a statement.
#[derive(Debug, Clone, Copy, Default)]
pub struct Known<'a> {
    /// The release in the same slot.
    pub release: Option<&'a Release>,
    /// The sequence of the statement in the same slot.
    pub sequence: Option<u64>,
    /// Slots that the sender has filled with releases and address records.
    pub statements_taken: u64,
    /// Slots that the sender has filled with revocations.
    pub revocations_taken: u64,
}

/// What to do with a statement that is not refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// Put it in its slot.
    Keep,
    /// The slot holds this statement or a later one.
    Ignore,
}

/// Why a validly signed statement is not taken.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the sender had no right to pass it on")]
    OutsideAudience,
    #[error("its publisher has signed other claims about the same content")]
    Contradiction,
    #[error(transparent)]
    Quota(#[from] LimitExceeded),
}

/// Decides on one statement.
pub fn admit(statement: &Verified, arrival: Arrival, known: Known) -> Result<Admission, Refusal> {
    // Consent names a digest, so what was said of that digest must never change.
    if let (Verified::Release(release), Some(earlier)) = (statement, known.release)
        && !release.describes_same(earlier)
    {
        return Err(Refusal::Contradiction);
    }
    if known.sequence.is_some_and(|held| held >= statement.sequence()) {
        return Ok(Admission::Ignore);
    }
    let Arrival::Peer(sender) = arrival else { return Ok(Admission::Keep) };

    // However a revocation got here, it is safer to know it.
    if let Verified::Revocation(_) = statement {
        Limits::REVOCATIONS_PER_FRIEND.check(known.revocations_taken + 1)?;
        return Ok(Admission::Keep);
    }
    let entitled = match statement.audience() {
        Audience::Public => true,
        Audience::Friends | Audience::Circle(_) => sender == statement.signer(),
        Audience::Owner => false,
    };
    if !entitled {
        return Err(Refusal::OutsideAudience);
    }
    if known.sequence.is_none() {
        Limits::STATEMENTS_PER_FRIEND.check(known.statements_taken + 1)?;
    }
    Ok(Admission::Keep)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{bundle, key, revocation};

    const OTHER: Arrival = Arrival::Peer(PublicKey([2; 32]));

    fn release(audience: Audience, sequence: u64) -> Verified {
        Verified::Release(bundle(audience, sequence).release().clone())
    }

    #[test]
    fn an_old_release_sent_again_is_ignored() {
        let known = Known { sequence: Some(5), ..Known::default() };
        let decide = |sequence| admit(&release(Audience::Public, sequence), OTHER, known);
        assert_eq!(decide(4), Ok(Admission::Ignore));
        assert_eq!(decide(5), Ok(Admission::Ignore));
        assert_eq!(decide(6), Ok(Admission::Keep));
    }

    #[test]
    fn a_later_signing_can_not_claim_other_permissions_for_the_same_digest() {
        let mut earlier = Release::clone(bundle(Audience::Friends, 1).release());
        let decide = |earlier: &Release| {
            let known = Known { release: Some(earlier), sequence: Some(1), ..Known::default() };
            admit(&release(Audience::Public, 2), OTHER, known)
        };
        assert_eq!(decide(&earlier), Ok(Admission::Keep));
        earlier.permissions.scripts = true;
        assert_eq!(decide(&earlier), Err(Refusal::Contradiction));
    }

    #[test]
    fn a_restricted_release_is_taken_only_from_its_publisher() {
        let publisher = Arrival::Peer(key().public());
        let decide = |audience, from| admit(&release(audience, 1), from, Known::default());
        assert_eq!(decide(Audience::Friends, publisher), Ok(Admission::Keep));
        assert_eq!(decide(Audience::Friends, OTHER), Err(Refusal::OutsideAudience));
        assert_eq!(decide(Audience::Owner, publisher), Err(Refusal::OutsideAudience));
        assert_eq!(decide(Audience::Owner, Arrival::Owner), Ok(Admission::Keep));
    }

    #[test]
    fn a_friend_at_its_quota_can_still_deliver_a_revocation() {
        let full =
            Known { statements_taken: Limits::STATEMENTS_PER_FRIEND.max(), ..Known::default() };
        assert!(matches!(
            admit(&release(Audience::Public, 1), OTHER, full),
            Err(Refusal::Quota(_))
        ));
        assert_eq!(admit(&revocation(Audience::Friends), OTHER, full), Ok(Admission::Keep));
    }
}
