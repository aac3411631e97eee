//! The commands, by subject.
//!
//! Each subject's list is deferred, so that a process builds only the arguments of the one that it runs.
//! A doc comment on a struct of arguments would then replace its command's description.

mod agents;
mod at_login;
mod audit;
mod bundles;
mod channels;
mod chat;
mod config;
mod contents;
mod daemon;
mod demo;
mod doctor;
mod evaluate;
mod factory;
mod follow;
mod gate;
mod hook;
mod installs;
mod intents;
mod key;
mod mcp;
mod memory;
mod modules;
mod secrets;
mod setup;
mod tasks;
mod testnet;
mod tokens;
mod trust;
mod ui;
mod users;
mod workers;

use std::time::Duration;

use api::{Call, Kind};
use clap::{CommandFactory, Subcommand};
use tokio::runtime::{Builder, Runtime};

use crate::{
    Cli, Exit, Output, Result,
    session::{Session, Target},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Api(ApiCommand),
    /// Review what the gate holds, have it judge something, or set it before a coding agent
    #[command(subcommand)]
    Gate(Gate),
    #[command(flatten)]
    Installs(installs::Command),
    /// Serve the Model Context Protocol on stdin and stdout, for a coding agent
    Mcp,
    /// Open the dashboard in a browser, signed in
    Ui(ui::Ui),
    #[command(flatten)]
    Daemon(daemon::Command),
    /// Set up a model and try it, or read or change one key of config.yaml
    #[command(args_conflicts_with_subcommands = true)]
    Config {
        #[command(subcommand)]
        command: Option<config::Command>,
        #[command(flatten)]
        setup: setup::Setup,
    },
    /// Keep API keys in the node's vault
    #[command(subcommand)]
    Secret(secrets::Command),
    /// Manage who may sign in, and the bundles that they see
    #[command(subcommand)]
    User(users::Command),
    /// Run another node's tasks on this machine, or enrol machines that run this node's
    Worker(workers::Worker),
    /// Move the node to another device
    #[command(subcommand)]
    Key(key::Command),
    /// Real nodes on loopback: a demo, a playground and benchmarks
    #[command(subcommand)]
    Testnet(testnet::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Gate {
    #[command(flatten)]
    Api(gate::Command),
    /// Judge a coding agent's next tool call, given on stdin, or set the agent up to send them
    Hook(hook::Command),
}

/// The commands that only call the API.
#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum ApiCommand {
    #[command(flatten)]
    Intents(intents::Command),
    /// Ask one thing after another, in one conversation
    Chat(chat::Chat),
    #[command(flatten)]
    Factory(factory::Command),
    #[command(flatten)]
    Bundles(bundles::Command),
    #[command(flatten)]
    Contents(contents::Command),
    #[command(flatten)]
    Evaluate(evaluate::Command),
    /// Make, list and end friendships
    #[command(subcommand)]
    Trust(trust::Command),
    /// Check this node, its models and tools and the way to each friend, and say what to do about any fault
    Doctor,
    /// List, read, cancel and retry tasks
    #[command(subcommand)]
    Task(tasks::Command),
    /// Supervise outside agents, or work as one
    #[command(subcommand)]
    Agent(agents::Command),
    /// List and forget what has worked in earlier tasks
    #[command(subcommand)]
    Memory(memory::Command),
    /// List and read the knowledge modules that a model may load
    #[command(subcommand)]
    Module(modules::Command),
    /// Make and revoke tokens for colleagues, CI and outside agents
    #[command(subcommand)]
    Token(tokens::Command),
    /// See how chats, brokers, trackers and webhooks stand, and pair who may ask there
    #[command(subcommand)]
    Channel(channels::Command),
    /// Invite strangers to try this node, and see what they use
    #[command(subcommand)]
    Demo(demo::Command),
    /// Read and check the audit log
    #[command(subcommand)]
    Audit(audit::Command),
}

impl Command {
    pub(crate) fn run(self, target: Target, out: Output) -> Result {
        match self {
            // An agent waits for this before every tool, so it starts no runtime.
            Self::Gate(Gate::Hook(hook)) if hook.is_event() => hook.answer(target, out),
            command => runtime()?.block_on(command.run_async(&target, out)),
        }
    }

    async fn run_async(self, target: &Target, out: Output) -> Result {
        match self {
            Self::Api(command) => target.with(out, async |api| command.run(api).await).await,
            Self::Gate(Gate::Api(command)) => {
                target.with(out, async |api| command.run(api).await).await
            }
            Self::Gate(Gate::Hook(hook)) => hook.set_up(target, out).await,
            Self::Installs(command) => command.run(target, out).await,
            Self::Mcp => mcp::run(target).await,
            Self::Ui(command) => command.run(target, out).await,
            Self::Daemon(command) => command.run(target, out).await,
            Self::Config { command: Some(command), .. } => command.run(target, out).await,
            Self::Config { setup, .. } => setup.run(target, out).await,
            Self::Secret(command) => command.run(target, out).await,
            Self::User(command) => command.run(target, out).await,
            Self::Worker(command) => command.run(target, out).await,
            Self::Key(command) => command.run(target, out).await,
            Self::Testnet(command) => command.run(target.home.as_deref(), out).await,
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
            Self::Factory(
                command @ (factory::Command::Build { .. } | factory::Command::Refresh { .. }),
            ) => {
                let exit = command.run(api).await?;
                intents::embed_built(api).await;
                Ok(exit)
            }
            Self::Factory(command) => command.run(api).await,
            Self::Bundles(command) => command.run(api).await,
            Self::Contents(command) => command.run(api).await,
            Self::Evaluate(command) => command.run(api).await,
            Self::Module(command) => command.run(api).await,
            Self::Token(command) => command.run(api).await,
            Self::Channel(command) => command.run(api).await,
            Self::Demo(command) => command.run(api).await,
            Self::Trust(command) => command.run(api).await,
            Self::Doctor => doctor::run(api).await,
            Self::Agent(command) => command.run(api).await,
            Self::Chat(chat) => chat.run(api).await,
            Self::Memory(command) => command.run(api).await,
            Self::Task(command) => command.run(api).await,
            Self::Audit(command) => command.run(api).await,
        }
    }
}

fn runtime() -> Result<Runtime> {
    // Threads that are kept for blocking work keep their memory too.
    let runtime =
        Builder::new_multi_thread().enable_all().thread_keep_alive(Duration::from_secs(1)).build();
    runtime.map_err(|cause| Kind::Internal.error(cause))
}

/// Makes a call. If it needs consent and a person gives it, makes it again with that.
async fn with_consent<C: Call>(api: &Session, call: impl Fn(Vec<String>) -> C) -> Result<C::Reply> {
    let mut error = match api.call(call(Vec::new())).await {
        Err(error) if !error.details.offers.is_empty() => error,
        reply => return reply,
    };
    match api.out.consent(&error.details.offers) {
        Some(true) => {
            return api
                .call(call(error.details.offers.into_iter().map(|offer| offer.consent).collect()))
                .await;
        }
        Some(false) if error.kind() == Kind::NeedsConsent => {
            (error.message, error.details.hint) = (DECLINED.into(), None)
        }
        _ => {}
    }
    Err(error)
}

const DECLINED: &str = "you did not consent, so nothing was fetched";
