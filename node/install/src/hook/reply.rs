//! What an agent is told.

use serde_json::json;

use super::Hook;

/// What follows the reason where the agent can't ask its user. The model reads it.
const DENIED: &str = "It did not run. Do not try to get the same done in another way. \
    Tell the user what was held and why: if they want it, they can do it themselves.";

/// How the hook's process ends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    /// With success, and this on stdout.
    Said(String),
    /// With exit code 2, and this on stderr. Every agent takes it for a refusal.
    Refused(String),
}

impl Reply {
    /// Leaves the call to the agent's own permissions. An "allow" would skip Claude Code's prompt.
    pub fn pass(hook: Option<Hook>) -> Self {
        Self::Said(match hook {
            // Cursor takes silence for a failure.
            Some(Hook::Cursor) => "{}".into(),
            _ => String::new(),
        })
    }

    /// Has the agent ask its user, or else refuse.
    ///
    /// Only Claude Code can be trusted to ask. On an "ask" Codex and Cursor run the tool, and
    /// Gemini CLI offers its user what its own policy forbids.
    pub fn hold(hook: Option<Hook>, reason: &str) -> Self {
        let denied = format!("{reason}\n{DENIED}");
        let Some(hook) = hook else { return Self::Refused(denied) };
        let decide = |decision: &str, reason: &str| {
            json!({ "hookSpecificOutput": {
                "hookEventName": hook.event_name(),
                "permissionDecision": decision,
                "permissionDecisionReason": reason,
            }})
        };
        let reply = match hook {
            Hook::ClaudeCode => decide("ask", reason),
            Hook::Codex => decide("deny", &denied),
            // Whatever its reference says, Cursor gives its model the `user_message`.
            Hook::Cursor => {
                json!({ "permission": "deny", "user_message": denied, "agent_message": denied })
            }
            Hook::GeminiCli => {
                json!({ "decision": "deny", "reason": denied, "systemMessage": reason })
            }
        };
        Self::Said(reply.to_string())
    }
}
