//! `tasks:` in the config.

use std::{num::NonZeroUsize, time::Duration};

use agent::Budget;
use protocol::Manifest;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TaskSettings {
    pub at_once: NonZeroUsize,
    pub retries: u32,
    max_steps: u32,
    max_tokens: u64,
    timeout_seconds: u32,
}

impl Default for TaskSettings {
    fn default() -> Self {
        Self {
            at_once: NonZeroUsize::new(64).expect("it is not 0"),
            retries: 3,
            max_steps: 30,
            max_tokens: 500_000,
            timeout_seconds: 900,
        }
    }
}

impl TaskSettings {
    /// A manifest may ask for less, and never for more.
    pub(super) fn budget(&self, manifest: &Manifest, time_used: Duration) -> Budget {
        let least = |owners: u32, bundles: Option<u32>| {
            bundles.filter(|it| *it > 0).map_or(owners, |it| it.min(owners))
        };
        Budget {
            steps: least(self.max_steps, manifest.max_steps),
            tokens: self.max_tokens,
            time: Duration::from_secs(least(self.timeout_seconds, manifest.timeout_seconds).into()),
            time_used,
        }
    }
}
