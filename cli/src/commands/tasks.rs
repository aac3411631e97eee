//! Tasks, and how their ends are told.

use api::{
    resolve::Decision,
    tasks::{
        CancelTask, GetTask, GetTranscript, ListTasks, Outcome, RetryTask, RiskLevel, Status, Task,
        Transcript,
    },
};

use super::follow::{follow, sequel};
use crate::{Exit, Output, Result, flags, session::Session, show};

pub(super) const ADD_A_SOURCE: &str =
    "point it at documents that do, with --from FOLDER or `bundlefabric source add FOLDER`";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List tasks, the newest first
    List {
        /// The most tasks to show
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
        /// Only those that no model could answer, and that were not retried or cancelled since
        #[arg(long)]
        dead: bool,
        /// Only those that are pending, in_progress, completed, stopped or failed
        #[arg(long, value_parser = flags::variant::<Status>)]
        status: Option<Status>,
        /// Only those with this outcome, such as answered, held or uncovered
        #[arg(long, value_parser = flags::variant::<Outcome>)]
        outcome: Option<Outcome>,
        /// Only those with this assignee
        #[arg(long, value_name = "NAME")]
        assignee: Option<String>,
        /// Only those of this conversation
        #[arg(long, value_name = "NAME")]
        conversation: Option<String>,
        /// Only those that you made
        #[arg(long)]
        mine: bool,
        /// Only results that passed with gaps: a score from 20 to 69
        #[arg(long)]
        gaps: bool,
        /// Only those whose title has all of these words
        #[arg(long, value_name = "WORDS")]
        text: Option<String>,
    },
    /// Show a task; the start of its id will do
    Show { id: String },
    /// Print all that happened in a task and its conversation, as JSON lines
    Transcript { id: String },
    /// End a task, and kill its commands; or drop a dead letter
    Cancel { id: String },
    /// Go on with a task that was cut off or is a dead letter, or ask an ended one's intent again
    Retry { id: String },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::List {
                limit,
                dead,
                status,
                outcome,
                assignee,
                conversation,
                mine,
                gaps,
                text,
            } => {
                let filters = ListTasks {
                    dead,
                    status,
                    outcome,
                    assignee,
                    conversation,
                    mine,
                    gaps,
                    text,
                    limit: None,
                    cursor: None,
                };
                let page = |limit, last: Option<&Task>| ListTasks {
                    limit,
                    cursor: last.map(|it| it.id.clone()),
                    ..filters.clone()
                };
                let tasks = api.list(limit, page).await?;
                let none = match filters {
                    all if all == ListTasks::default() => {
                        "no tasks yet; `bundlefabric ask` makes one"
                    }
                    ListTasks { dead: true, .. } => "no dead letters",
                    _ => "no task passes these filters",
                };
                out.list(&tasks, show::tasks, none)
            }
            Self::Transcript { id } => {
                transcript(api, GetTranscript { task: Some(id), conversation: None }).await
            }
            Self::Show { id } => {
                out.data(&api.call(GetTask { id, wait: false }).await?, show::task)
            }
            Self::Cancel { id } => out
                .data(&api.call(CancelTask { id }).await?, |task| format!("cancelled {}", task.id)),
            Self::Retry { id } => {
                let followed =
                    follow(api, api.call(RetryTask { id, bundle: None, wait: false }).await?)
                        .await?;
                out.aside(show::offers(followed.task.offer.as_slice()));
                followed.report(out)
            }
        }
    }
}

pub(super) async fn transcript(api: &Session, call: GetTranscript) -> Result {
    let Transcript(lines) = api.call(call).await?;
    api.out.lines(&lines)
}

/// Prints the answer, but for the start of it that is `shown` already; or else why there is none
/// and what to do next.
pub(super) fn report(out: Output, task: &Task, shown: &str) -> Result {
    let resolution = task.resolution.as_ref();
    let chosen = resolution.map(|it| it.chosen.join(" and ")).filter(|it| !it.is_empty());
    if let (Some(resolution), Some(chosen), None) = (resolution, &chosen, &task.offer) {
        let how = match resolution.decision {
            Decision::Fuse => ", fused".into(),
            Decision::Build => {
                format!(", built from {}", resolution.source.as_deref().unwrap_or_default())
            }
            Decision::Fetch if task.outcome != Some(Outcome::Failed) => ", just fetched".into(),
            _ => String::new(),
        };
        let workflow =
            task.workflow.as_ref().map(|name| format!(", workflow {name}")).unwrap_or_default();
        if shown.is_empty() {
            out.dimly(format_args!("using {chosen}{how}{workflow}"));
        }
    }
    resolution.iter().flat_map(|it| &it.notes).for_each(|note| out.note(note));
    out.data(task, |task| match task.outcome {
        Some(Outcome::Held) => show::verdict(&task.gate),
        _ => sequel(task.answer.as_deref().unwrap_or_default(), shown).into(),
    })?;
    if task.outcome == Some(Outcome::Answered)
        && task.gate.risk_level > RiskLevel::Low
        && task.gate.hold.is_none()
    {
        out.note(format_args!(
            "the evidence does not support all of this (score {}); see `bundlefabric task show {}`",
            task.gate.stop_score,
            &task.id[..8]
        ));
    } else if task.outcome == Some(Outcome::Answered) && task.gate.hold.is_none() {
        task.gate.findings.iter().for_each(|finding| out.note(&finding.why));
    }

    match (task.outcome, &task.offer, &task.gate.hold) {
        (Some(Outcome::Answered), ..) if task.answer.as_deref() == Some("") => out.aside("done; it printed nothing"),
        (Some(Outcome::Answered), ..) => {}
        (Some(Outcome::Uncovered), ..) => {
            out.aside(chosen.map_or("nothing covers that".into(), |it| format!("no passage of {it} answers that")));
            out.hint(ADD_A_SOURCE);
        }
        (_, Some(offer), _) => {
            out.error(format_args!("{} covers that, and needs your consent", offer.bundle.reference));
            out.hint(format_args!("run `bundlefabric fetch {}`, then ask again", offer.bundle.reference));
        }
        (Some(Outcome::Held), _, Some(hold)) => out.hint(format_args!(
            "the node's owner decides, with `bundlefabric gate approve {hold} --reason TEXT` or `bundlefabric gate reject {hold} --reason TEXT`"
        )),
        (Some(outcome), ..) if let Some(error) = &task.error => {
            out.error(error);
            if outcome == Outcome::DeadLetter {
                out.hint(format_args!("when the model is back, run `bundlefabric task retry {}`", &task.id[..8]));
            }
        }
        (None, ..) if let Some(held) = &task.waits_for => {
            out.aside(format_args!("it waits for task {}, which is held and earlier in its conversation", &held[..8]));
            out.hint("see `bundlefabric gate list`");
        }
        (None, ..) if let Some(agent) = task.assignee.as_ref().filter(|_| task.outside && task.status == Status::Pending) => {
            out.aside(format_args!("task {} waits for {agent}, who can claim it only while the daemon runs", &task.id[..8]));
        }
        (Some(outcome), ..) => out.aside(format_args!("the task was {}", show::word(&outcome))),
        (None, ..) => out.error("the daemon stopped; the task goes on when it starts again"),
    }
    Ok(Exit::from(task))
}
