//! What a front node and its workers say to each other. A worker opens a line for each purpose.

use std::{collections::BTreeSet, time::Duration};

use agent::{Brief, Ending, Entry, Journal, News, RunError};
use gate::SentPolicy;
use protocol::{NodeName, Permissions, Statement};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{server::Access, tickets::Ticket};

/// What a line is for.
#[derive(Serialize, Deserialize)]
pub(super) enum Greeting {
    /// Spends an invite. The reply is an optional [`Welcome`].
    Enrol { secret: [u8; 16] },
    /// Lasts as long as the worker runs. The reply says whether it is enrolled; then each [`Pulse`]
    /// is answered with [`Terms`].
    Attend,
    /// Lasts one run: an [`Order`], then [`Report`]s. If no task waits, the front node hangs up.
    Claim { ticket: Ticket, has_model: bool },
    /// The content of the release that this task runs.
    Fetch { task: Uuid },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Welcome {
    pub front: NodeName,
    pub worker: NodeName,
}

/// How a worker stands.
#[derive(Serialize, Deserialize)]
pub(super) struct Pulse {
    pub at_once: usize,
    /// Why it takes no tasks.
    pub trouble: Option<String>,
    /// The tasks that it has a folder of.
    pub folders: Vec<Uuid>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Terms {
    /// None while the front node lacks the password itself.
    pub queue: Option<Access>,
    /// The front node has a model, so its users expect more than quoted passages.
    pub needs_model: bool,
    /// Those of the folders that no run will need again.
    pub needless: Vec<Uuid>,
}

/// A [`Run`](agent::Run) as the front node has shaped it, without the means to carry it out.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub task: Uuid,
    pub intent: String,
    pub release: Statement,
    pub workflow: Option<String>,
    pub permissions: Permissions,
    /// Those of its tools that the front node's `tools.deny` names.
    pub denied: BTreeSet<String>,
    pub has_tools: bool,
    pub has_modules: bool,
    pub policy: SentPolicy,
    pub brief: Option<Brief>,
    pub journal: Journal,
}

/// A call of [`Host`](agent::Host), or the end of the run. Each of the first four is answered with
/// its result, as JSON.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Answering(String),
    Search(String),
    Exchanges(usize),
    Record(Vec<Entry>),
    Tell(News),
    Ended(Result<Ending, Failure>),
}

pub(super) type Reply = Result<serde_json::Value, String>;

#[derive(Serialize, Deserialize)]
pub(super) struct Failure {
    pub why: String,
    /// None if waiting will not help.
    pub retry_after: Option<Duration>,
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        Self { why: error.to_string(), retry_after: error.retry_after() }
    }
}
