//! What goes into the sandbox, and what comes out.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// One command, and all that it may see.
#[derive(Clone, Debug)]
pub struct Job {
    /// Run by bash if the system has it, else by `/bin/sh`.
    pub command: String,
    /// Folders to read and execute, such as the bundle.
    pub read_only: Vec<PathBuf>,
    /// A folder to read and write. The command starts in it.
    pub scratch: PathBuf,
    /// The folder that the user gave, if any.
    pub dir: Option<Folder>,
    /// The whole environment, but for `PATH` and `LANG`, which have defaults.
    pub env: BTreeMap<String, String>,
    /// How long the command may take before it is killed.
    pub timeout: Duration,
}

/// A folder of the user's that a command may read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder {
    /// Where it is.
    pub path: PathBuf,
    /// Whether the command may change it too.
    pub writable: bool,
}

/// What a command did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// How it ended.
    pub exit: Exit,
    /// Its output, with U+FFFD for bytes that are not UTF-8.
    pub stdout: String,
    /// Its error output, likewise.
    pub stderr: String,
    /// Whether the middle of a stream was left out, so that both fit in `Limits::TOOL_OUTPUT`.
    pub truncated: bool,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    /// It exited with this status.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
    /// It was still running at its timeout.
    TimedOut,
}
