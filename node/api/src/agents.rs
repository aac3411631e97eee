//! Outside agents: programs that work on tasks by their own means, and whose results pass the gate.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::tasks::Task;

calls! {
    GET "/api/agents" ListAgents => Vec<Agent>, for Agent;
    POST "/api/agents/claim" ClaimTask => Claimed, for Agent { const ENDS_WITH_CALLER: bool = true; };
    POST "/api/tasks/{id}/result" PostResult => Task, for Agent;
}

/// The holder of a token with the scope `agent`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub name: String,
    pub status: AgentStatus,
    /// Those of its tasks that have not ended, the oldest first.
    pub tasks: Vec<Task>,
    /// When it last asked for work or posted a result, since the node started.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_seen: Option<Timestamp>,
}

/// What an agent is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentStatus {
    Idle,
    /// It has claimed a task, and has not posted its result.
    Working,
    /// It works on nothing, and a result of its waits for a person.
    Held,
    /// Its token is revoked. It is listed for as long as it has tasks.
    Revoked,
}

/// List the agents, by name. An agent sees only itself.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListAgents {
    pub limit: Option<usize>,
    /// The `name` of the last agent of the page before.
    pub cursor: Option<String>,
}

/// Take the most urgent of the tasks that wait for this agent.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimTask {
    /// How long to wait for one to come, up to an hour.
    #[serde(default)]
    pub wait_seconds: u32,
}

/// What an agent is to work on.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Claimed {
    /// Null if no task waits for it.
    pub task: Option<Task>,
}

/// Hand in the result of a task. Replies when the gate has passed or held it.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PostResult {
    pub id: String,
    pub answer: String,
    /// Texts that the answer rests on. It cites the first as `[1]`.
    #[serde(default)]
    pub evidence: Vec<String>,
    /// What the agent's commands printed, in the order in which they ran.
    #[serde(default)]
    pub receipts: Vec<String>,
    /// Whether the agent stopped before the work was done.
    #[serde(default)]
    pub cut_short: bool,
}
