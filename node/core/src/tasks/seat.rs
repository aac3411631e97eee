//! Where a task waits for its turn, and where it then runs.

use api::tasks::{Priority, Status};
use async_trait::async_trait;
use store::records::{Change, View};

use super::{
    record::Record,
    slots::Slot,
    workers::{Claim, Dispatch},
};
use crate::{Node, Result, home::Config};

/// Lets tasks run as there is room: the most urgent first, and of those the oldest.
#[async_trait]
pub(super) trait Queue: Sync {
    /// Waits for the task's turn. Dropping the wait gives up its place.
    async fn seat(&self, node: &Node, record: &Record) -> Result<Seat>;

    /// Moves a task that waits.
    fn reorder(&self, task: u64, from: Priority, to: Priority);
}

/// The right to one run. Dropping it makes room for the next.
pub(super) enum Seat {
    Here { _slot: Option<Slot> },
    Worker(Claim),
}

impl Seat {
    /// The name of the worker, unless the run is in this process.
    pub(super) fn worker(&self) -> Option<&str> {
        match self {
            Self::Here { .. } => None,
            Self::Worker(claim) => Some(claim.name()),
        }
    }

    /// Whether there is a model where the run is, given this node's `config`.
    pub(super) fn has_model(&self, config: &Config) -> bool {
        match self {
            Self::Here { .. } => !config.models.is_empty(),
            Self::Worker(claim) => claim.has_model,
        }
    }
}

impl Node {
    pub(super) fn queue_for(&self, record: &Record) -> Result<&dyn Queue> {
        Ok(match self.workers_for(&self.ledger.read()?, record)? {
            Some(dispatch) => dispatch,
            None => &self.tasks.slots,
        })
    }

    /// Marks a task whose release is pinned as running on `seat`, and says so. One that was here only
    /// to be planned, or whose place has changed while it waited, stays pending and goes to the other queue.
    pub(super) fn take_seat(
        &self,
        change: &Change,
        record: &mut Record,
        seat: &Seat,
    ) -> Result<bool> {
        if seat.worker().is_some() != self.workers_for(change, record)?.is_some() {
            return Ok(false);
        }
        if let Some(worker) = seat.worker() {
            record.task.worker = Some(worker.into());
            let note = record.note(record.actor.name(), "task.handed", format!("to {worker}"));
            self.ledger.audit(change, note)?;
        }
        record.task.status = Status::InProgress;
        Ok(true)
    }

    /// The workers' queue if there is one, unless the task's next step has to be taken here. Planning
    /// is such a step, so no worker waits for a build, and nobody for a worker to hear that nothing covers it.
    fn workers_for(&self, view: &impl View, record: &Record) -> Result<Option<&Dispatch>> {
        let Record { request, task, pinned, .. } = record;
        let (Some(dispatch), Some(release)) = (self.tasks.dispatch.get(), pinned) else {
            return Ok(None);
        };
        let needs_this_disk =
            request.dir.is_some() || request.project.is_some() || self.home.task(&task.id).exists();
        let is_answered = record.holds > 0 && record.journal(view)?.approved_result().is_some();
        let is_deerflows =
            self.deerflow_for(&record.actor, release, &self.home.config()?)?.is_some();
        Ok((!needs_this_disk && !is_answered && !is_deerflows).then_some(dispatch))
    }
}
