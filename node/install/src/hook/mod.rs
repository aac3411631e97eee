//! The hook that an agent runs before each tool: what it is sent, what it replies, and its entry in
//! the agent's settings. Nothing here decides anything.

mod entry;
mod event;
mod reply;
#[cfg(test)]
mod tests;
mod tools;

use std::{fmt, str::FromStr};

pub use self::{
    event::{Event, EventError, ToolCall},
    reply::Reply,
    tools::Action,
};
use crate::Agent;

/// The pre-tool hook of one agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hook {
    ClaudeCode,
    Codex,
    Cursor,
    GeminiCli,
}

/// Text that names no agent with a [`Hook`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "the gate has no hook for {0:?}: use one of {all}",
    all = Hook::ALL.map(|hook| Agent::from(hook).name()).join(", ")
)]
pub struct NoHook(String);

impl Hook {
    /// Every hook, in order.
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::Codex, Self::Cursor, Self::GeminiCli];

    /// The hook of `agent`, if it has one.
    pub fn of(agent: Agent) -> Option<Self> {
        Self::ALL.into_iter().find(|hook| Agent::from(*hook) == agent)
    }

    /// What the agent calls the moment before a tool runs.
    fn event_name(self) -> &'static str {
        match self {
            Self::ClaudeCode | Self::Codex => "PreToolUse",
            Self::Cursor => "preToolUse",
            Self::GeminiCli => "BeforeTool",
        }
    }
}

impl From<Hook> for Agent {
    fn from(hook: Hook) -> Self {
        match hook {
            Hook::ClaudeCode => Self::ClaudeCode,
            Hook::Codex => Self::Codex,
            Hook::Cursor => Self::Cursor,
            Hook::GeminiCli => Self::GeminiCli,
        }
    }
}

impl FromStr for Hook {
    type Err = NoHook;

    fn from_str(text: &str) -> Result<Self, NoHook> {
        text.parse().ok().and_then(Self::of).ok_or_else(|| NoHook(text.into()))
    }
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Agent::from(*self).fmt(f)
    }
}

protocol::serde_as_text!(Hook);
