//! Exit codes.

use std::process::ExitCode;

use api::tasks::{Outcome, Task};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Failed = 1,
    /// As clap exits. From a hook, it also stops the agent's tool.
    WrongUsage = 2,
    NeedsConsent = 3,
    Held = 4,
    Uncovered = 5,
}

impl From<&Task> for Exit {
    fn from(task: &Task) -> Self {
        match task.outcome {
            Some(Outcome::Answered) => Self::Done,
            Some(Outcome::NeedsConsent) => Self::NeedsConsent,
            Some(Outcome::Held | Outcome::Rejected) => Self::Held,
            Some(Outcome::Uncovered) => Self::Uncovered,
            None if task.waits_for.is_some() => Self::Held,
            _ => Self::Failed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
