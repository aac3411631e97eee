//! Every statement that this node has admitted. Nothing is ever dropped but for a later signing.

mod admit;
mod card;
pub(crate) mod fusions;
mod grants;
mod log;
mod sync;

use std::collections::BTreeSet;

use data_encoding::HEXLOWER;
use protocol::{
    AddressRecord, Audience, BundleKey, PublicKey, ReleaseKey, ReleaseTag, Retirement, Signed,
    Slot, Statement, Verified, VerifiedRelease,
};
use store::records::{Change, Rows, Table, View};

pub(crate) use self::{
    admit::{admit, admit_own},
    card::Card,
    grants::{Passes, granted},
    log::{RELEASES, position, statement},
    sync::{advance, cursor, forget_cursor, name_log, page, source},
};
use crate::Result;

/// By release key.
const CARDS: Table<str, Card> = Table::new("catalog.cards");
pub(crate) const CARD_ROWS: Rows = CARDS.rows("");
/// The reasons, by release key.
const REVOKED: Table<str, String> = Table::new("catalog.revoked");
/// By the key that retired.
const RETIRED: Table<str, Retirement> = Table::new("catalog.retired");
/// The releases that a peer may ask about, by tag: the owner's, the stored and the revoked.
const TAGS: Table<str, ReleaseKey> = Table::new("catalog.tags");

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
    let mut bundles = Vec::new();
    RELEASES.skim(view, "", "", |key, _| {
        bundles
            .extend(test(key).then(|| key.rsplit_once('/')?.0.parse::<BundleKey>().ok()).flatten());
        true
    })?;
    Ok(bundles.into_iter().collect())
}

/// The publisher's reason, if `key` is revoked.
pub(crate) fn revoked(view: &impl View, key: &ReleaseKey) -> Result<Option<String>> {
    Ok(REVOKED.get(view, &key.to_string())?)
}

/// What was signed to retire `key`, if it is retired.
pub(crate) fn retired(view: &impl View, key: PublicKey) -> Result<Option<Retirement>> {
    Ok(RETIRED.get(view, &key.hex())?)
}

/// The retired keys, in hex.
pub(crate) fn all_retired(view: &impl View) -> Result<BTreeSet<String>> {
    Ok(RETIRED.keys(view, |_| true)?.into_iter().collect())
}

/// Whether the catalog has this very statement, and if so whether it is public. It checks no signature.
pub(crate) fn has(view: &impl View, unchecked: &Statement) -> Result<Option<bool>> {
    let Some(heading) = unchecked.claimed_heading() else { return Ok(None) };
    Ok((statement(view, &heading.slot)?.as_ref() == Some(unchecked)).then(|| heading.is_public()))
}

/// Lets [`tagged`] find `key`.
pub(crate) fn tag(change: &Change, key: &ReleaseKey) -> Result<()> {
    Ok(TAGS.put(change, &HEXLOWER.encode(&key.tag().0), key)?)
}

pub(crate) fn tagged(view: &impl View, tag: ReleaseTag) -> Result<Option<ReleaseKey>> {
    Ok(TAGS.get(view, &HEXLOWER.encode(&tag.0))?)
}

/// Tags the owner's releases and all revocations, in records that had no tags. What was fetched
/// until then stays untagged, since its consent did not cover passing it on.
pub(crate) fn tag_all(change: &Change, me: PublicKey) -> Result<()> {
    let own = me.hex();
    let keys = [CARDS.keys(change, |key| key.starts_with(&own))?, REVOKED.keys(change, |_| true)?];
    keys.iter().flatten().filter_map(|key| key.parse().ok()).try_for_each(|key| tag(change, &key))
}

/// The latest signing of `key`, checked again: a card is good for listing, never for acting.
pub(crate) fn release(view: &impl View, key: &ReleaseKey) -> Result<Option<VerifiedRelease>> {
    let statement = statement(view, &Slot::Release(key.clone()))?;
    Ok(statement.map(VerifiedRelease::try_from).transpose()?)
}

/// Where `publisher` last said that it can be reached.
pub(crate) fn address(
    view: &impl View,
    publisher: PublicKey,
) -> Result<Option<Signed<AddressRecord>>> {
    Ok(match statement(view, &Slot::Address(publisher))?.map(Statement::verify).transpose()? {
        Some(Verified::Address(record)) => Some(record),
        _ => None,
    })
}

/// Whether `publisher` has signed anything for the public.
pub(crate) fn has_public_release(view: &impl View, publisher: PublicKey) -> Result<bool> {
    let is_public = |row: &[u8]| {
        str::from_utf8(row).is_ok_and(|json| json.contains(r#""audience":"public""#))
            && serde_json::from_slice::<Card>(row).is_ok_and(|it| it.audience == Audience::Public)
    };
    let mut found = false;
    CARD_ROWS.skim(view, &publisher.hex(), "", |_, row| {
        found = is_public(row);
        !found
    })?;
    Ok(found)
}
