//! What a node does by itself while it runs as a daemon.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::report;
use crate::{Node, Result, events};

const HOUSEKEEPING: Duration = Duration::from_secs(2);
const BURST: Duration = Duration::from_secs(1);
/// For the reply to whatever stored content, and for the friends who fetch it at once.
const HEAD_START: Duration = Duration::from_millis(25);
const TRY_EMBEDDING: Duration = Duration::from_secs(10);
const TRY_AGAIN: Duration = Duration::from_secs(30);
const VISIT_MIRRORS: Duration = Duration::from_secs(30);
const ASK_FOR_REVOCATIONS: Duration = Duration::from_secs(15 * 60);
/// The least time between two address records. Two devices with one key would race without it.
const BETWEEN_ADDRESSES: Duration = Duration::from_millis(250);

type Job = for<'a> fn(&'a Node) -> BoxFuture<'a, Result<()>>;

/// Logs a job's failure once, however often it recurs.
#[derive(Default)]
pub(crate) struct Log(Option<String>);

impl Log {
    pub(crate) fn failed(&mut self, result: Result<()>) -> bool {
        let failure = result.err().map(|error| error.to_string());
        if let Some(new) = failure.as_ref().filter(|_| failure != self.0) {
            tracing::info!("{new}");
        }
        self.0 = failure;
        self.0.is_some()
    }
}

impl Node {
    pub(super) fn start_jobs(&self) {
        let indexed = Arc::new(Notify::new());
        self.in_background(|node| node.keep_index(indexed.clone()));
        self.in_background(|node| node.keep_embedding(indexed));
        self.in_background(Self::keep_house);
        self.in_background(Self::keep_address);
        self.in_background(Self::keep_friends_told);
        self.in_background(Self::keep_asking);
        self.in_background(Self::keep_visiting);
        self.in_background(Self::keep_fetching);
        self.in_background(Self::keep_deerflow_tidy);
        self.on_each_change(|node| Box::pin(node.follow_up()));
        self.on_each_change(|node| Box::pin(node.keep_mirrors()));
        self.on_each_change(|node| Box::pin(node.look_at_pending()));
    }

    /// A search brings the index up to date by itself, so this only saves it the wait.
    async fn keep_index(self, indexed: Arc<Notify>) {
        let mut events = self.ledger.events();
        let mut seen = *events.borrow();
        while events.changed().await.is_ok() {
            // Manifests come in bursts, and passing them on matters more than indexing them.
            let has_content = || {
                self.ledger
                    .read()
                    .and_then(|view| events::stored_since(&view, seen))
                    .unwrap_or(true)
            };
            let content = async { while !has_content() && events.changed().await.is_ok() {} };
            if timeout(BURST, content).await.is_ok() {
                self.in_background(Self::expect_texts);
                sleep(HEAD_START).await;
            }
            seen = *events.borrow_and_update();
            report(self.search.index().await.map(drop));
            indexed.notify_one();
        }
    }

    /// It also looks now and then, since the owner may have chosen another embedder.
    async fn keep_embedding(self, indexed: Arc<Notify>) {
        let mut log = Log::default();
        loop {
            log.failed(self.keep_vectors().await);
            timeout(TRY_EMBEDDING, indexed.notified()).await.ok();
        }
    }

    /// Asks for revocations now and then, and when the list changes: a key may have been retired.
    async fn keep_asking(self) {
        let mut changes = self.trust.subscribe();
        loop {
            let roster = self.trust.roster();
            report(self.ask_for_revocations().await);
            let changed =
                async { while self.trust.roster() == roster && changes.changed().await.is_ok() {} };
            timeout(ASK_FOR_REVOCATIONS, changed).await.ok();
        }
    }

    async fn keep_visiting(self) {
        loop {
            report(self.visit_mirrors().await);
            sleep(VISIT_MIRRORS).await;
        }
    }

    /// Finishes the fetches that the last run left.
    async fn keep_fetching(self) {
        // A holder that restarts with this node is back within moments.
        let mut pause = HOUSEKEEPING;
        while let Err(error) = self.resume_fetches().await {
            tracing::debug!("{error}");
            sleep(pause).await;
            pause = TRY_AGAIN.min(pause * 2);
        }
    }

    async fn keep_house(self) {
        loop {
            report(self.trust.notice_edits());
            self.notice_channels();
            self.uploads.expire();
            self.meanings.rest();
            self.blobs.rest().await;
            report(self.online().map(mesh::Mesh::connected).and_then(|connected| {
                self.trust.sightings.save(&self.ledger, &connected)?;
                self.trust.note_presence(&connected)
            }));
            sleep(HOUSEKEEPING).await;
        }
    }

    /// After a change of the list, a friend may have more to read, or a mirror to hear of.
    async fn keep_friends_told(self) {
        let (mut changes, mut told) = (self.trust.subscribe(), self.trust.roster());
        loop {
            let roster = self.trust.roster();
            report(self.trust.notice_edits());
            if std::mem::replace(&mut told, Arc::clone(&roster)) != roster {
                report(self.online().map(mesh::Mesh::nudge));
            }
            if changes.changed().await.is_err() {
                return;
            }
        }
    }

    /// Signs a new address record whenever this node's addresses or mirrors change.
    async fn keep_address(self) {
        let (Ok(mesh), mut changes) = (self.online(), self.trust.subscribe()) else { return };
        loop {
            let addresses = mesh.addresses();
            let sign = || -> Result<_> {
                if self.next_address(&self.ledger.read()?, false)?.is_none() {
                    return Ok(false);
                }
                self.ledger.change(|change| self.refresh_address(change, false)).map(|_| true)
            };
            match sign() {
                Ok(true) => {
                    mesh.nudge();
                    sleep(BETWEEN_ADDRESSES).await;
                }
                unchanged => report(unchanged.map(drop)),
            }
            tokio::select! {
                () = mesh.addresses_changed(&addresses) => {}
                _ = changes.changed() => {}
            }
        }
    }

    /// Runs `job` now, after each change to bundles or friends, and after a while if it failed.
    fn on_each_change(&self, job: Job) {
        self.in_background(|node| async move {
            let (mut events, mut friends) = (node.ledger.events(), node.trust.subscribe());
            let mut log = Log::default();
            loop {
                let failed = log.failed(job(&node).await);
                tokio::select! {
                    _ = events.changed() => {}
                    _ = friends.changed() => {}
                    () = sleep(TRY_AGAIN), if failed => {}
                }
            }
        });
    }

    pub(crate) fn in_background<F: Future<Output = ()> + Send + 'static>(
        &self,
        job: impl FnOnce(Node) -> F,
    ) {
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(job(self.clone())));
    }
}
