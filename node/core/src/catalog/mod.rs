//! Every statement that this node has admitted. Nothing is ever dropped but for a later signing.

mod card;
mod sync;

use std::collections::BTreeSet;

use protocol::{
    Admission, Arrival, Audience, BundleKey, Known, PublicKey, Refusal, ReleaseKey, Slot,
    Statement, Verified, VerifiedAddress, VerifiedRelease,
};
use serde::{Deserialize, Serialize};
use store::records::{Change, Table, View};

pub(crate) use card::Card;
pub(crate) use sync::{advance, cursor, name_log, page};

use crate::{
    Result,
    events::{self, Event},
};

/// The statements in the order they were admitted, which is the order friends read them in.
const LOG: Table<u64, Logged> = Table::new("catalog.log");
/// Where in the log each slot's statement is.
const SLOTS: Table<str, Filed> = Table::new("catalog.slots");
/// By release key.
const CARDS: Table<str, Card> = Table::new("catalog.cards");
/// The reasons, by release key.
const REVOKED: Table<str, String> = Table::new("catalog.revoked");
/// By the friend's key.
const TAKEN: Table<str, Taken> = Table::new("catalog.taken");

#[derive(Serialize, Deserialize)]
struct Logged {
    signer: PublicKey,
    /// Who may be sent it.
    audiences: Vec<Audience>,
    statement: Statement,
}

#[derive(Serialize, Deserialize)]
struct Filed {
    position: u64,
    sequence: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Taken {
    statements: u64,
    revocations: u64,
}

/// The one way into the catalog. The outer error is the disk's; the inner is the rules' refusal.
pub(crate) fn admit(
    change: &Change,
    statement: &Verified,
    arrival: Arrival,
) -> Result<Result<Admission, Refusal>> {
    let slot = slot_name(&statement.slot());
    let filed = SLOTS.get(change, &slot)?;
    let sender = match arrival {
        Arrival::Peer(sender) => Some(sender),
        Arrival::Owner => None,
    };
    let taken = sender.map(|sender| TAKEN.get(change, &sender.hex())).transpose()?;
    let mut taken = taken.flatten().unwrap_or_default();
    let earlier = match statement {
        Verified::Release(release) => card(change, &release.key())?,
        _ => None,
    };
    let known = Known {
        release: earlier.as_deref(),
        sequence: filed.as_ref().map(|filed| filed.sequence),
        statements_taken: taken.statements,
        revocations_taken: taken.revocations,
    };
    let admission = protocol::admit(statement, arrival, known);
    if admission != Ok(Admission::Keep) {
        return Ok(admission);
    }

    let (signer, mut audiences) = (statement.signer(), vec![statement.audience()]);
    if let (Verified::Revocation(revocation), Arrival::Owner) = (statement, arrival) {
        audiences.extend(card(change, &revocation.key())?.into_iter().flat_map(|it| it.audiences));
    }
    // Appended before its forerunner is removed, so that no position is used twice.
    let position = LOG
        .append(change, &Logged { signer, audiences, statement: statement.statement().clone() })?;
    SLOTS.put(change, &slot, &Filed { position, sequence: statement.sequence() })?;
    match (filed, sender) {
        (Some(forerunner), _) => LOG.remove(change, &forerunner.position)?,
        (None, Some(sender)) => {
            match statement {
                Verified::Revocation(_) => taken.revocations += 1,
                _ => taken.statements += 1,
            }
            TAKEN.put(change, &sender.hex(), &taken)?;
        }
        (None, None) => {}
    }
    take_effect(change, statement, sender, earlier)?;
    Ok(admission)
}

fn take_effect(
    change: &Change,
    statement: &Verified,
    sender: Option<PublicKey>,
    earlier: Option<Card>,
) -> Result<()> {
    match statement {
        Verified::Release(release) => {
            let mut new = Card::new(release, sender);
            new.audiences.extend(
                earlier
                    .into_iter()
                    .flat_map(|it| it.audiences)
                    .filter(|it| *it != release.audience),
            );
            CARDS.put(change, &release.key().to_string(), &new)?;
            events::record(change, &Event::Announced(release.bundle()))
        }
        Verified::Revocation(revocation) => {
            REVOKED.put(change, &revocation.key().to_string(), &revocation.reason)?;
            events::record(change, &Event::Revoked(revocation.key().bundle))
        }
        Verified::Address(_) => Ok(()),
    }
}

/// The card of the latest signing of `key`.
pub(crate) fn card(view: &impl View, key: &ReleaseKey) -> Result<Option<Card>> {
    Ok(CARDS.get(view, &key.to_string())?)
}

/// A card for each content of `bundle`.
pub(crate) fn cards(view: &impl View, bundle: &BundleKey) -> Result<Vec<Card>> {
    Ok(CARDS.under(view, &format!("{bundle}/"))?)
}

/// The bundles with a release whose key, as text, passes `test`.
pub(crate) fn bundles(
    view: &impl View,
    test: impl Fn(&str) -> bool,
) -> Result<BTreeSet<BundleKey>> {
    let keys = CARDS.keys(view, test)?;
    Ok(keys.iter().filter_map(|key| key.rsplit_once('/')?.0.parse().ok()).collect())
}

/// The publisher's reason, if `key` is revoked.
pub(crate) fn revoked(view: &impl View, key: &ReleaseKey) -> Result<Option<String>> {
    Ok(REVOKED.get(view, &key.to_string())?)
}

/// The statement in `slot`, as it was signed.
pub(crate) fn statement(view: &impl View, slot: &Slot) -> Result<Option<Statement>> {
    let Some(filed) = SLOTS.get(view, &slot_name(slot))? else { return Ok(None) };
    Ok(LOG.get(view, &filed.position)?.map(|logged| logged.statement))
}

/// The latest signing of `key`, checked again: a card is good for listing, never for acting.
pub(crate) fn release(view: &impl View, key: &ReleaseKey) -> Result<Option<VerifiedRelease>> {
    let statement = statement(view, &Slot::Release(key.clone()))?;
    Ok(statement.map(VerifiedRelease::try_from).transpose()?)
}

/// Where `publisher` last said that it can be reached.
pub(crate) fn address(view: &impl View, publisher: PublicKey) -> Result<Option<VerifiedAddress>> {
    Ok(match statement(view, &Slot::Address(publisher))?.map(Statement::verify).transpose()? {
        Some(Verified::Address(record)) => Some(record),
        _ => None,
    })
}

/// Whether `publisher` has signed anything for the public.
pub(crate) fn has_public_release(view: &impl View, publisher: PublicKey) -> Result<bool> {
    let cards = CARDS.under(view, &format!("{}/", publisher.hex()))?;
    Ok(cards.iter().any(|card| card.audience == Audience::Public))
}

fn slot_name(slot: &Slot) -> String {
    match slot {
        Slot::Release(key) => format!("release/{key}"),
        Slot::Revocation(key) => format!("revocation/{key}"),
        Slot::Address(key) => format!("address/{}", key.hex()),
    }
}
