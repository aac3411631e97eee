//! The gate as the pre-tool hook of coding agents.

use std::path::PathBuf;

pub use install::{Hook, Reply};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    installs::Place,
    tasks::{Finding, Verdict},
};

calls! {
    POST "/api/gate/hook/holds" RecordHold => Verdict;
    POST "/api/gate/hook/install" InstallHook => Vec<HookSetting>;
    POST "/api/gate/hook/uninstall" UninstallHook => Vec<HookSetting>;
}

/// Write what the hook has held to the audit log. The reply is its verdict, redacted.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordHold {
    /// `claude-code`, `codex`, `cursor` or `gemini-cli`; null if the event did not say.
    #[schema(value_type = Option<String>)]
    pub agent: Option<Hook>,
    /// What the tool was about to do.
    pub action: String,
    pub findings: Vec<Finding>,
}

/// Put the hook into agents' settings.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct InstallHook {
    #[schema(value_type = Object)]
    pub place: Place,
    /// By default, those in use.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub agents: Vec<Hook>,
    /// The words of the hook's command before `gate hook`: the program, and any `--home DIR`.
    pub program: Vec<String>,
}

/// Take the hook out of agents' settings.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UninstallHook {
    #[schema(value_type = Object)]
    pub place: Place,
    /// By default, all.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub agents: Vec<Hook>,
}

/// What happened to one agent's settings.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct HookSetting {
    #[schema(value_type = String)]
    pub agent: Hook,
    #[schema(value_type = String)]
    pub file: PathBuf,
    pub changed: bool,
    /// What the user must still do before the agent runs the hook.
    pub next_step: Option<String>,
}
