//! The front node, as a run on a worker sees it.

use std::{io, sync::Arc};

use agent::{Entry, Exchange, Host, HostError, News};
use api::resolve::Passage;
use async_trait::async_trait;
use mesh::Line;
use models::chat::{ChatError, Models, Piece, Request, Turn};
use serde::de::DeserializeOwned;
use tokio::sync::{
    mpsc,
    oneshot::{self, error::RecvError},
};
use tokio_util::task::AbortOnDropHandle;

use super::wire::{Reply, Report};
use crate::blocking;

/// A report, and who waits for its reply.
type Outgoing = (Report, Option<oneshot::Sender<Reply>>);

pub(super) struct Reporter {
    outbox: mpsc::UnboundedSender<Outgoing>,
    models: Option<Arc<Models>>,
}

impl Reporter {
    /// The handle ends when the line does. The line has a task of its own, since a run blocks while
    /// its journal is written.
    pub(super) fn on(
        line: Line,
        models: Option<Arc<Models>>,
    ) -> (Self, AbortOnDropHandle<io::Result<()>>) {
        let (outbox, outgoing) = mpsc::unbounded_channel();
        (Self { outbox, models }, AbortOnDropHandle::new(tokio::spawn(relay(line, outgoing))))
    }

    /// Sends a report that has no reply. A line that has ended drops it.
    pub(super) fn send(&self, report: Report) {
        self.outbox.send((report, None)).ok();
    }

    fn ask(&self, report: Report) -> oneshot::Receiver<Reply> {
        let (give, reply) = oneshot::channel();
        self.outbox.send((report, Some(give))).ok();
        reply
    }
}

async fn relay(mut line: Line, mut outgoing: mpsc::UnboundedReceiver<Outgoing>) -> io::Result<()> {
    loop {
        let next = tokio::select! {
            () = line.closed() => None,
            next = outgoing.recv() => next,
        };
        let Some((report, waiting)) = next else { return Ok(()) };
        line.send(&report).await?;
        if let Some(waiting) = waiting {
            waiting.send(line.receive().await?).ok();
        }
    }
}

fn read<T: DeserializeOwned>(reply: Result<Reply, RecvError>) -> Result<T, HostError> {
    Ok(serde_json::from_value(reply.map_err(|_| "the front node has ended this run")??)?)
}

#[async_trait]
impl Host for Reporter {
    async fn answering(&self, intent: &str) -> Result<Vec<Passage>, HostError> {
        read(self.ask(Report::Answering(intent.into())).await)
    }

    async fn search(&self, query: &str) -> Result<Vec<Passage>, HostError> {
        read(self.ask(Report::Search(query.into())).await)
    }

    async fn reply(
        &self,
        request: Request<'_>,
        on_text: &mut (dyn for<'a> FnMut(Piece<'a>) + Send),
    ) -> Result<Turn, ChatError> {
        self.models.as_ref().ok_or_else(ChatError::default)?.reply(request, on_text).await
    }

    fn exchanges(&self, limit: usize) -> Result<Vec<Exchange>, HostError> {
        read(blocking(|| self.ask(Report::Exchanges(limit)).blocking_recv()))
    }

    /// It returns when the entries are durable on the front node.
    fn record(&self, entries: &[Entry]) -> Result<(), HostError> {
        read(blocking(|| self.ask(Report::Record(entries.into())).blocking_recv()))
    }

    fn tell(&self, news: News) {
        self.send(Report::Tell(news));
    }
}
