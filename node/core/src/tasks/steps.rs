//! A task's journal, as a person follows or reviews it.

use agent::{Entry, Held, Subject};
use api::steps::{Action, GetSteps, Steps};
use sandbox::Exit;

use super::record::Record;
use crate::{Actor, Node, Result};

impl Node {
    /// Reads what a task has done so far, and for a reviewer its evidence.
    pub async fn steps(&self, actor: &Actor, GetSteps { id }: GetSteps) -> Result<Steps> {
        let view = self.ledger.read()?;
        let record = Record::find(&view, &id)?.seen_by(actor)?;
        let mut steps = Steps { by: record.actor.name().into(), ..Steps::default() };
        let mut actions: Vec<(String, Action)> = Vec::new();
        for entry in record.journal(&view)?.0 {
            match entry {
                Entry::Started { step, command, .. } => {
                    actions.push((step, Action { command, ..Action::default() }))
                }
                Entry::Receipt(receipt) => {
                    if record.task.outside {
                        actions.push((receipt.step.clone(), Action::default()));
                    }
                    if let Some((_, action)) = actions.iter_mut().rfind(|it| it.0 == receipt.step) {
                        action.succeeded = Some(matches!(receipt.exit, Some(Exit::Code(0))));
                        if actor.supervises() {
                            action.output = receipt.stdout + &receipt.stderr;
                        }
                    }
                }
                Entry::Found(passages) => steps.evidence.extend(passages),
                Entry::Held(Held { subject: Subject::Result(answer), .. }) => {
                    steps.holds_answer = true;
                    steps.evidence.retain(|it| !answer.citations.contains(it));
                    steps.evidence.splice(..0, answer.citations);
                }
                Entry::Held(_) => steps.holds_answer = false,
                _ => {}
            }
        }
        if actor.supervises() {
            steps.dir = record.request.dir.map(|dir| dir.display().to_string());
            steps.write = record.request.write;
        } else {
            steps.evidence.clear();
        }
        Ok(Steps { actions: actions.into_iter().map(|(_, action)| action).collect(), ..steps })
    }
}
