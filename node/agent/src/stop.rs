//! Why a run ends before it has an answer.

use std::{io, time::Duration};

use models::chat::ChatError;

use crate::{Held, HostError};

/// Why a run failed.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(
        "step `{step}` uses the tool `{tool}`, which the bundle's tools/tools.yaml does not declare"
    )]
    Undeclared { step: String, tool: String },
    #[error("step `{step}` can't use the tool `{tool}`: {why}")]
    Unusable { step: String, tool: String, why: String },
    #[error("step `{step}` {how}{}{stderr}", if stderr.is_empty() { "" } else { ":\n" })]
    StepFailed { step: String, how: String, stderr: String },
    #[error("the task's scratch folder can't be written: {0}")]
    Scratch(io::Error),
    #[error(transparent)]
    Model(#[from] ChatError),
    #[error(transparent)]
    Host(#[from] HostError),
    /// It ran on another machine, which failed or was lost.
    #[error("worker {worker}: {why}")]
    OnWorker { worker: String, why: String, retry_after: Option<Duration> },
}

impl RunError {
    /// The soonest that another run may succeed. `None` if waiting will not help.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Model(fault) => fault.retry_after(),
            Self::OnWorker { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

/// What ends a step early.
#[derive(Debug)]
pub(crate) enum Stop {
    /// A step beside it has stopped.
    Elsewhere,
    Held(Held),
    /// The part of the budget that has run out.
    Spent(String),
    Looping(String),
    Failed(RunError),
}

impl Stop {
    /// The one that the run ends with. No person should be asked to approve a task that is lost.
    pub(crate) fn or(self, later: Self) -> Self {
        let weight = |stop: &Self| match stop {
            Self::Elsewhere => 0,
            Self::Held(_) => 1,
            _ => 2,
        };
        if weight(&later) > weight(&self) { later } else { self }
    }
}

impl<E: Into<RunError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
