//! Where a task waits for its turn, and where it then runs.

use api::tasks::Priority;
use async_trait::async_trait;

use super::{record::Record, slots::Slot, workers::Claim};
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
    /// The workers' queue if there is one, unless the task has to run here.
    pub(super) fn queue_for(&self, record: &Record) -> Result<&dyn Queue> {
        Ok(match self.tasks.dispatch.get() {
            Some(dispatch) if !self.stays_here(record)? => dispatch,
            _ => &self.tasks.slots,
        })
    }

    fn stays_here(&self, record: &Record) -> Result<bool> {
        let Record { request, task, .. } = record;
        let needs_this_disk =
            request.dir.is_some() || request.project.is_some() || self.home.task(&task.id).exists();
        // All that is left of these is to pass an answer on.
        let is_written =
            task.outside || record.journal(&self.ledger.read()?)?.approved_result().is_some();
        Ok(needs_this_disk || is_written)
    }
}
