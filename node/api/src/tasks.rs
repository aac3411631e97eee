//! Tasks, and the gate that they run under.

use std::{collections::BTreeSet, fmt, path::PathBuf};

use gate::Assessment;
pub use gate::{Finding, Reason, RiskLevel};
use http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    bundles::Offer,
    resolve::{Passage, Resolution},
};

calls! {
    POST "/api/tasks" CreateTask => Task, for Demo {
        const STATUS: StatusCode = StatusCode::CREATED;
        const QUERY: &[&str] = &["wait"];
    };
    GET "/api/tasks" ListTasks => Vec<Task>, for Demo;
    GET "/api/tasks/{id}" GetTask => Task, for Demo { const ENDS_WITH_CALLER: bool = true; };
    GET "/api/tasks/{id}/progress" WatchTask => Progress, for Demo {
        const ENDS_WITH_CALLER: bool = true;
    };
    GET "/api/transcript" GetTranscript => Transcript, for Admin;
    PUT "/api/tasks/{id}" UpdateTask => Task, for Admin;
    POST "/api/tasks/{id}/cancel" CancelTask => Task, for Demo;
    POST "/api/tasks/{id}/retry" RetryTask => Task, for Demo { const QUERY: &[&str] = &["wait"]; };
    POST "/api/gate/check" Check => Verdict, for User;
    GET "/api/enforcement/blocked" ListHolds => Vec<Task>, for Admin;
    POST "/api/enforcement/approve" Approve => Task, for Admin;
    POST "/api/enforcement/reject" Reject => Task, for Admin;
}

/// An intent, and what became of it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub description: Option<String>,
    pub priority: Priority,
    pub assignee: Option<String>,
    /// Whether the assignee is an outside agent, which works on it in the node's place.
    #[serde(default)]
    pub outside: bool,
    pub conversation: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
    pub stop_score: u8,
    pub status: Status,
    /// Why it is not running; null while it is pending or in progress.
    pub outcome: Option<Outcome>,
    pub resolution: Option<Resolution>,
    /// The workflow that it runs, unless that is the default: search, then answer.
    pub workflow: Option<String>,
    pub answer: Option<String>,
    pub citations: Vec<Passage>,
    pub gate: Verdict,
    /// What the owner would have to consent to.
    pub offer: Option<Offer>,
    /// Why it failed or was stopped; or while it waits to be tried again, why it must.
    pub error: Option<String>,
    /// What its models have taken.
    #[serde(default)]
    pub usage: Usage,
    /// How often in a row it was tried again because no model could answer.
    #[serde(default)]
    pub retries: u32,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub retry_at: Option<Timestamp>,
    /// The held task of its conversation that it can't start before.
    pub waits_for: Option<String>,
    /// Why it has not started, while it waits for a worker.
    pub waits_because: Option<String>,
    /// The worker that it was last given to.
    pub worker: Option<String>,
}

/// What the models of a task have taken, with those of its sub-agents.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Turns of a model.
    pub steps: u32,
    /// With the cached ones.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// In US dollars; null if no price is known.
    pub cost: Option<f64>,
    pub models: BTreeSet<String>,
}

impl Task {
    /// The description, else the title.
    pub fn intent(&self) -> &str {
        self.description.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or(&self.title)
    }
}

/// Which task starts first when not all can run at once. Within a conversation it changes nothing.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Low,
    #[default]
    Medium,
    High,
}

/// Where a task stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TaskStatus)]
pub enum Status {
    Pending,
    InProgress,
    Completed,
    Stopped,
    Failed,
}

/// Why a task is not running.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Answered,
    /// No bundle, or no passage of the one named, covers the intent.
    Uncovered,
    NeedsConsent,
    /// Its workflow works on a folder, and none was given.
    NeedsFolder,
    /// It waits for a person to approve or reject.
    Held,
    Rejected,
    Cancelled,
    /// It has used up its steps, tokens or time.
    OutOfBudget,
    /// Its model kept making the same calls.
    Looping,
    Failed,
    /// No model could answer, however often it was tried.
    DeadLetter,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Outcome {
    /// Every one.
    pub const ALL: [Self; 11] = [
        Self::Answered,
        Self::Uncovered,
        Self::NeedsConsent,
        Self::NeedsFolder,
        Self::Held,
        Self::Rejected,
        Self::Cancelled,
        Self::OutOfBudget,
        Self::Looping,
        Self::Failed,
        Self::DeadLetter,
    ];

    /// The status of a task with this outcome.
    pub fn status(self) -> Status {
        match self {
            Self::Answered => Status::Completed,
            Self::Failed | Self::NeedsFolder | Self::DeadLetter => Status::Failed,
            _ => Status::Stopped,
        }
    }
}

/// What the gate made of an action or a result.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub status: GateStatus,
    pub stop_score: u8,
    pub risk_level: RiskLevel,
    pub reasons: Vec<Reason>,
    pub findings: Vec<Finding>,
    /// The id of the hold.
    pub hold: Option<String>,
    /// The exact command or answer that the hold names.
    pub held: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub blocked_at: Option<Timestamp>,
    pub approved_by: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub approved_at: Option<Timestamp>,
}

impl Verdict {
    /// The verdict on `assessment`, with no hold.
    pub fn new(status: GateStatus, assessment: &Assessment) -> Self {
        Self {
            status,
            stop_score: assessment.score(),
            risk_level: assessment.risk_level(),
            reasons: assessment.reasons(),
            findings: assessment.findings().to_vec(),
            hold: None,
            held: None,
            blocked_at: None,
            approved_by: None,
            approved_at: None,
        }
    }
}

/// Whether the gate lets something through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum GateStatus {
    Open,
    AwaitingApproval,
    Blocked,
}

/// Resolve an intent, then run the bundle.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateTask {
    /// At most 200 characters. It is the intent, unless there is a description.
    pub title: String,
    pub description: Option<String>,
    pub priority: Option<Priority>,
    /// The outside agent that the task waits for. Any other name is a label, and the node runs it.
    pub assignee: Option<String>,
    /// The `ref` of the bundle to run, in place of resolving.
    pub bundle: Option<String>,
    pub workflow: Option<String>,
    /// Your tasks with the same conversation run strictly in order, and a model is told the earlier ones.
    pub conversation: Option<String>,
    /// Folders, files and sites to try first, and build from if they cover the intent.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub from: Vec<PathBuf>,
    /// A folder with a `bundlefabric.lock`: only its bundles count, at their locked digests.
    #[schema(value_type = Option<String>)]
    pub project: Option<PathBuf>,
    /// A folder that commands may read.
    #[schema(value_type = Option<String>)]
    pub dir: Option<PathBuf>,
    /// Whether commands may also write to `dir`.
    #[serde(default)]
    pub write: bool,
    /// Consent to a fetch from a direct friend. It never answers the gate.
    #[serde(default)]
    pub yes: bool,
    /// Reply when the task ends or is held.
    #[serde(default)]
    pub wait: bool,
}

impl CreateTask {
    /// The most characters of a title.
    pub const TITLE: usize = 200;

    /// A task for an intent of any length.
    pub fn asking(intent: &str) -> Self {
        let title: String = intent.trim().chars().take(Self::TITLE).collect();
        let description = (title != intent.trim()).then(|| intent.into());
        Self { title, description, ..Self::default() }
    }
}

/// List the tasks that you may see and that pass every filter given, the newest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ListTasks {
    /// Only the dead letters that were not yet retried or cancelled.
    #[serde(default)]
    pub dead: bool,
    pub status: Option<Status>,
    pub outcome: Option<Outcome>,
    pub assignee: Option<String>,
    pub conversation: Option<String>,
    /// Only your own, though you may see more.
    #[serde(default)]
    pub mine: bool,
    /// Only the results that passed with gaps: a score from 20 to 69.
    #[serde(default)]
    pub gaps: bool,
    /// Words that the title has, all of them, in any case and order.
    pub text: Option<String>,
    /// By default 100.
    #[schema(maximum = 1000)]
    pub limit: Option<usize>,
    /// The `id` of the last task of the page before.
    pub cursor: Option<String>,
}

/// Read one task. The start of its id will do.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetTask {
    pub id: String,
    /// Reply when the task ends or is held.
    #[serde(default)]
    pub wait: bool,
}

/// Wait for news of a task, or until it ends or is held.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WatchTask {
    pub id: String,
    /// The `number` of the last reply.
    #[serde(default)]
    pub after: u64,
}

/// What can be shown of a task that runs. All of it has passed the gate.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub number: u64,
    /// The whole paragraphs of the model's present turn. If that is its last, the answer starts so.
    pub text: String,
    /// The action that started last.
    pub doing: Option<String>,
    /// What has gone wrong without ending it.
    pub troubles: Vec<String>,
    /// Set once it has ended, is held, or waits for one that is.
    pub task: Option<Task>,
}

/// Read all that happened in a conversation: one of yours by its name, or that of a task.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct GetTranscript {
    pub conversation: Option<String>,
    pub task: Option<String>,
}

/// The lines of a transcript, in order. Each has `task` and `type`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(value_type = Vec<Object>)]
pub struct Transcript(pub Vec<serde_json::Value>);

/// Change a task's labels or its priority, or give it to another agent. Its intent and its status can't be set.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateTask {
    pub id: String,
    pub title: Option<String>,
    pub priority: Option<Priority>,
    pub assignee: Option<String>,
}

/// End a task that has not ended, and kill its commands; or drop a dead letter.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelTask {
    pub id: String,
}

/// Go on with a task that was cut off or is a dead letter, or ask an ended one's intent again as a new task.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RetryTask {
    pub id: String,
    /// For a task that has ended, the bundle to ask this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    /// Reply when the task ends or is held.
    #[serde(default)]
    pub wait: bool,
}

/// Judge a command, or an answer against its evidence. Nothing runs.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub command: Option<String>,
    pub answer: Option<String>,
    #[serde(default)]
    pub evidence: Vec<String>,
    /// What commands printed, in the order in which they ran.
    #[serde(default)]
    pub receipts: Vec<String>,
}

/// List the tasks that wait for a person, the oldest first.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListHolds {
    /// By default 1,000.
    #[schema(maximum = 1000)]
    pub limit: Option<usize>,
    /// The `id` of the last task of the page before.
    pub cursor: Option<String>,
}

/// A person's word on a hold. Name the task, the hold, or both.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub task_id: Option<String>,
    /// Required from a task's second hold on.
    pub hold: Option<String>,
    pub reason: String,
}

/// Release one hold, once. Replies when the task ends or is held again.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Approve {
    #[serde(flatten)]
    pub review: Review,
}

/// Refuse a hold, which ends its task.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Reject {
    #[serde(flatten)]
    pub review: Review,
}
