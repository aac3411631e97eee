//! Numbered events. The search index follows them, so it can always be brought up to date.

use api::events::EventKind;
use protocol::BundleKey;
use serde::{Deserialize, Serialize};
use store::records::{Change, Order, Table, View};

use crate::{Result, feed};

const EVENTS: Table<u64, Event> = Table::new("events");

/// Something that happened to a bundle.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Announced(BundleKey),
    Revoked(BundleKey),
    /// Content of it was stored.
    Stored(BundleKey),
    Removed(BundleKey),
}

pub(crate) fn record(change: &Change, event: &Event) -> Result<()> {
    EVENTS.append(change, event)?;
    match event {
        Event::Announced(bundle) => feed::record_bundle(change, EventKind::BundleAnnounced, bundle),
        Event::Revoked(bundle) => feed::record_bundle(change, EventKind::BundleRevoked, bundle),
        Event::Removed(bundle) => feed::record_bundle(change, EventKind::BundleRemoved, bundle),
        // Content may be stored for a project or a task, with nothing installed.
        Event::Stored(_) => Ok(()),
    }
}

/// The number of the latest event.
pub(crate) fn last(view: &impl View) -> Result<u64> {
    Ok(EVENTS.last(view)?)
}

/// Shows `visit` each event after number `seen`.
pub(crate) fn since(view: &impl View, seen: u64, mut visit: impl FnMut(Event)) -> Result<()> {
    Ok(EVENTS.walk(view, seen, Order::Rising, |_, event| {
        visit(event);
        true
    })?)
}

/// Whether content was stored after event number `seen`.
pub(crate) fn stored_since(view: &impl View, seen: u64) -> Result<bool> {
    let mut found = false;
    since(view, seen, |event| found |= matches!(event, Event::Stored(_))).map(|()| found)
}
