//! Our entry among an agent's MCP servers.

mod json;
#[cfg(test)]
mod tests;
mod toml;

use std::path::PathBuf;

use crate::{Agent, DiskError, Place, PlaceError, disk};

/// The name of the server, and the command that starts it.
const SERVER: &str = "bundlefabric";

/// Why an agent's config can't be changed. The file is as it was.
#[derive(Debug, thiserror::Error)]
pub enum McpError {
    #[error("{}, line {line}: {cause}; mend the file, then try again", path.display())]
    Invalid { path: PathBuf, line: usize, cause: String },
    #[error("{}: {what} is not a table of settings; mend the file, then try again", path.display())]
    Shape { path: PathBuf, what: String },
    #[error("{} already reaches `{SERVER}` by URL; to replace that entry, remove it", .0.display())]
    Remote(PathBuf),
    #[error(transparent)]
    Place(#[from] PlaceError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

/// What is wrong with the text of a config.
enum Fault {
    Invalid {
        line: usize,
        cause: String,
    },
    Shape(String),
    /// Our entry has a URL. With a command as well, an agent may refuse its whole config.
    Remote,
}

impl Fault {
    fn shape_of(key: &str) -> Self {
        Self::Shape(format!("`{key}`"))
    }

    fn in_file(self, path: PathBuf) -> McpError {
        match self {
            Self::Invalid { line, cause } => McpError::Invalid { path, line, cause },
            Self::Shape(what) => McpError::Shape { path, what },
            Self::Remote => McpError::Remote(path),
        }
    }
}

impl Place {
    /// Has `agent` start `bundlefabric` with `args` as a stdio server, and keeps the rest of its
    /// config. Gives the file, and whether it changed.
    pub fn add_mcp(&self, agent: Agent, args: &[String]) -> Result<(PathBuf, bool), McpError> {
        self.edit_mcp(agent, |text| match agent {
            Agent::Codex => toml::add(text, args),
            _ => json::add(text, agent, args),
        })
    }

    /// Takes our server out of `agent`'s config. Gives the file, and whether it changed.
    pub fn remove_mcp(&self, agent: Agent) -> Result<(PathBuf, bool), McpError> {
        self.edit_mcp(agent, |text| match agent {
            Agent::Codex => toml::remove(text),
            _ => json::remove(text, agent),
        })
    }

    /// `edit` gives the new text, or nothing if the old one will do.
    fn edit_mcp(
        &self,
        agent: Agent,
        edit: impl FnOnce(&str) -> Result<Option<String>, Fault>,
    ) -> Result<(PathBuf, bool), McpError> {
        let path = self.mcp_file(agent)?;
        let old = disk::read(&path)?.unwrap_or_default();
        let new = edit(&old).map_err(|fault| fault.in_file(path.clone()))?;
        if let Some(new) = &new {
            let mode = match self {
                Self::Project(_) => 0o666,
                // Agents keep credentials in these files.
                Self::Global(_) => 0o600,
            };
            disk::replace(&path, new, mode)?;
        }
        Ok((path, new.is_some()))
    }
}
