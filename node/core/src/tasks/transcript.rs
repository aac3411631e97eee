//! A conversation, line by line. It is read from the journals, so no crash leaves it short of them.

use agent::Entry;
use api::{
    Kind,
    tasks::{GetTranscript, Task, Transcript},
};
use serde_json::{Value, json};

use super::record::{Lane, Record};
use crate::{Actor, Error, Node, Result};

impl Node {
    /// Reads all that happened in a conversation, or in a task that has none.
    pub async fn transcript(&self, actor: &Actor, call: GetTranscript) -> Result<Transcript> {
        let view = self.ledger.read()?;
        let numbers = match (call.conversation, call.task) {
            (Some(name), None) => Lane::of_conversation(actor, &name).numbers(&view)?,
            (None, Some(id)) => {
                let record = Record::find(&view, &id)?;
                let all =
                    Some(record.lane().numbers(&view)?).filter(|it| it.contains(&record.number));
                all.unwrap_or(vec![record.number])
            }
            _ => return Err(Error::invalid("name either a `conversation` or a `task`")),
        };
        if numbers.is_empty() {
            return Err(Error::new(Kind::NotFound, "you have no conversation of that name"));
        }
        let mut lines = Vec::new();
        for number in numbers {
            let record = Record::load(&view, number)?;
            let Task { id, created_at, updated_at, outcome, answer, error, usage, .. } =
                &record.task;
            let start = json!({"at": created_at, "by": record.actor.name(), "text": record.task.intent(), "release": record.pinned});
            let end = json!({"at": updated_at, "outcome": outcome, "answer": answer, "error": error, "usage": usage});
            let steps = record.journal(&view)?.0.into_iter().map(fields);
            let all = [("intent", start)]
                .into_iter()
                .chain(steps)
                .chain(record.has_ended().then_some(("end", end)));
            lines.extend(all.map(|(kind, mut line)| {
                (line["task"], line["type"]) = (id.as_str().into(), kind.into());
                line
            }));
        }
        Ok(Transcript(lines))
    }
}

fn fields(entry: Entry) -> (&'static str, Value) {
    match entry {
        Entry::Asked { step, text } => ("prompt", json!({"step": step, "text": text})),
        Entry::Found(passages) => ("passages", json!({"passages": passages})),
        Entry::Turn { step, turn } => ("turn", json!({"step": step, "turn": turn})),
        Entry::Started { step, command, assessment, .. } => {
            ("action", json!({"step": step, "action": command, "findings": assessment.findings()}))
        }
        Entry::Called { step, call } => ("call", json!({"step": step, "call": call})),
        Entry::Ungated { step, action } => ("ungated", json!({"step": step, "action": action})),
        Entry::Receipt(receipt) => ("receipt", json!(receipt)),
        Entry::Posted(result) => ("result", json!(result)),
        Entry::Held(held) => {
            ("hold", json!({"held": held.subject.text(), "findings": held.assessment.findings()}))
        }
        Entry::Approved => ("approval", json!({})),
    }
}
