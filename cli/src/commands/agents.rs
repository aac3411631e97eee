//! Outside agents: the owner's view of them, and their own two calls.

use std::path::PathBuf;

use api::agents::{ClaimTask, ListAgents, PostResult};

use super::tasks;
use crate::{
    Exit, Result,
    paths::{read_text, read_texts},
    session::Session,
    show,
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List the agents, and what each is doing
    List,
    /// As an agent: take the next task, and print its id and then its intent; exit 5 if there is none
    Claim {
        /// How long to wait for one
        #[arg(long, value_name = "SECONDS", default_value_t = 0)]
        wait: u32,
    },
    /// As an agent: hand in the result of a task; exit 4 if the gate holds it
    Result {
        id: String,
        /// A file with the answer; - is standard input
        #[arg(long, value_name = "FILE")]
        answer: PathBuf,
        /// A file that supports the answer; the first is cited as [1]
        #[arg(long, value_name = "FILE")]
        evidence: Vec<PathBuf>,
        /// A file with what a command printed; name them in the order in which they ran
        #[arg(long, value_name = "FILE")]
        receipt: Vec<PathBuf>,
        /// The work is not done
        #[arg(long)]
        cut_short: bool,
    },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::List => out.list(
                &api.call(ListAgents::default()).await?,
                show::agents,
                "no agents; `bundlefabric token create --scope agent --name NAME` makes one",
            ),
            Self::Claim { wait } => {
                let task = api.call(ClaimTask { wait_seconds: wait }).await?.task;
                out.data(&task, |task| {
                    task.as_ref()
                        .map(|it| format!("{}\n{}", it.id, it.intent()))
                        .unwrap_or_default()
                })?;
                Ok(if task.is_some() { Exit::Done } else { Exit::Uncovered })
            }
            Self::Result { id, answer, evidence, receipt, cut_short } => {
                let (evidence, receipts) = (read_texts(&evidence)?, read_texts(&receipt)?);
                let call =
                    PostResult { id, answer: read_text(&answer)?, evidence, receipts, cut_short };
                tasks::report(out, &api.call(call).await?, "")
            }
        }
    }
}
