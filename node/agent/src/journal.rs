//! What a task has done, in order. It is the only state that a run has.

use api::resolve::Passage;
use gate::{Assessment, Evidence, Finding, Reason};
use models::chat::{Call, Turn};
use sandbox::Exit;
use serde::{Deserialize, Serialize};

use crate::Answer;

/// One line of a task's journal. A `step` is one of the workflow's, or a call that a model made in
/// one: `answer/2.1` is the first call of the second turn of the step `answer`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// What a model is asked at the start of a step.
    Asked { step: String, text: String },
    /// A model's reply, redacted.
    Turn { step: String, turn: Turn },
    /// Passages that a model is shown for the first time. They are numbered in this order.
    Found(Vec<Passage>),
    /// A call that DeerFlow has made of one of the node's tools, redacted.
    Called { step: String, call: Call },
    /// DeerFlow has turned to a tool that is not the node's. A receipt follows if it did not run.
    Ungated { step: String, action: String },
    /// An action is about to run. This spends the step's approval, if it had one.
    Started {
        step: String,
        command: String,
        assessment: Assessment,
        /// Whether it may bring in text that strangers wrote.
        #[serde(default)]
        reads_outside: bool,
    },
    /// An action has ended, or was refused.
    Receipt(Receipt),
    /// An outside agent has handed in its result. Its evidence comes before.
    Posted(Posted),
    /// The run ended here, to wait for a person.
    Held(Held),
    /// A person released the hold just before.
    Approved,
}

/// An outside agent's result, redacted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Posted {
    pub answer: String,
    pub cut_short: bool,
}

impl Entry {
    /// The journal of an outside agent's work, as the agent tells it.
    pub fn posted(result: Posted, evidence: Vec<String>, receipts: Vec<String>) -> Vec<Self> {
        let passage = |(text, number): (String, u32)| Passage {
            bundle: String::new(),
            source: format!("evidence {number}"),
            lines: [1, text.lines().count() as u32],
            heading: String::new(),
            text,
            score: 0.0,
        };
        let receipt = |(stdout, number): (String, u32)| {
            let (step, exit) = (number.to_string(), Some(Exit::Code(0)));
            Self::Receipt(Receipt {
                step,
                tool: String::new(),
                exit,
                stdout,
                stderr: String::new(),
                truncated: false,
            })
        };
        let found = Self::Found(evidence.into_iter().zip(1..).map(passage).collect());
        [found]
            .into_iter()
            .chain(receipts.into_iter().zip(1..).map(receipt))
            .chain([Self::Posted(result)])
            .collect()
    }
}

/// What an action did, redacted. Receipts and passages are the evidence for an answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    pub step: String,
    #[serde(default)]
    pub tool: String,
    /// None if the tool refused or failed, and then `stderr` says why.
    pub exit: Option<Exit>,
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
}

impl Receipt {
    /// Of a call that was never made.
    pub(crate) fn refusal(step: String, stderr: String) -> Self {
        let (tool, stdout) = Default::default();
        Self { step, tool, exit: None, stdout, stderr, truncated: false }
    }

    /// How it went wrong, if it did.
    pub(crate) fn fault(&self) -> Option<String> {
        match self.exit {
            Some(Exit::Code(0)) => None,
            Some(Exit::Code(code)) => Some(format!("exited with {code}")),
            Some(exit) => Some(exit.to_string()),
            None => Some("failed".into()),
        }
    }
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
    /// The action or the answer.
    pub fn text(&self) -> &str {
        match self {
            Self::Action { command, .. } => command,
            Self::Result(answer) => &answer.text,
        }
    }
}

/// The entries of one task, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Journal(pub Vec<Entry>);

/// Where a step stands when the journal is replayed.
#[derive(Debug, Clone)]
pub(crate) enum Progress {
    Fresh,
    /// A person released it, and it has not started since.
    Approved,
    /// It started and has no receipt, so nobody knows how much of it happened.
    CutOff,
    Done(Receipt),
}

impl Journal {
    pub(crate) fn progress(&self, id: &str) -> Progress {
        let latest = self.0.iter().enumerate().rev().find_map(|(at, entry)| match entry {
            Entry::Receipt(receipt) if receipt.step == id => Some(Progress::Done(receipt.clone())),
            Entry::Started { step, .. } if step == id => Some(Progress::CutOff),
            Entry::Held(Held { subject: Subject::Action { step, .. }, .. }) if step == id => {
                self.is_approved(at).then_some(Progress::Approved)
            }
            _ => None,
        });
        latest.unwrap_or(Progress::Fresh)
    }

    /// The held answer, once a person has released it.
    pub fn approved_result(&self) -> Option<(&Answer, &Assessment)> {
        match &self.0[..] {
            [
                ..,
                Entry::Held(Held { subject: Subject::Result(answer), assessment }),
                Entry::Approved,
            ] => Some((answer, assessment)),
            _ => None,
        }
    }

    /// Whether a model or an outside agent has written the answer, and no person has released it.
    pub fn has_unreviewed_text(&self) -> bool {
        self.approved_result().is_none()
            && (self.turns().next().is_some() || self.posted().is_some())
    }

    pub(crate) fn posted(&self) -> Option<&Posted> {
        self.0.iter().find_map(|entry| match entry {
            Entry::Posted(result) => Some(result),
            _ => None,
        })
    }

    /// What an answer may rest on.
    pub fn evidence(&self) -> Evidence<'_> {
        let receipts = self
            .receipts()
            .filter(|it| it.exit.is_some() && crate::tools::gives_evidence(&it.tool));
        Evidence {
            passages: self.passages().map(|passage| passage.text.as_str()).collect(),
            receipts: receipts.flat_map(|it| [it.stderr.as_str(), it.stdout.as_str()]).collect(),
            cut_short: false,
        }
    }

    /// The actions that succeeded, as the gate was shown them. Searches are left out.
    pub fn successes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|entry| {
            let Entry::Started { step, command, .. } = entry else { return None };
            let receipt = self.receipts().find(|it| it.step == *step && it.fault().is_none())?;
            crate::tools::gives_evidence(&receipt.tool).then_some(command.as_str())
        })
    }

    pub(crate) fn receipts(&self) -> impl DoubleEndedIterator<Item = &Receipt> {
        self.0.iter().filter_map(|entry| match entry {
            Entry::Receipt(receipt) => Some(receipt),
            _ => None,
        })
    }

    /// All that a model was shown, the first being `[1]`.
    pub(crate) fn passages(&self) -> impl Iterator<Item = &Passage> {
        self.0.iter().flat_map(|entry| match entry {
            Entry::Found(passages) => &passages[..],
            _ => &[],
        })
    }

    /// Each with its step.
    pub(crate) fn turns(&self) -> impl Iterator<Item = (&str, &Turn)> {
        self.0.iter().filter_map(|entry| match entry {
            Entry::Turn { step, turn } => Some((step.as_str(), turn)),
            _ => None,
        })
    }

    pub(crate) fn tokens(&self) -> u64 {
        self.turns().map(|(_, it)| it.usage.input + it.usage.output).sum()
    }

    /// The calls that DeerFlow has made in that part of the task, each with its step.
    pub(crate) fn calls(&self, part: &str) -> impl Iterator<Item = (&str, &Call)> {
        self.0.iter().filter_map(move |entry| match entry {
            Entry::Called { step, call } if step.rsplit_once('/')?.0 == part => {
                Some((&**step, call))
            }
            _ => None,
        })
    }

    /// What may have run without passing the gate, each with its step.
    pub(crate) fn ungated(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut open = Vec::new();
        for entry in &self.0 {
            match entry {
                Entry::Ungated { step, action } => open.push((&**step, &**action)),
                // A model may give one id to several calls, and a refusal is of the last.
                Entry::Receipt(Receipt { step, .. }) => {
                    if let Some(at) = open.iter().rposition(|it| it.0 == step) {
                        open.remove(at);
                    }
                }
                _ => {}
            }
        }
        open.into_iter()
    }

    pub(crate) fn has_noted(&self, id: &str, what: &str) -> bool {
        self.0
            .iter()
            .any(|it| matches!(it, Entry::Ungated { step, action } if step == id && action == what))
    }

    /// What the gate has to say of [`Self::ungated`].
    pub(crate) fn objections(&self) -> impl Iterator<Item = Finding> {
        self.ungated().map(|(_, action)| Finding {
            reason: Reason::UngatedTool,
            text: action.into(),
            why: "DeerFlow used this tool, and it did not pass the gate".into(),
        })
    }

    pub(crate) fn asked(&self, id: &str) -> Option<&str> {
        self.0.iter().find_map(|entry| match entry {
            Entry::Asked { step, text } if step == id => Some(text.as_str()),
            _ => None,
        })
    }

    /// Nobody knows what a tool has read that did not pass the gate.
    pub(crate) fn has_read_outside(&self) -> bool {
        self.0.iter().any(|entry| matches!(entry, Entry::Started { reads_outside: true, .. }))
            || self.ungated().next().is_some()
    }

    fn is_approved(&self, hold: usize) -> bool {
        matches!(self.0.get(hold + 1), Some(Entry::Approved))
    }
}
