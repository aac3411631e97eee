//! How much a task with a model may spend.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// It covers all runs of a task, and all its steps and sub-agents together.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Budget {
    /// Turns of a model.
    pub steps: u32,
    /// Tokens in and out.
    pub tokens: u64,
    pub time: Duration,
    /// How much of that time earlier runs took. Waiting for a person is not counted.
    pub time_used: Duration,
}

impl Budget {
    /// The tokens that are left for one more turn, or what has run out.
    pub(crate) fn allow(&self, steps: u32, tokens: u64) -> Result<u32, String> {
        match self.tokens.saturating_sub(tokens) {
            0 => Err(format!("{} tokens", self.tokens)),
            _ if steps >= self.steps => Err(format!("{} steps", self.steps)),
            left => Ok(left.try_into().unwrap_or(u32::MAX)),
        }
    }
}
