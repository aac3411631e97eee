//! DeerFlow as the runtime of a prompt step.
//!
//! It does the thinking, and calls back for each tool, so every action still goes through
//! [`Running::act`](crate::run::Running::act). It keeps nothing that a task needs: after a hold or
//! a restart of either side, a new run is told what the journal has.

mod client;
mod desk;
mod fault;
mod message;
mod prompt;
mod settings;
mod skill;
mod step;
mod thread;
mod watch;

use std::sync::Arc;

use protocol::SkillName;

pub use self::{
    client::Client,
    desk::{Desks, Use},
    fault::Fault,
    settings::{Bundles, Settings},
};

/// What DeerFlow's config calls the node, as an MCP server.
const SERVER: &str = "bundlefabric";
/// The node's one tool, as DeerFlow's model knows it: the server's name, and [`Use::NAME`].
const TOOL: &str = "bundlefabric_use";

/// What one task needs in order to run in DeerFlow.
#[derive(Debug, Clone)]
pub struct Engagement {
    pub client: Arc<Client>,
    pub desks: Desks,
    /// The task's id, by which its threads are found again.
    pub task: String,
    /// What the bundle is called there.
    pub skill: SkillName,
}

/// The journal's name for DeerFlow's turns in `step`. Those of its calls start with it.
pub(crate) fn part_of(step: &str) -> String {
    format!("{step}/deerflow")
}
