//! Events of bundles, and which users may hear of them.

use api::events::EventKind;
use protocol::{BundleKey, Openness};
use store::records::{Change, Table, View};

use super::{Item, append};
use crate::{Result, bundles::openness_of, library};

/// How open each bundle was at its last event, so that those who lose it hear of that.
const OPEN: Table<str, Openness> = Table::new("feed.open");

/// Appends an event of `bundle`. Call it once the records show what has happened.
pub(crate) fn record_bundle(change: &Change, kind: EventKind, bundle: &BundleKey) -> Result<()> {
    let open_to = match kind {
        // Users see only the installed release.
        EventKind::BundleAnnounced => Openness::Owner,
        _ => match note_openness(change, bundle)? {
            (before, now) if before == now && kind == EventKind::BundleRevoked => Openness::Owner,
            (before, now) => before.max(now),
        },
    };
    append(change, &Item { kind, subject: bundle.to_string(), open_to })
}

/// Notes how open the bundles are that were installed before there was a feed.
pub(crate) fn note_installed(change: &Change) -> Result<()> {
    let installed = library::bundles(change, |_| true)?;
    installed.iter().try_for_each(|bundle| note_openness(change, bundle).map(drop))
}

/// The bundles that are or ever were open to any user.
pub(crate) fn ever_open(view: &impl View) -> Result<Vec<BundleKey>> {
    Ok(OPEN.keys(view, |_| true)?.iter().flat_map(|key| key.parse()).collect())
}

fn note_openness(change: &Change, bundle: &BundleKey) -> Result<(Openness, Openness)> {
    let key = bundle.to_string();
    let (before, now) = (OPEN.get(change, &key)?.unwrap_or_default(), openness_of(change, bundle)?);
    if before != now {
        OPEN.put(change, &key, &now)?;
    }
    Ok((before, now))
}
