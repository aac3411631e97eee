//! The way to the node's API: through its daemon, or else in this process.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    time::{Duration, Instant},
};

use api::{Call, Client, Kind, LONGEST_PAGE, Remote, installs::Upstream, status::GetActivity};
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

/// Which node the user means.
pub(crate) struct Target {
    pub home: Option<PathBuf>,
    pub node: Option<String>,
}

impl Target {
    pub(crate) fn home(&self) -> Result<Home> {
        Ok(Home::at(self.home.as_deref())?)
    }

    /// The other node, if one is named.
    pub(crate) fn upstream(&self, out: Output) -> Result<Option<Upstream>> {
        let Some(url) = self.url(out) else { return Ok(None) };
        let token =
            std::env::var("BUNDLEFABRIC_TOKEN")
                .ok()
                .filter(|token| !token.trim().is_empty())
                .ok_or_else(|| {
                    Kind::Unauthorized
                .error("--node needs a token in the variable BUNDLEFABRIC_TOKEN")
                .hint("that node's owner makes one with `bundlefabric token create --scope read`")
                })?;
        Ok(Some(Upstream { url, token: token.trim().into() }))
    }

    fn url(&self, out: Output) -> Option<String> {
        let url = self.node.clone().filter(|url| !url.is_empty())?;
        let is_near =
            |host: &str| ["127.", "localhost", "[::1]"].iter().any(|near| host.starts_with(near));
        if url.strip_prefix("http://").is_some_and(|host| !is_near(host)) {
            out.note("over http://, anyone on the way can read the token; use https://");
        }
        Some(url)
    }

    /// Makes a call that needs no token.
    pub(crate) async fn call_as_anyone<C: Call>(&self, out: Output, call: C) -> Result<C::Reply> {
        match self.url(out) {
            Some(url) => Remote::new(&url, "")?.call(call).await,
            None => self.call(out, call).await,
        }
    }

    /// Makes one call, and lets go of the node, so that no prompt keeps other commands waiting.
    pub(crate) async fn call<C: Call>(&self, out: Output, call: C) -> Result<C::Reply> {
        self.with(out, async |api| api.call(call).await).await
    }

    /// Runs `work` with the API of the node that is meant.
    pub(crate) async fn with<T>(
        &self,
        out: Output,
        work: impl AsyncFnOnce(&Session) -> Result<T>,
    ) -> Result<T> {
        let Some(Upstream { url, token }) = self.upstream(out)? else {
            return Session::with(&self.home()?, out, work).await;
        };
        let remote = Remote::new(&url, &token)?;
        work(&Session { client: Client::clone(&remote), via: Via::Remote(remote), out }).await
    }
}

pub(crate) struct Session {
    pub client: Client,
    via: Via,
    pub out: Output,
}

enum Via {
    /// There is no daemon, and this process has opened the node.
    Process(Node),
    Daemon,
    /// A node on another machine, which can't see our files.
    Remote(Remote),
}

impl Session {
    /// Runs `work` with the API of the node at `home`, and closes the node after it if this process opened it.
    pub(crate) async fn with<T>(
        home: &Home,
        out: Output,
        work: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let (client, via) = match owner(home, out).await? {
            Owner::Daemon(Running { api, .. }) => {
                (Client::clone(&*Remote::new(&api, &home.token()?)?), Via::Daemon)
            }
            Owner::Us(claim) => {
                let node = Node::open(claim).await?;
                (server::local(node.clone(), &home.token()?), Via::Process(node))
            }
        };
        let session = Self { client, via, out };
        let result = work(&session).await;
        if let Via::Process(node) = &session.via {
            node.close().await;
        }
        result
    }

    pub(crate) fn has_daemon(&self) -> bool {
        !matches!(self.via, Via::Process(_))
    }

    pub(crate) fn remote(&self) -> Option<&Remote> {
        match &self.via {
            Via::Remote(remote) => Some(remote),
            _ => None,
        }
    }

    /// Makes a call. On a terminal, a slow one shows its progress.
    pub(crate) async fn call<C: Call>(&self, call: C) -> Result<C::Reply> {
        let outlives_us = self.has_daemon() && C::METHOD != "GET";
        tokio::select! {
            reply = self.client.call(call) => reply,
            never = self.show_progress(), if io::stderr().is_terminal() => match never {},
            _ = tokio::signal::ctrl_c(), if outlives_us => {
                Err(Kind::Unavailable.error("interrupted; the daemon finishes what it has begun"))
            }
        }
    }

    /// Reads up to `limit` items of a list. `page` asks for so many after the last one read.
    pub(crate) async fn list<T, C: Call<Reply = Vec<T>>>(
        &self,
        limit: usize,
        page: impl Fn(Option<usize>, Option<&T>) -> C,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            let more = self.call(page(Some(LONGEST_PAGE.min(limit - items.len())), items.last()));
            let more = more.await?;
            let is_last = more.len() < LONGEST_PAGE;
            items.extend(more);
            if is_last || items.len() >= limit {
                return Ok(items);
            }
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
                    bar.set_style(style(match job.in_bytes {
                        true => "{spinner} {msg} {bar:24.cyan} {bytes} of {total_bytes}",
                        false => "{spinner} {msg} {bar:24.cyan} {pos} of {len}",
                    }));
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
