//! The front node's answer to each line that a worker opens.

use std::sync::Arc;

use api::{Kind, events::EventKind, tasks::Status};
use jiff::Timestamp;
use mesh::Line;
use protocol::PublicKey;
use uuid::Uuid;

use super::{
    Claim, Dispatch, QueueServer,
    dispatch::Seen,
    roster::{self, Enrolled},
    wire::{Greeting, Pulse, Terms},
};
use crate::{
    Error, Node, Result,
    tasks::{record::Record, run::not_revoked},
};

impl Node {
    /// From now on, tasks go to workers.
    pub(super) fn start_dispatch(&self, server: QueueServer) -> Result<()> {
        self.tasks.dispatch.get_or_init(|| Dispatch::new(server));
        self.in_background(|node| async move {
            if let Ok(dispatch) = node.dispatch() {
                dispatch.keep_tickets(&node).await
            }
        });
        let node = self.clone();
        self.online()?.answer_lines(move |peer, greeting, line| {
            let node = node.clone();
            async move {
                if let Err(error) = node.answer_line(peer, greeting, line).await {
                    tracing::debug!("a line from {} has ended: {error}", mesh::NodeId(peer));
                }
            }
        });
        Ok(())
    }

    async fn answer_line(&self, peer: PublicKey, greeting: Greeting, line: Line) -> Result<()> {
        let worker = roster::find(&self.ledger.read()?, peer)?;
        match (greeting, worker) {
            (Greeting::Enrol { secret }, _) => {
                line.finish(&self.enrol(peer, secret)?).await.map_err(broken)
            }
            (Greeting::Attend, None) => line.finish(&false).await.map_err(broken),
            (_, None) => Ok(()),
            (Greeting::Attend, Some(worker)) => {
                let ended = self.while_enrolled(&worker, self.hear(&worker, line)).await;
                tracing::info!("the worker {} has gone", worker.name);
                self.dispatch()?.review();
                self.ledger.feed.mention(EventKind::WorkerChanged, &worker.name);
                ended
            }
            (Greeting::Claim { ticket, has_model }, Some(worker)) => {
                self.dispatch().map(|it| it.grant(ticket, Claim::new(worker, has_model, line)))
            }
            (Greeting::Fetch { task }, Some(worker)) => {
                self.while_enrolled(&worker, self.send_content(&worker, task, line)).await
            }
        }
    }

    async fn while_enrolled(
        &self,
        worker: &Enrolled,
        work: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        tokio::select! {
            biased;
            () = self.removal_of(worker.key) => Ok(()),
            ended = work => ended,
        }
    }

    /// Answers a worker's pulses.
    async fn hear(&self, worker: &Enrolled, mut line: Line) -> Result<()> {
        let (dispatch, alive) = (self.dispatch()?, Arc::new(()));
        line.send(&true).await.map_err(broken)?;
        tracing::info!("the worker {} has connected", worker.name);
        loop {
            let Pulse { at_once, trouble, mut folders } = line.receive().await.map_err(broken)?;
            let seen =
                Seen { at: Timestamp::now(), at_once, trouble, line: Arc::downgrade(&alive) };
            if dispatch.see(worker.key, seen) {
                self.ledger.feed.mention(EventKind::WorkerChanged, &worker.name);
            }
            folders.retain(|task| match self.task_of(worker, *task) {
                Ok(record) => record.is_over(),
                Err(error) => error.kind() != Kind::Internal,
            });
            let needs_model = self.home.config().is_ok_and(|it| !it.models.is_empty());
            let terms = Terms { queue: dispatch.access(), needs_model, needless: folders };
            line.send(&terms).await.map_err(broken)?;
        }
    }

    /// A worker gets the one release that a task of its own runs, whatever its audience.
    async fn send_content(&self, worker: &Enrolled, task: Uuid, line: Line) -> Result<()> {
        let record = self.task_of(worker, task)?;
        let Some(key) = record.pinned.filter(|_| record.task.status == Status::InProgress) else {
            return Ok(());
        };
        let release = self.pinned(&key)?;
        tokio::select! {
            biased;
            revoked = self.revocation_of(&key) => Err(revoked),
            sent = self.blobs.send(&release, line.into_stream()) => sent.map_err(broken),
        }
    }

    /// The task, if it was last given to `worker` and its release may still run.
    fn task_of(&self, worker: &Enrolled, task: Uuid) -> Result<Record> {
        let view = self.ledger.read()?;
        let record = Record::find(&view, &task.to_string())?;
        record.pinned.iter().try_for_each(|release| not_revoked(&view, release))?;
        let is_its = record.task.worker.as_deref() == Some(worker.name.as_str());
        is_its.then_some(record).ok_or_else(|| Error::new(Kind::Forbidden, "it is not its task"))
    }
}

pub(super) fn broken(cause: impl ToString) -> Error {
    Error::new(Kind::Unavailable, cause)
}
