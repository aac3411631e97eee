//! Workers: other machines that run this node's tasks, and this node as such a machine.
//!
//! The front node's ledger is the only truth. Redis holds one blank *ticket* for each task that waits.
//! A worker with room takes a ticket, opens a line to the front node over the mesh, and *claims* the
//! most urgent task. The front node sends an [`Order`](wire::Order), and records what the worker
//! reports for as long as it holds that line. So the line is the fence: once a run is cancelled, or its
//! worker lost, nothing is left that could take a report.

mod checkup;
mod claim;
mod dispatch;
mod front;
mod joining;
mod reporter;
mod roster;
mod server;
mod shift;
mod tickets;
mod wire;
mod work;

pub(crate) use self::server::QueueServer;
pub(super) use self::{claim::Claim, dispatch::Dispatch, shift::Shift};
use crate::{Node, Result};

impl Node {
    /// Takes up whichever of the two parts the node has. Call it before any task runs.
    pub(crate) fn start_workers(&self) -> Result<()> {
        if let Some(server) = self.home.config()?.queue {
            self.start_dispatch(server)?;
        }
        self.begin_shift()
    }
}
