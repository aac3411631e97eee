//! Workers: other machines of the owner's that run a node's tasks. That node is their front node.

use jiff::Timestamp;
use protocol::NodeName;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Done, tasks::Task, trust::Invited};

calls! {
    GET "/api/workers" ListWorkers => Vec<Worker>, for Admin;
    POST "/api/workers/invite" InviteWorker => Invited;
    POST "/api/workers/remove" RemoveWorker => Done;
    POST "/api/workers/join" JoinFront => Front;
    POST "/api/workers/leave" LeaveFront => Front;
}

/// A machine that is enrolled to run this node's tasks.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Worker {
    pub name: String,
    pub id: String,
    pub status: WorkerStatus,
    /// Why it takes no tasks, in its own words.
    pub trouble: Option<String>,
    /// How many tasks it runs at once; null unless it is connected.
    pub at_once: Option<usize>,
    /// The tasks that it runs, the oldest first.
    pub tasks: Vec<Task>,
    #[schema(value_type = String, format = DateTime)]
    pub enrolled_at: Timestamp,
    /// When it was last heard from, since this node started.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_seen: Option<Timestamp>,
}

/// What a worker is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkerStatus {
    Idle,
    Working,
    /// It is connected, and takes no tasks.
    NotReady,
    Offline,
}

/// The node that this one works for.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Front {
    /// What it calls itself.
    pub name: String,
    pub id: String,
    /// What it calls this node.
    pub worker: String,
}

/// List the workers, by name.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListWorkers {
    pub limit: Option<usize>,
    /// The `name` of the last worker of the page before.
    pub cursor: Option<String>,
}

/// Make an invite that enrols one worker, within a week. It will see the intents and bundles of the tasks that it runs.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct InviteWorker {
    /// What to call it.
    #[schema(value_type = String)]
    pub name: NodeName,
}

/// Give a worker nothing more, and refuse its reports. Others take over its tasks.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveWorker {
    pub name: String,
}

/// Make this node a worker. It consents to run whatever bundles the front node's tasks name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JoinFront {
    /// What `POST /api/workers/invite` gave there.
    pub invite: String,
}

/// Stop working for the front node, and delete its tasks' folders.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LeaveFront {}
