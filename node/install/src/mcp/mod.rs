//! Our entry among an agent's MCP servers.

mod json;
#[cfg(test)]
mod tests;
mod toml;

use std::path::PathBuf;

use crate::{Agent, Place, SettingsError, settings::Fault};

/// The name of the server, and the command that starts it.
pub(crate) const SERVER: &str = "bundlefabric";

impl Place {
    /// Has `agent` start `bundlefabric` with `args` as a stdio server, and keeps the rest of its
    /// config. Gives the file, and whether it changed.
    pub fn add_mcp(&self, agent: Agent, args: &[String]) -> Result<(PathBuf, bool), SettingsError> {
        self.edit_mcp(agent, |text| match agent {
            Agent::Codex => toml::add(text, args),
            _ => json::add(text, agent, args),
        })
    }

    /// Takes our server out of `agent`'s config. Gives the file, and whether it changed.
    pub fn remove_mcp(&self, agent: Agent) -> Result<(PathBuf, bool), SettingsError> {
        self.edit_mcp(agent, |text| match agent {
            Agent::Codex => toml::remove(text),
            _ => json::remove(text, agent),
        })
    }

    fn edit_mcp(
        &self,
        agent: Agent,
        edit: impl FnOnce(&str) -> Result<Option<String>, Fault>,
    ) -> Result<(PathBuf, bool), SettingsError> {
        self.revise(self.mcp_file(agent)?, edit)?.save()
    }
}
