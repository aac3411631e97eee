//! Where each agent reads skills, MCP servers and hooks, in a project and for a user.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{Agent, DiskError, Hook, disk};

/// The folder that all agents but Claude Code read.
const SHARED_SKILLS: &str = ".agents/skills";

const CLAUDE_CONFIG_DIR: &str = "CLAUDE_CONFIG_DIR";
const CODEX_HOME: &str = "CODEX_HOME";
const COPILOT_HOME: &str = "COPILOT_HOME";
const GEMINI_CLI_HOME: &str = "GEMINI_CLI_HOME";
const XDG_CONFIG_HOME: &str = "XDG_CONFIG_HOME";

/// Whom skills are installed for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    /// Everyone who works in this folder.
    Project(PathBuf),
    /// One user, in every project.
    Global(User),
}

/// A home folder, and the environment variables that move an agent's files out of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub home: PathBuf,
    pub variables: BTreeMap<String, String>,
}

/// Why an agent's folder or file can't be used.
#[derive(Debug, thiserror::Error)]
pub enum PlaceError {
    #[error(
        "{} leads to {}, which is outside the project's own files; remove the link",
        path.display(), target.display()
    )]
    Escapes { path: PathBuf, target: PathBuf },
    #[error(transparent)]
    Disk(#[from] DiskError),
}

impl User {
    /// The user who runs this process, if they have a home.
    pub fn current() -> Option<Self> {
        let variables =
            [CLAUDE_CONFIG_DIR, CODEX_HOME, COPILOT_HOME, GEMINI_CLI_HOME, XDG_CONFIG_HOME]
                .into_iter()
                .filter_map(|name| {
                    // Another process, in another folder, may be the one to use it.
                    let path = std::path::absolute(env::var_os(name)?).ok()?;
                    Some((name.into(), path.to_str()?.into()))
                });
        Some(Self { home: env::home_dir()?, variables: variables.collect() })
    }

    /// The folder that `variable` names, or else `usual` in the home.
    fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        let moved = self.variables.get(variable).filter(|value| !value.is_empty());
        self.home.join(moved.map_or(usual, String::as_str))
    }

    fn settings(&self, agent: Agent) -> PathBuf {
        match agent {
            Agent::ClaudeCode => self.folder(CLAUDE_CONFIG_DIR, ".claude"),
            Agent::Codex => self.folder(CODEX_HOME, ".codex"),
            Agent::Cursor => self.home.join(".cursor"),
            Agent::GeminiCli => self.folder(GEMINI_CLI_HOME, "").join(".gemini"),
            Agent::GithubCopilot => self.folder(COPILOT_HOME, ".copilot"),
            Agent::OpenCode => self.folder(XDG_CONFIG_HOME, ".config").join("opencode"),
        }
    }
}

impl Place {
    /// The git repository that `folder` is in. One that holds the user's whole home is no project.
    pub fn repository_of(folder: &Path) -> Option<&Path> {
        let home = env::home_dir();
        let mut below_home = folder.ancestors().take_while(|it| Some(*it) != home.as_deref());
        below_home.find(|it| it.join(".git").exists())
    }

    /// The agents that show signs of use here. If none does, two whose folders reach all six.
    pub fn agents(&self) -> BTreeSet<Agent> {
        let used: BTreeSet<_> = Agent::ALL.into_iter().filter(|agent| self.uses(*agent)).collect();
        if used.is_empty() { [Agent::ClaudeCode, Agent::Codex].into() } else { used }
    }

    /// The real folders in which `agents` look for skills, each once. They need not exist.
    pub fn skill_folders(&self, agents: &BTreeSet<Agent>) -> Result<Vec<PathBuf>, PlaceError> {
        let folders = agents.iter().map(|agent| self.resolve(self.skills(*agent)));
        Ok(folders.collect::<Result<BTreeSet<_>, _>>()?.into_iter().collect())
    }

    /// The real file in which `agent` looks for MCP servers. It need not exist.
    pub(crate) fn mcp_file(&self, agent: Agent) -> Result<PathBuf, PlaceError> {
        self.resolve(match self {
            Self::Project(root) => match agent {
                Agent::ClaudeCode | Agent::GithubCopilot => root.join(".mcp.json"),
                Agent::Codex => root.join(".codex/config.toml"),
                Agent::Cursor => root.join(".cursor/mcp.json"),
                Agent::GeminiCli => root.join(".gemini/settings.json"),
                Agent::OpenCode => opencode_config(root),
            },
            Self::Global(user) => match agent {
                Agent::ClaudeCode => user.folder(CLAUDE_CONFIG_DIR, "").join(".claude.json"),
                Agent::Codex => user.settings(agent).join("config.toml"),
                Agent::Cursor => user.settings(agent).join("mcp.json"),
                Agent::GeminiCli => user.settings(agent).join("settings.json"),
                Agent::GithubCopilot => user.settings(agent).join("mcp-config.json"),
                Agent::OpenCode => opencode_config(&user.settings(agent)),
            },
        })
    }

    /// The real file in which an agent looks for hooks. It need not exist.
    pub(crate) fn hook_file(&self, hook: Hook) -> Result<PathBuf, PlaceError> {
        self.resolve(match self {
            Self::Project(root) => root.join(match hook {
                // The hook names a path on this machine, so it goes where a team does not share it.
                Hook::ClaudeCode => ".claude/settings.local.json",
                Hook::Codex => ".codex/hooks.json",
                Hook::Cursor => ".cursor/hooks.json",
                Hook::GeminiCli => ".gemini/settings.json",
            }),
            Self::Global(user) => user.settings(hook.into()).join(match hook {
                Hook::ClaudeCode | Hook::GeminiCli => "settings.json",
                Hook::Codex | Hook::Cursor => "hooks.json",
            }),
        })
    }

    fn skills(&self, agent: Agent) -> PathBuf {
        match (self, agent) {
            (Self::Project(root), Agent::ClaudeCode) => root.join(".claude/skills"),
            (Self::Project(root), _) => root.join(SHARED_SKILLS),
            (Self::Global(user), Agent::ClaudeCode) => user.settings(agent).join("skills"),
            (Self::Global(user), Agent::GeminiCli) => {
                user.folder(GEMINI_CLI_HOME, "").join(SHARED_SKILLS)
            }
            // Once its own folder is moved, Copilot no longer reads the shared one.
            (Self::Global(user), Agent::GithubCopilot) => {
                user.folder(COPILOT_HOME, ".agents").join("skills")
            }
            (Self::Global(user), _) => user.home.join(SHARED_SKILLS),
        }
    }

    fn uses(&self, agent: Agent) -> bool {
        match self {
            Self::Project(root) => signs(agent).iter().any(|sign| root.join(sign).exists()),
            Self::Global(user) => user.settings(agent).exists(),
        }
    }

    /// Follows links. A user's own may lead anywhere, but a project's came with a clone.
    fn resolve(&self, path: PathBuf) -> Result<PathBuf, PlaceError> {
        let target = disk::resolve(&path)?;
        let Self::Project(root) = self else { return Ok(target) };
        match target.strip_prefix(disk::resolve(root)?) {
            Ok(inside) if !inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) => {
                Ok(target)
            }
            _ => Err(PlaceError::Escapes { path, target }),
        }
    }
}

/// What a project has when people use `agent` in it.
fn signs(agent: Agent) -> &'static [&'static str] {
    match agent {
        Agent::ClaudeCode => &[".claude", "CLAUDE.md"],
        Agent::Codex => &[".codex", ".agents", "AGENTS.md"],
        Agent::Cursor => &[".cursor", ".cursorrules"],
        Agent::GeminiCli => &[".gemini", "GEMINI.md"],
        Agent::GithubCopilot => {
            &[".github/copilot-instructions.md", ".github/instructions", ".github/skills"]
        }
        Agent::OpenCode => &[".opencode", "opencode.json", "opencode.jsonc"],
    }
}

fn opencode_config(folder: &Path) -> PathBuf {
    let commented = folder.join("opencode.jsonc");
    if commented.exists() { commented } else { folder.join("opencode.json") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::Scratch;

    fn folders(place: &Place) -> Result<Vec<PathBuf>, PlaceError> {
        place.skill_folders(&Agent::ALL.into())
    }

    #[test]
    fn the_default_agents_reach_every_agent_and_nothing_is_created() {
        let scratch = Scratch::new();
        for place in [scratch.project(), scratch.global(&[])] {
            assert_eq!(place.skill_folders(&place.agents()).unwrap(), folders(&place).unwrap());
        }
        assert!(!scratch.at("project/.claude").exists() && !scratch.at("home").exists());
    }

    #[test]
    fn agents_are_known_by_their_files() {
        let scratch = Scratch::new();
        for path in ["project/GEMINI.md", "project/.github/workflows/ci.yml", "moved/config.toml"] {
            scratch.put(path, "");
        }
        assert_eq!(scratch.project().agents(), [Agent::GeminiCli].into());
        assert_eq!(scratch.global(&[("CODEX_HOME", "moved")]).agents(), [Agent::Codex].into());
    }

    #[test]
    fn variables_move_the_folders_of_their_own_agents() {
        let scratch = Scratch::new();
        let place = scratch.global(&[
            (CLAUDE_CONFIG_DIR, "claude"),
            (CODEX_HOME, "codex"),
            (COPILOT_HOME, "copilot"),
            (GEMINI_CLI_HOME, "gemini"),
            (XDG_CONFIG_HOME, "config"),
        ]);
        for (agent, skills, mcp) in [
            (Agent::ClaudeCode, "claude/skills", "claude/.claude.json"),
            (Agent::Codex, "home/.agents/skills", "codex/config.toml"),
            (Agent::Cursor, "home/.agents/skills", "home/.cursor/mcp.json"),
            (Agent::GeminiCli, "gemini/.agents/skills", "gemini/.gemini/settings.json"),
            (Agent::GithubCopilot, "copilot/skills", "copilot/mcp-config.json"),
            (Agent::OpenCode, "home/.agents/skills", "config/opencode/opencode.json"),
        ] {
            assert_eq!(place.skill_folders(&[agent].into()).unwrap(), [scratch.at(skills)]);
            assert_eq!(place.mcp_file(agent).unwrap(), scratch.at(mcp));
        }
    }

    #[test]
    fn linked_folders_count_once_even_before_they_exist() {
        let scratch = Scratch::new();
        scratch.link("project/.claude/skills", "../.agents/skills/");
        assert_eq!(folders(&scratch.project()).unwrap(), [scratch.at("project/.agents/skills")]);
    }

    #[test]
    fn a_link_out_of_a_project_is_refused() {
        for target in ["..", "../missing", "../project-b", ".git/hooks", "next/"] {
            let scratch = Scratch::new();
            scratch.link("project/.claude", target);
            scratch.link("project/next", "../missing");
            let refused = folders(&scratch.project());
            assert!(matches!(refused, Err(PlaceError::Escapes { .. })), "{target}: {refused:?}");
        }
    }

    #[test]
    fn a_link_to_itself_is_an_error() {
        for target in [".claude", "missing/../.claude"] {
            let scratch = Scratch::new();
            scratch.link("project/.claude", target);
            assert!(matches!(folders(&scratch.project()), Err(PlaceError::Disk(_))));
        }
    }

    #[test]
    fn a_users_own_link_is_followed() {
        let scratch = Scratch::new();
        scratch.link("home/.claude", "../dotfiles");
        assert!(folders(&scratch.global(&[])).unwrap().contains(&scratch.at("dotfiles/skills")));
    }
}
