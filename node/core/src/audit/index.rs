//! Finds audit entries by what they say, without reading the others.

use api::audit::{AuditEntry, ListAudit};
use jiff::Timestamp;
use store::records::{Change, Order, Posting, Postings, View};

use super::AUDIT;
use crate::{Actor, Node, Result, page_size, tasks, term};

const INDEX: Postings = Postings::new("audit.index");

impl Node {
    /// Lists the audit log, the newest entry first.
    pub async fn list_audit(&self, _: &Actor, call: ListAudit) -> Result<Vec<AuditEntry>> {
        let (view, limit) = (self.ledger.read()?, page_size(call.limit.unwrap_or(100))?);
        let task = call.task.map(|id| tasks::whole_id(&view, &id)).transpose()?;
        let terms = [
            task.map(|it| term("task", &it)),
            call.actor.map(|it| term("actor", &it)),
            call.event.map(|it| term("event", &it)),
            call.decision.map(|it| term("decision", &it)),
            call.level.map(|it| term("level", &it)),
        ];
        let end = call.cursor.unwrap_or(u64::MAX).min(AUDIT.last(&view)? + 1);
        let from = |time, otherwise| match time {
            Some(time) => first_from(&view, time, end),
            None => Ok(otherwise),
        };
        let (terms, among) = (
            Vec::from_iter(terms.into_iter().flatten()),
            from(call.since, 1)?..from(call.until, end)?,
        );
        Ok(AUDIT.each(&view, &INDEX.find(&view, &terms, among, Order::Falling, limit)?)?)
    }
}

/// The first entry that was written at `time` or later, or else `end`.
fn first_from(view: &impl View, time: Timestamp, end: u64) -> Result<u64> {
    let (mut low, mut high) = (1, end);
    while low < high {
        let middle = low.midpoint(high);
        match AUDIT.get(view, &middle)? {
            Some(entry) if entry.created_at < time => low = middle + 1,
            _ => high = middle,
        }
    }
    Ok(low.min(end))
}

pub(super) fn add(change: &Change, entries: &[AuditEntry]) -> Result<()> {
    let postings = entries.iter().flat_map(|entry| {
        let terms = [
            term("actor", &entry.actor),
            term("event", &entry.event),
            term("decision", &entry.decision),
            term("level", &entry.risk_level),
        ];
        let kind = entry.event.split_once('.').map(|(kind, _)| term("event", &kind));
        let task = entry.task_id.as_ref().map(|id| term("task", id));
        let row = entry.id.parse().unwrap_or_default();
        terms.into_iter().chain(kind).chain(task).map(move |term| Posting { term, row, has: true })
    });
    Ok(INDEX.apply(change, postings.collect())?)
}

/// Indexes a log that has no index.
pub(crate) fn index_all(change: &Change) -> Result<()> {
    AUDIT.in_batches(change, |entries| add(change, entries))
}
