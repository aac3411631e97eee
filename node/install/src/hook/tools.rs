//! The agents' own tools, as what they do. No name means two things, so one table serves all.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use protocol::Limits;
use serde_json::Value;

use super::EventError;

/// One thing that a tool does. A path may be relative, and may be a pattern.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Run(String),
    Read(PathBuf),
    /// Makes a file, or replaces all of one.
    Write(PathBuf),
    Edit(PathBuf),
    Fetch(String),
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(command) => f.write_str(command),
            Self::Read(path) => write!(f, "read {}", path.display()),
            Self::Write(path) => write!(f, "write {}", path.display()),
            Self::Edit(path) => write!(f, "edit {}", path.display()),
            Self::Fetch(url) => write!(f, "fetch {url}"),
        }
    }
}

/// The arguments of a tool.
#[derive(Clone, Copy)]
pub(super) struct Input<'a>(pub &'a Value);

const COMMAND: &[&str] = &["command"];
const FILE: &[&str] = &["file_path", "path", "notebook_path"];

impl<'a> Input<'a> {
    pub(super) fn actions(self, tool: &str) -> Result<Vec<Action>, EventError> {
        Ok(match tool {
            "Bash" | "Shell" | "run_shell_command" => shell(self.needed(COMMAND)?)?,
            // It may watch a socket instead.
            "Monitor" => self.text(COMMAND).map(shell).transpose()?.unwrap_or_default(),
            "PowerShell" => return Err(EventError::PowerShell),
            "Read" | "read_file" | "view_image" => vec![Action::Read(self.needed(FILE)?.into())],
            "Grep" | "grep_search" | "search_file_content" => self.search(),
            "read_many_files" => {
                let patterns = self.0["include"].as_array().ok_or(EventError::Lacks("include"))?;
                let patterns = patterns.iter().filter_map(Value::as_str);
                patterns.map(|pattern| Action::Read(pattern.into())).collect()
            }
            "Write" | "write_file" => vec![Action::Write(self.needed(FILE)?.into())],
            "Edit" | "MultiEdit" | "NotebookEdit" | "replace" => {
                vec![Action::Edit(self.needed(FILE)?.into())]
            }
            "Delete" => vec![delete(self.needed(FILE)?)],
            "apply_patch" => match patch(self.needed(COMMAND)?) {
                none if none.is_empty() => return Err(EventError::EmptyPatch),
                files => files,
            },
            "WebFetch" | "Fetch" => vec![Action::Fetch(self.needed(&["url"])?.into())],
            "web_fetch" => {
                let texts = ["url", "prompt"].into_iter().filter_map(|key| self.0[key].as_str());
                let urls = texts.flat_map(str::split_whitespace).filter(|it| it.contains("://"));
                urls.map(|url| Action::Fetch(url.into())).collect()
            }
            _ => Vec::new(),
        })
    }

    /// The folder to run or search in, if the tool was given one.
    pub(super) fn folder(self) -> Option<&'a str> {
        self.text(&["working_directory", "cwd", "dir_path"])
    }

    /// The file or folder that a tool is about, if it was given one.
    pub(super) fn file(self) -> Option<&'a str> {
        self.text(FILE)
    }

    /// A search shows lines of the files under its path that match its pattern of names.
    fn search(self) -> Vec<Action> {
        let path = Path::new(self.file().unwrap_or("."));
        let names = self.text(&["glob", "include_pattern"]).filter(|it| !it.starts_with('!'));
        let paths = [path.into()].into_iter().chain(names.map(|names| path.join(names)));
        paths.map(Action::Read).collect()
    }

    /// The text under the first of `keys` that has any.
    fn text(self, keys: &[&str]) -> Option<&'a str> {
        keys.iter().filter_map(|key| self.0[key].as_str()).find(|text| !text.is_empty())
    }

    fn needed(self, keys: &[&'static str]) -> Result<&'a str, EventError> {
        self.text(keys).ok_or(EventError::Lacks(keys[0]))
    }
}

fn shell(command: &str) -> Result<Vec<Action>, EventError> {
    Limits::INTENT.check(command.len())?;
    let mut actions = vec![Action::Run(command.into())];
    // Codex also takes a patch as a heredoc.
    if command.contains("apply_patch") || command.contains("applypatch") {
        actions.extend(patch(command));
    }
    Ok(actions)
}

fn delete(path: &str) -> Action {
    Action::Run(shell_words::join(["rm", "--", path]))
}

/// The files that a patch in Codex's format changes. Codex allows space around a header.
fn patch(text: &str) -> Vec<Action> {
    let header = |line: &str| match line.trim().strip_prefix("*** ")?.split_once(": ")? {
        ("Add File" | "Move to", path) => Some(Action::Write(path.into())),
        ("Update File", path) => Some(Action::Edit(path.into())),
        ("Delete File", path) => Some(delete(path)),
        _ => None,
    };
    text.lines().filter_map(header).collect()
}
