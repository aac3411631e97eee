//! The commands, by subject.

mod audit;
mod bundles;
mod daemon;
mod gate;
mod intents;
mod tasks;
mod testnet;
mod trust;

use std::path::{Path, PathBuf};

use clap::{CommandFactory, Subcommand};
use node::Home;

use crate::{Cli, Exit, Output, Result, session::Session};

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Api(ApiCommand),
    #[command(flatten)]
    Daemon(daemon::Command),
    /// Real nodes on loopback: a demo, a playground and benchmarks
    #[command(subcommand)]
    Testnet(testnet::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The commands that only call the API.
#[derive(Subcommand)]
pub(crate) enum ApiCommand {
    #[command(flatten)]
    Intents(intents::Command),
    #[command(flatten)]
    Bundles(bundles::Command),
    /// Make, list and end friendships
    #[command(subcommand)]
    Trust(trust::Command),
    /// Review what the gate holds, or have it judge something
    #[command(subcommand)]
    Gate(gate::Command),
    /// List, read, cancel and retry tasks
    #[command(subcommand)]
    Task(tasks::Command),
    /// Read and check the audit log
    #[command(subcommand)]
    Audit(audit::Command),
}

impl Command {
    pub(crate) async fn run(self, home: Option<&Path>, out: Output) -> Result {
        match self {
            Self::Api(command) => {
                Session::with(&Home::at(home)?, out, async |api| command.run(api).await).await
            }
            Self::Daemon(command) => command.run(&Home::at(home)?, out).await,
            Self::Testnet(command) => command.run(home, out).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "bundlefabric", &mut script);
                out.text(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
            }
        }
    }
}

impl ApiCommand {
    async fn run(self, api: &Session) -> Result {
        match self {
            Self::Intents(command) => command.run(api).await,
            Self::Bundles(command) => command.run(api).await,
            Self::Trust(command) => command.run(api).await,
            Self::Gate(command) => command.run(api).await,
            Self::Task(command) => command.run(api).await,
            Self::Audit(command) => command.run(api).await,
        }
    }
}

/// Parses a path for the node, whose working folder is not ours.
fn absolute(path: &str) -> std::io::Result<PathBuf> {
    std::path::absolute(path)
}

/// Reads a text file that the user names; `-` is standard input.
fn read_text(path: &Path) -> Result<String> {
    use std::io::Read;
    let limit = protocol::Limits::DOCUMENT;
    let read = || -> std::io::Result<Vec<u8>> {
        let source: Box<dyn Read> = if path == "-" {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let mut bytes = Vec::new();
        source.take(limit.max() + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let invalid = |cause: &dyn std::fmt::Display| {
        api::Kind::Invalid.error(format!("can't read {}: {cause}", path.display()))
    };
    let bytes = read().map_err(|cause| invalid(&cause))?;
    limit.check(bytes.len()).map_err(|cause| invalid(&cause))?;
    reader::decode(&bytes).map(Into::into).ok_or_else(|| invalid(&"it is not UTF-8 text"))
}
