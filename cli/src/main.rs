//! The `bundlefabric` program. It parses, calls the API and prints; it decides nothing.

mod commands;
mod exit;
mod flags;
mod login;
#[cfg(target_env = "gnu")]
mod memory;
mod output;
mod paths;
mod session;
mod show;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;

use crate::{commands::Command, exit::Exit, output::Output, session::Target};

/// Share know-how for AI agents with friends: signed, revocable, sandboxed, with no server.
#[derive(Parser)]
#[command(name = "bundlefabric", version, after_help = AFTER_HELP)]
struct Cli {
    /// The node's folder [default: bundlefabric, in the platform's data folder]
    #[arg(
        long,
        global = true,
        env = "BUNDLEFABRIC_HOME",
        value_name = "DIR",
        help_heading = "Everywhere"
    )]
    home: Option<PathBuf>,
    /// Drive another node, with the token in BUNDLEFABRIC_TOKEN; paths are uploaded
    #[arg(
        long,
        global = true,
        env = "BUNDLEFABRIC_NODE",
        value_name = "URL",
        help_heading = "Everywhere"
    )]
    node: Option<String>,
    /// Print the reply as JSON, and nothing else, on stdout
    #[arg(long, global = true, help_heading = "Everywhere")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
A REF is ID or FRIEND/ID, either with @VERSION, or sha256:DIGEST. Your own bundles are me/ID.

To begin:  bundlefabric ask 'how do I restore a backup' --from ~/notes";

type Result<T = Exit> = std::result::Result<T, api::Error>;

fn main() -> ExitCode {
    let Cli { home, node, json, command } = Cli::parse();
    let out = Output { json };
    command.run(Target { home, node }, out).unwrap_or_else(|error| out.failure(&error)).into()
}
