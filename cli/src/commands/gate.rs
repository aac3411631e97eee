//! Holds and verdicts.

use std::path::PathBuf;

use api::tasks::{Approve, Check, GateStatus, ListHolds, Reject, Review, Task};

use super::tasks;
use crate::paths::{read_text, read_texts};
use crate::{Exit, Result, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List what waits for a person
    List,
    /// Release a hold, once, and wait for its task to end or be held again
    Approve(Ruling),
    /// Refuse a hold, which ends its task
    Reject(Ruling),
    /// Judge a command or an answer; nothing runs
    Check {
        #[arg(
            long,
            value_name = "CMD",
            required_unless_present = "answer",
            conflicts_with = "answer",
            allow_hyphen_values = true
        )]
        command: Option<String>,
        /// A file with the answer; - is standard input
        #[arg(long, value_name = "FILE")]
        answer: Option<PathBuf>,
        /// A file that supports the answer; the first is cited as [1]
        #[arg(long, value_name = "FILE", conflicts_with = "command")]
        evidence: Vec<PathBuf>,
        /// A file with what a command printed; name them in the order in which they ran
        #[arg(long, value_name = "FILE", conflicts_with = "command")]
        receipt: Vec<PathBuf>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Ruling {
    /// The hold's id, or its task's
    hold: String,
    /// Why; it goes into the audit log
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::List => {
                let page = |limit, last: Option<&Task>| ListHolds {
                    limit,
                    cursor: last.map(|it| it.id.clone()),
                };
                out.list(&api.list(usize::MAX, page).await?, show::holds, "nothing is held")
            }
            Self::Approve(ruling) => {
                tasks::report(out, &api.call(Approve { review: ruling.into() }).await?, "")
            }
            Self::Reject(ruling) => {
                let task = api.call(Reject { review: ruling.into() }).await?;
                out.data(&task, |task| {
                    format!("rejected; the task has ended: {}", show::line(&task.title))
                })
            }
            Self::Check { command, answer, evidence, receipt } => {
                let answer = answer.as_deref().map(read_text).transpose()?;
                let (evidence, receipts) = (read_texts(&evidence)?, read_texts(&receipt)?);
                let verdict = api.call(Check { command, answer, evidence, receipts }).await?;
                out.data(&verdict, show::verdict)?;
                Ok(if verdict.status == GateStatus::Open { Exit::Done } else { Exit::Held })
            }
        }
    }
}

impl From<Ruling> for Review {
    fn from(Ruling { hold: id, reason }: Ruling) -> Self {
        // A task's id, and any start of it, has a dash after eight digits.
        if id.len() > 8 && !id.contains('-') {
            Self { task_id: None, hold: Some(id), reason }
        } else {
            Self { task_id: Some(id), hold: None, reason }
        }
    }
}
