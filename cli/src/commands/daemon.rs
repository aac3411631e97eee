//! Setting the node up, and running its daemon.

use std::{
    net::SocketAddr,
    process::{self, Stdio},
    sync::Arc,
    time::Duration,
};

use api::{
    Kind,
    status::{GetStatus, Stop},
};
use node::{Claim, Home, Log, Node, Setup};
use protocol::NodeName;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt::writer::MakeWriterExt, prelude::*};

use super::at_login;
use crate::{
    Exit, Output, Result,
    session::{Owner, Session, Target, owner},
    show,
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Make the node's key and config, or change its name and addresses
    Init {
        /// What the node calls itself
        #[arg(long)]
        name: Option<NodeName>,
        /// Where friends reach it; port 0 picks a free one and keeps it [default: 0.0.0.0:7421]
        #[arg(long, value_name = "IP:PORT")]
        listen: Option<SocketAddr>,
        /// Where its HTTP API listens [default: 127.0.0.1:7420]
        #[arg(long, value_name = "IP:PORT")]
        api: Option<SocketAddr>,
    },
    /// Start the daemon, which talks to friends, in the background
    Start {
        /// Also at every login, and again if it fails, by a systemd user unit or a launchd agent
        #[arg(long)]
        at_login: bool,
    },
    /// Stop the daemon
    Stop {
        /// Also undo `start --at-login`
        #[arg(long)]
        at_login: bool,
    },
    /// Say who this node is and whether its daemon runs
    Status,
    /// Show the daemon's log
    Logs {
        /// Go on showing it as it grows
        #[arg(short, long)]
        follow: bool,
        /// Show the access log: a line of JSON for each request
        #[arg(long)]
        access: bool,
    },
    /// Run the daemon in the foreground
    Serve {
        /// Set by `start`: leave the terminal, and log only to the file.
        #[arg(long, hide = true)]
        detached: bool,
        /// Set by `start --at-login`: a manager starts it again unless it exits with 0.
        #[arg(long, hide = true)]
        supervised: bool,
    },
}

impl Command {
    pub(crate) async fn run(self, target: &Target, out: Output) -> Result {
        let home = || local_home(target);
        match self {
            Self::Status => {}
            Self::Init { name: None, listen: None, api: None } => drop(home()?),
            Self::Init { name, listen, api } => {
                claim(&home()?, out).await?.configure(Setup { name, listen, api })?
            }
            Self::Start { at_login: false } => start(&home()?, out).await?,
            Self::Start { at_login: true } => at_login::start(&home()?, out).await?,
            Self::Stop { at_login: false } => stop(&home()?, out).await?,
            Self::Stop { at_login: true } => at_login::stop(&home()?, out).await?,
            Self::Logs { follow, access } => {
                let log = if access { Log::Access } else { Log::Daemon };
                return logs(&home()?, log, follow, out).await;
            }
            Self::Serve { detached, supervised } => {
                return serve(&home()?, detached, supervised, out).await;
            }
        }
        let status = target.with(out, async |api| api.call(GetStatus::default()).await).await?;
        out.data(&status, show::status)?;
        status.warnings.iter().for_each(|warning| out.note(warning));
        Ok(Exit::Done)
    }
}

/// The home, for a command that works on it and not through the API.
pub(super) fn local_home(target: &Target) -> Result<Home> {
    if target.node.as_ref().is_some_and(|url| !url.is_empty()) {
        return Err(
            Kind::Invalid.error("that works only on the node's own machine, not with --node")
        );
    }
    target.home()
}

pub(super) async fn claim(home: &Home, out: Output) -> Result<Claim> {
    match owner(home, out).await? {
        Owner::Us(claim) => Ok(claim),
        Owner::Daemon(running) => Err(Kind::Conflict
            .error(format!("the daemon is running, as process {}", running.pid))
            .hint("run `bundlefabric stop` first")),
    }
}

/// Returns once a daemon answers: a new one, or one that was there.
pub(super) async fn start(home: &Home, out: Output) -> Result<()> {
    if let Owner::Daemon(_) = owner(home, out).await? {
        return Ok(());
    }
    let log = home.open_log(Log::Daemon)?;
    let logged = home.read_log(Log::Daemon, None)?.end;
    let failed = |cause| Kind::Internal.error(format!("can't start the daemon: {cause}"));
    let mut daemon = process::Command::new(std::env::current_exe().map_err(failed)?)
        .args(["serve", "--detached", "--home"])
        .arg(home.path())
        .current_dir(home.path())
        .env_remove("BUNDLEFABRIC_NODE")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(log)
        .spawn()
        .map_err(failed)?;
    while home.daemon().is_none() {
        if daemon.try_wait().map_err(failed)?.is_some() && home.daemon().is_none() {
            let said = home.read_log(Log::Daemon, Some(logged))?.text;
            return Err(Kind::Unavailable.error(format!(
                "the daemon did not start: {}",
                said.trim().trim_start_matches("error: ")
            )));
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    // `mcp` may outlive the daemon, and must not leave it a zombie.
    std::thread::spawn(move || daemon.wait());
    Ok(())
}

/// Asks the daemon to stop, if one runs.
pub(super) async fn stop(home: &Home, out: Output) -> Result<()> {
    let stop = async |api: &Session| {
        if api.has_daemon() { api.call(Stop {}).await.map(drop) } else { Ok(()) }
    };
    Session::with(home, out, stop).await
}

pub(super) async fn serve(home: &Home, detached: bool, supervised: bool, out: Output) -> Result {
    let failed = |cause| Kind::Internal.error(format!("can't run as a daemon: {cause}"));
    if detached {
        rustix::process::setsid().map_err(|cause| failed(cause.into()))?;
    }
    let mut interrupt = signal(SignalKind::interrupt()).map_err(failed)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(failed)?;
    let claim = match claim(home, out).await {
        // A manager that kept trying would undo the next `stop` of the daemon that is there.
        Err(busy) if supervised && busy.kind() == Kind::Conflict => {
            out.note(busy);
            return Ok(Exit::Done);
        }
        claim => claim?,
    };

    let writer =
        Arc::new(home.open_log(Log::Daemon)?).and(std::io::stderr.with_filter(move |_| !detached));
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(writer);
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("bundlefabric", Level::INFO))
        .init();

    #[cfg(target_env = "gnu")]
    tokio::spawn(crate::memory::give_back());
    let node = Node::open(claim).await?;
    let signalled = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        node.begin_stopping();
        std::future::pending().await
    };
    let served = tokio::select! { served = server::serve(node.clone()) => served, never = signalled => never };
    node.close().await;
    if supervised && let Err(error) = &served {
        // Under launchd, nobody reads stderr.
        tracing::error!("{error}");
    }
    served.inspect(|()| tracing::info!("stopped")).map(|()| Exit::Done)
}

/// Reads the file itself, since the log matters most when the node does not open.
async fn logs(home: &Home, log: Log, follow: bool, out: Output) -> Result {
    let mut logs = home.read_log(log, None)?;
    out.data(&logs, |logs| logs.text.clone())?;
    if !follow {
        return Ok(Exit::Done);
    }
    loop {
        tokio::time::sleep(Duration::from_millis(200)).await;
        logs = home.read_log(log, Some(logs.end))?;
        if !logs.text.is_empty() {
            out.data(&logs, |logs| logs.text.clone())?;
        }
    }
}
