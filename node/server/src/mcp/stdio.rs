//! MCP on standard input and output.

use std::{sync::Arc, time::Duration};

use api::{Error, Kind};
use futures::{FutureExt, future::BoxFuture};
use rmcp::{ServiceExt, service::ServerInitializeError, transport::io::stdio_pipes};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use super::{
    Caller,
    handler::{Connect, Context, Handler},
};

/// How long the calls that are cut off at the end may take to cancel their tasks.
const GRACE: Duration = Duration::from_secs(3);

/// Answers until standard input closes. It calls `connect` for each request that needs the node.
pub async fn stdio<F>(connect: impl Fn() -> F + Send + Sync + 'static) -> Result<(), Error>
where
    F: Future<Output = Result<Caller, Error>> + Send + 'static,
{
    let in_use = TaskTracker::new();
    let handler = Handler(Arc::new(Stdio { connect, _in_use: in_use.token() }));
    match handler.serve(stdio_pipes()).await {
        Ok(running) => drop(running.waiting().await.map_err(|panic| Kind::Internal.error(panic))?),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(cause) => return Err(Kind::Invalid.error(format!("MCP did not start: {cause}"))),
    }
    in_use.close();
    // If the node does not answer, nobody is left to tell.
    let _ = tokio::time::timeout(GRACE, in_use.wait()).await;
    Ok(())
}

struct Stdio<C> {
    connect: C,
    /// Dropped with the handler, which each call that is under way holds on to.
    _in_use: TaskTrackerToken,
}

impl<C, F> Connect for Stdio<C>
where
    C: Fn() -> F + Send + Sync + 'static,
    F: Future<Output = Result<Caller, Error>> + Send + 'static,
{
    fn connect<'a>(&'a self, _: &'a Context) -> BoxFuture<'a, Result<Caller, Error>> {
        (self.connect)().boxed()
    }
}
