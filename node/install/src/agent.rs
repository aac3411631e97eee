//! The coding agents that skills are installed for.

use std::{fmt, str::FromStr};

/// A coding agent that reads Agent Skills.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Cursor,
    GeminiCli,
    GithubCopilot,
    OpenCode,
}

/// Text that names no [`Agent`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a known agent: use one of {all}", all = Agent::ALL.map(Agent::name).join(", "))]
pub struct UnknownAgent(String);

impl Agent {
    /// Every agent, in order.
    pub const ALL: [Self; 6] = [
        Self::ClaudeCode,
        Self::Codex,
        Self::Cursor,
        Self::GeminiCli,
        Self::GithubCopilot,
        Self::OpenCode,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::GeminiCli => "gemini-cli",
            Self::GithubCopilot => "github-copilot",
            Self::OpenCode => "opencode",
        }
    }
}

impl FromStr for Agent {
    type Err = UnknownAgent;

    fn from_str(text: &str) -> Result<Self, UnknownAgent> {
        match text.to_ascii_lowercase().as_str() {
            "claude" => Ok(Self::ClaudeCode),
            "gemini" => Ok(Self::GeminiCli),
            "copilot" => Ok(Self::GithubCopilot),
            name => Self::ALL
                .into_iter()
                .find(|agent| agent.name() == name)
                .ok_or_else(|| UnknownAgent(text.into())),
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

protocol::serde_as_text!(Agent);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_is_known_by_its_name_and_its_short_name() {
        for agent in Agent::ALL {
            assert_eq!(agent.to_string().parse(), Ok(agent));
        }
        assert_eq!("Claude".parse(), Ok(Agent::ClaudeCode));
    }

    #[test]
    fn an_unknown_name_is_answered_with_the_known_ones() {
        let error = "vim".parse::<Agent>().unwrap_err().to_string();
        assert!(Agent::ALL.iter().all(|agent| error.contains(agent.name())), "{error}");
    }
}
