//! What an agent sends before it runs a tool.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use protocol::{LimitExceeded, Limits};
use serde::Deserialize;
use serde_json::Value;

use super::{Action, Hook, tools};

/// One event. The agents agree on the names of these fields.
#[derive(Debug, Deserialize)]
#[serde(expecting = "an object")]
pub struct Event {
    hook_event_name: Option<String>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    cwd: Option<PathBuf>,
    /// Cursor's, which may leave `cwd` empty.
    workspace_roots: Option<Vec<PathBuf>>,
    /// Codex's, and all that tells its events from Claude Code's.
    turn_id: Option<Value>,
}

/// What a tool is about to do.
#[derive(Debug, PartialEq, Eq)]
pub struct ToolCall {
    /// The folder that the agent works in.
    pub workspace: PathBuf,
    /// The folder that the actions start in.
    pub cwd: PathBuf,
    /// At least one.
    pub actions: Vec<Action>,
}

/// Why an event does not say what a tool will do. None quotes the tool's input.
#[derive(Debug, thiserror::Error)]
pub enum EventError {
    #[error("can't read the event: {0}")]
    Unread(#[from] io::Error),
    #[error(transparent)]
    TooLarge(#[from] LimitExceeded),
    #[error("the event is not a hook's JSON, from line {}, column {}", .0.line(), .0.column())]
    Malformed(#[from] serde_json::Error),
    #[error("the event is not `{0}`, the only one that `gate hook` may be set up for")]
    OtherEvent(&'static str),
    #[error("the event has no usable `{0}`")]
    Lacks(&'static str),
    #[error("the patch names no file")]
    EmptyPatch,
    #[error("the gate reads Bash, not PowerShell")]
    PowerShell,
}

impl Event {
    /// Reads `input` to its end.
    pub fn read(mut input: impl Read) -> Result<Self, EventError> {
        let mut bytes = Vec::new();
        input.by_ref().take(Limits::HOOK_EVENT.max() + 1).read_to_end(&mut bytes)?;
        // An agent that can't send all of its event takes the hook for broken, and runs the tool.
        io::copy(&mut input, &mut io::sink())?;
        Limits::HOOK_EVENT.check(bytes.len())?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    /// Whose event it is. Its own marks outrank `named`, since Cursor also runs Claude Code's hooks.
    pub fn sender(&self, named: Option<Hook>) -> Option<Hook> {
        let fits = |hook: &Hook| self.hook_event_name.as_deref() == Some(hook.event_name());
        let marked = self.turn_id.as_ref().map(|_| Hook::Codex);
        named.into_iter().chain(marked).chain(Hook::ALL).find(fits).or(named)
    }

    /// What the tool will do; nothing if it is not one that we know.
    pub fn call(&self, sender: Option<Hook>) -> Result<Option<ToolCall>, EventError> {
        let expected = sender.unwrap_or(Hook::ClaudeCode).event_name();
        if self.hook_event_name.as_deref() != Some(expected) {
            return Err(EventError::OtherEvent(expected));
        }
        let tool = self.tool_name.as_deref().ok_or(EventError::Lacks("tool_name"))?;
        let input = tools::Input(&self.tool_input);
        let actions = input.actions(tool)?;
        if actions.is_empty() {
            return Ok(None);
        }
        let here = self.cwd.as_deref().filter(|cwd| cwd.is_absolute());
        let workspace = self.root_of(input.file().map(Path::new).or(here)).or(here);
        let workspace = workspace.ok_or(EventError::Lacks("cwd"))?;
        let cwd = here.unwrap_or(workspace).join(input.folder().unwrap_or_default());
        Ok(Some(ToolCall { workspace: workspace.into(), cwd, actions }))
    }

    /// Of the folders that Cursor has open, the one that `path` is in, else the first.
    fn root_of(&self, path: Option<&Path>) -> Option<&Path> {
        let mut roots = self.workspace_roots.iter().flatten().map(PathBuf::as_path);
        let around = roots.clone().find(|root| path.is_some_and(|path| path.starts_with(root)));
        around.or_else(|| roots.next())
    }
}
