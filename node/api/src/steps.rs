//! What a task has done so far, and what its answer can rest on.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::resolve::Passage;

calls! {
    GET "/api/tasks/{id}/steps" GetSteps => Steps, for Demo;
}

/// Read the steps of one task.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetSteps {
    pub id: String,
}

/// The work of one task.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Steps {
    /// Who asked.
    pub by: String,
    /// The folder that its commands know as `$DIR`. For reviewers only.
    pub dir: Option<String>,
    /// Whether they may write to it.
    pub write: bool,
    /// In the order in which they started.
    pub actions: Vec<Action>,
    /// The passages that it read; those that a held answer cites come first. For reviewers only.
    pub evidence: Vec<Passage>,
    /// Whether its last hold is on an answer, and not on an action.
    pub holds_answer: bool,
}

/// One call of a tool.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Action {
    /// As the gate was shown it. It is empty for what an outside agent says that it ran.
    pub command: String,
    /// Null until it has a receipt.
    pub succeeded: Option<bool>,
    /// What it printed. For reviewers only, since that has not passed the gate.
    pub output: String,
}
