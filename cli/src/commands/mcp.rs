//! MCP on standard input and output.

use std::{path::PathBuf, sync::Arc};

use api::{
    Client, Kind, Remote,
    installs::{Lock, Upstream},
};
use node::Home;
use server::mcp::Caller;
use tokio::sync::Mutex;

use super::daemon;
use crate::{Exit, Output, Result, session::Target};

/// Standard output is the protocol's, so even with `--json` an error goes to standard error.
const PLAIN: Output = Output { json: false };

pub(super) async fn run(target: &Target) -> Result {
    Ok(serve(target).await.map_or_else(|error| PLAIN.failure(&error), |()| Exit::Done))
}

async fn serve(target: &Target) -> Result<()> {
    let way = Arc::new(match target.upstream(PLAIN)? {
        Some(Upstream { url, token }) => Way::Remote(Remote::new(&url, &token)?),
        None => Way::Daemon(Mutex::new(Daemon { home: target.home()?, last: None })),
    });
    // What would fail every call is said now, where the agent shows it to its user.
    way.clone().caller().await?;
    server::mcp::stdio(move || way.clone().caller()).await
}

/// How the node is reached.
enum Way {
    Daemon(Mutex<Daemon>),
    Remote(Remote),
}

impl Way {
    async fn caller(self: Arc<Self>) -> Result<Caller> {
        match (&*self, project()?) {
            (Self::Daemon(daemon), project) => {
                Ok(Caller::new(daemon.lock().await.client().await?, project))
            }
            (Self::Remote(remote), None) => Ok(Caller::new(Client::clone(remote), None)),
            (Self::Remote(_), Some(project)) => Err(Kind::Invalid
                .error(format!(
                    "the node at --node can't apply {}, and would show bundles that it does not list",
                    project.join(Lock::FILE).display()
                ))
                .hint("run `bundlefabric install --node URL`, then `bundlefabric mcp` with neither --node nor BUNDLEFABRIC_NODE")),
        }
    }
}

fn project() -> Result<Option<PathBuf>> {
    let folder = std::env::current_dir()
        .map_err(|cause| Kind::Invalid.error(format!("can't find the working folder: {cause}")))?;
    Ok(Lock::project_of(&folder))
}

/// This machine's daemon, which may stop, or come back at another address, between two calls.
struct Daemon {
    home: Home,
    /// The process that was last called, and a client that keeps its connections to it.
    last: Option<(u32, Remote)>,
}

impl Daemon {
    async fn client(&mut self) -> Result<Client> {
        daemon::start(&self.home, PLAIN).await?;
        let stopped = || Kind::Unavailable.error("the daemon has just stopped").hint("try again");
        let running = self.home.daemon().ok_or_else(stopped)?;
        let remote = match self.last.take() {
            Some((pid, remote)) if pid == running.pid => remote,
            _ => Remote::new(&running.api, &self.home.token()?)?,
        };
        Ok(Client::clone(&self.last.insert((running.pid, remote)).1))
    }
}
