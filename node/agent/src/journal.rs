//! What a task has done, in order. It is the only state that a run has.

use gate::Assessment;
use sandbox::Exit;
use serde::{Deserialize, Serialize};

use crate::Answer;

/// One line of a task's journal.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// A command is about to run. This spends the step's approval, if it had one.
    Started { step: String, command: String, assessment: Assessment },
    /// A command has ended.
    Receipt(Receipt),
    /// The run ended here, to wait for a person.
    Held(Held),
    /// A person released the hold just before.
    Approved,
}

/// What a command did, redacted. Receipts and passages are the evidence for an answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    pub step: String,
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
}

/// One exact action or result that waits for a person, and why.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Held {
    pub subject: Subject,
    pub assessment: Assessment,
}

/// What a hold names.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Action { step: String, command: String },
    Result(Answer),
}

impl Subject {
    /// The command or the answer.
    pub fn text(&self) -> &str {
        match self {
            Self::Action { command, .. } => command,
            Self::Result(answer) => &answer.text,
        }
    }
}

/// The entries of one task, oldest first.
#[derive(Debug, Clone, Default)]
pub struct Journal(pub Vec<Entry>);

/// Where a step stands when the journal is replayed.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Progress<'a> {
    Fresh,
    /// A person released it, and it has not started since.
    Approved,
    /// It started and has no receipt, so nobody knows how much of it happened.
    CutOff,
    Done(&'a Receipt),
}

impl Journal {
    pub(crate) fn progress(&self, id: &str) -> Progress<'_> {
        let latest = self.0.iter().enumerate().rev().find_map(|(at, entry)| match entry {
            Entry::Receipt(receipt) if receipt.step == id => Some(Progress::Done(receipt)),
            Entry::Started { step, .. } if step == id => Some(Progress::CutOff),
            Entry::Held(Held { subject: Subject::Action { step, .. }, .. }) if step == id => {
                self.is_approved(at).then_some(Progress::Approved)
            }
            _ => None,
        });
        latest.unwrap_or(Progress::Fresh)
    }

    /// The held answer, once a person has released it.
    pub(crate) fn approved_result(&self) -> Option<(&Answer, &Assessment)> {
        match &self.0[..] {
            [
                ..,
                Entry::Held(Held { subject: Subject::Result(answer), assessment }),
                Entry::Approved,
            ] => Some((answer, assessment)),
            _ => None,
        }
    }

    pub(crate) fn receipts(&self) -> impl Iterator<Item = &Receipt> {
        self.0.iter().filter_map(|entry| match entry {
            Entry::Receipt(receipt) => Some(receipt),
            _ => None,
        })
    }

    fn is_approved(&self, hold: usize) -> bool {
        matches!(self.0.get(hold + 1), Some(Entry::Approved))
    }
}
