//! The events that people and programs follow.
//!
//! They are not those of the search index, which has only bundles, keeps them all, and takes each
//! as a sign that it has work to do.

mod bundles;
mod follow;

use api::events::EventKind;
use protocol::Openness;
use serde::{Deserialize, Serialize};
use store::records::{Change, Table, View};
use tokio::sync::{broadcast, watch};

pub(crate) use self::bundles::{ever_open, note_installed, record_bundle};
use crate::Result;

const FEED: Table<u64, Item> = Table::new("feed");

/// How far back a stream can always resume.
const KEPT: u64 = 10_000;
/// Old items go so many at a time, so that most changes pay nothing for it.
const DROPPED: u64 = 250;
/// How many passing items a slow reader may be behind before it misses some.
const PASSING: usize = 64;

/// An event, before it is known who may see it. A bundle is named by its key.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Item {
    kind: EventKind,
    subject: String,
    /// For a bundle: which users saw it before or after.
    open_to: Openness,
}

impl Item {
    fn new(kind: EventKind, subject: &impl ToString) -> Self {
        Self { kind, subject: subject.to_string(), open_to: Openness::Owner }
    }
}

/// Wakes those who follow. It keeps nothing for them: each reads the records at its own pace.
pub(crate) struct Feed {
    /// The last item that no crash can undo. None beyond it is sent, so no id is ever used twice.
    durable: watch::Sender<u64>,
    /// Each with the id of the stored item that it came after.
    passing: broadcast::Sender<(u64, Item)>,
}

impl Feed {
    pub(crate) fn new(view: &impl View) -> Result<Self> {
        let (durable, passing) = (watch::Sender::new(last(view)?), broadcast::Sender::new(PASSING));
        Ok(Self { durable, passing })
    }

    pub(crate) fn committed(&self, last: u64) {
        self.durable.send_if_modified(|told| std::mem::replace(told, last.max(*told)) < last);
    }

    /// Tells those who follow now of something that is not worth a write.
    pub(crate) fn mention(&self, kind: EventKind, subject: &impl ToString) {
        if self.passing.receiver_count() > 0 {
            self.passing.send((*self.durable.borrow(), Item::new(kind, subject))).ok();
        }
    }
}

/// Appends an event, as part of the change that it is about.
pub(crate) fn record(change: &Change, kind: EventKind, subject: &impl ToString) -> Result<()> {
    append(change, &Item::new(kind, subject))
}

fn append(change: &Change, item: &Item) -> Result<()> {
    let id = FEED.append(change, item)?;
    if id > KEPT && id.is_multiple_of(DROPPED) {
        (0..DROPPED).try_for_each(|back| FEED.remove(change, &(id - KEPT - back)))?;
    }
    Ok(())
}

pub(crate) fn last(view: &impl View) -> Result<u64> {
    Ok(FEED.last(view)?)
}
