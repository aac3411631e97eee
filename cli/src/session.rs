//! The way to the node's API: through its daemon, or else in this process.

use std::{
    io::{self, IsTerminal},
    time::{Duration, Instant},
};

use api::{Call, Client, status::GetActivity};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use node::{Claim, Home, Node, Running};

use crate::{Output, Result};

/// How long something takes before it is worth a word or a progress bar.
const NOTICEABLE: Duration = Duration::from_millis(250);

/// Who owns a home.
pub(crate) enum Owner {
    Us(Claim),
    Daemon(Running),
}

/// Waits until the home is ours or a daemon's. Another command has it only for a while.
pub(crate) async fn owner(home: &Home, out: Output) -> Result<Owner> {
    let mut quiet_since = Some(Instant::now());
    loop {
        if let Some(claim) = home.claim()? {
            return Ok(Owner::Us(claim));
        }
        if let Some(running) = home.daemon() {
            return Ok(Owner::Daemon(running));
        }
        if quiet_since.take_if(|since| since.elapsed() > 4 * NOTICEABLE).is_some() {
            out.aside(format_args!(
                "waiting for another bundlefabric process to finish with {}",
                home.path().display()
            ));
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

pub(crate) struct Session {
    client: Client,
    /// The node, if there is no daemon.
    node: Option<Node>,
    pub out: Output,
}

impl Session {
    /// Runs `work` with the node's API, and closes the node after it if this process opened it.
    pub(crate) async fn with<T>(
        home: &Home,
        out: Output,
        work: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let session = match owner(home, out).await? {
            Owner::Daemon(Running { api, .. }) => {
                Self { client: Client::http(&api, &home.token()?)?, node: None, out }
            }
            Owner::Us(claim) => {
                let node = Node::open(claim).await?;
                Self { client: server::local(node.clone(), &home.token()?), node: Some(node), out }
            }
        };
        let result = work(&session).await;
        if let Some(node) = &session.node {
            node.close().await;
        }
        result
    }

    pub(crate) fn has_daemon(&self) -> bool {
        self.node.is_none()
    }

    /// Makes a call. On a terminal, a slow one shows its progress.
    pub(crate) async fn call<C: Call>(&self, call: C) -> Result<C::Reply> {
        tokio::select! {
            reply = self.client.call(call) => reply,
            never = self.show_progress(), if io::stderr().is_terminal() => match never {},
        }
    }

    async fn show_progress(&self) -> std::convert::Infallible {
        tokio::time::sleep(NOTICEABLE).await;
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let style =
            |template| ProgressStyle::with_template(template).expect("the template is valid");
        loop {
            match self.client.call(GetActivity {}).await.unwrap_or_default().pop() {
                Some(job) => {
                    bar.set_style(style("{spinner} {msg} {bar:24.cyan} {bytes} of {total_bytes}"));
                    bar.set_message(job.what);
                    bar.set_length(job.total);
                    bar.set_position(job.done);
                }
                None => bar.set_style(style("{spinner} working")),
            }
            bar.tick();
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}
