//! The workers that the owner has enrolled.

use api::{
    Done, Kind,
    tasks::Status,
    trust::Invited,
    workers::{InviteWorker, ListWorkers, RemoveWorker, Worker, WorkerStatus},
};
use jiff::Timestamp;
use mesh::NodeId;
use protocol::{Digest, NodeName, PublicKey};
use serde::{Deserialize, Serialize};
use store::records::{Table, View};

use super::{Dispatch, wire::Welcome};
use crate::{
    Actor, Error, Node, Result,
    audit::Note,
    page, random,
    tasks::index::{self, Trait},
    trust::INVITE_LIFETIME,
};

/// By key.
const WORKERS: Table<str, Enrolled> = Table::new("workers");
/// By the hash of the secret, which is all that the node keeps of it.
const INVITES: Table<str, Open> = Table::new("workers.invites");

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Enrolled {
    pub key: PublicKey,
    pub name: NodeName,
    at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Open {
    name: NodeName,
    made_by: String,
    expires: Timestamp,
}

pub(super) fn find(view: &impl View, key: PublicKey) -> Result<Option<Enrolled>> {
    Ok(WORKERS.get(view, &key.hex())?)
}

pub(super) fn named(view: &impl View, name: &str) -> Result<Option<Enrolled>> {
    Ok(WORKERS.all(view)?.into_iter().find(|it| it.name.as_str() == name))
}

impl Node {
    /// Makes an invite for one worker. It takes the place of any earlier one for that name.
    pub async fn invite_worker(
        &self,
        actor: &Actor,
        InviteWorker { name }: InviteWorker,
    ) -> Result<Invited> {
        let (secret, expires) = (random(), Timestamp::now() + INVITE_LIFETIME);
        self.dispatch()?;
        self.ledger.change(|change| {
            if named(change, name.as_str())?.is_some() {
                return Err(Error::new(
                    Kind::Conflict,
                    format!("a worker is named {name} already"),
                )
                .hint(format!("choose another name, or run `bundlefabric worker remove {name}`")));
            }
            withdraw(change, name.as_str())?;
            let note = Note::new(actor.name(), "worker.invited", name.to_string());
            let open = Open { name, made_by: actor.name().into(), expires };
            INVITES.put(change, &Digest::of(&secret).hex(), &open)?;
            self.ledger.audit(change, note)
        })?;
        self.invited(secret)
    }

    /// Lists the workers, and what each is doing.
    pub async fn list_workers(&self, _: &Actor, call: ListWorkers) -> Result<Vec<Worker>> {
        Ok(page(self.workers()?, |it| Some(&it.name) > call.cursor.as_ref(), call.limit))
    }

    /// Ends a worker's enrolment and its runs, or withdraws its invite.
    pub async fn remove_worker(
        &self,
        actor: &Actor,
        RemoveWorker { name }: RemoveWorker,
    ) -> Result<Done> {
        self.ledger.change(|change| {
            let detail = match named(change, &name)? {
                Some(Enrolled { key, .. }) => {
                    WORKERS.remove(change, &key.hex())?;
                    format!("{name}, {}", NodeId(key))
                }
                None if withdraw(change, &name)? => format!("{name}, before it joined"),
                None => {
                    return Err(Error::new(Kind::NotFound, format!("no worker is named {name:?}"))
                        .hint("see `bundlefabric worker list`"));
                }
            };
            self.ledger.audit(change, Note::new(actor.name(), "worker.removed", detail))
        })?;
        if let Some(dispatch) = self.tasks.dispatch.get() {
            dispatch.removals.send_replace(());
        }
        Ok(Done {})
    }

    pub(super) fn workers(&self) -> Result<Vec<Worker>> {
        let view = self.ledger.read()?;
        let mut enrolled = WORKERS.all(&view)?;
        if enrolled.is_empty() {
            return Ok(Vec::new());
        }
        enrolled.sort_by(|a, b| a.name.as_str().cmp(b.name.as_str()));
        let running = index::all(&view, Trait::Status(Status::InProgress))?;
        let describe = |Enrolled { key, name, at }| {
            let (name, seen) =
                (name.to_string(), self.tasks.dispatch.get().and_then(|it| it.seen(key)));
            let last_seen = seen.as_ref().map(|it| it.at);
            let now = seen.filter(|it| it.is_connected());
            let own = running.iter().filter(|it| it.task.worker.as_ref() == Some(&name));
            let tasks = Vec::from_iter(own.filter(|_| now.is_some()).map(|it| it.task.clone()));
            let status = match &now {
                None => WorkerStatus::Offline,
                Some(now) if now.trouble.is_some() => WorkerStatus::NotReady,
                Some(_) if tasks.is_empty() => WorkerStatus::Idle,
                Some(_) => WorkerStatus::Working,
            };
            let (at_once, trouble) = now.map_or((None, None), |it| (Some(it.at_once), it.trouble));
            let id = NodeId(key).to_string();
            Worker { name, id, status, trouble, at_once, tasks, enrolled_at: at, last_seen }
        };
        Ok(enrolled.into_iter().map(describe).collect())
    }

    /// Enrols `key` if it has the secret of an open invite. One whose first reply was lost may ask again.
    pub(super) fn enrol(&self, key: PublicKey, secret: [u8; 16]) -> Result<Option<Welcome>> {
        let invite = Digest::of(&secret).hex();
        // Looked up before any write, so that a stranger's guess costs no disk.
        if INVITES
            .get(&self.ledger.read()?, &invite)?
            .is_some_and(|it| it.expires > Timestamp::now())
        {
            self.ledger.change(|change| {
                let Some(Open { name, made_by, .. }) = INVITES.get(change, &invite)? else {
                    return Ok(());
                };
                INVITES.remove(change, &invite)?;
                let detail = format!("{name}, {}", NodeId(key));
                WORKERS.put(change, &key.hex(), &Enrolled { key, name, at: Timestamp::now() })?;
                self.ledger.audit(change, Note::new(&made_by, "worker.enrolled", detail))
            })?;
        }
        let front = self.home.config()?.name(self.me());
        Ok(find(&self.ledger.read()?, key)?.map(|it| Welcome { front, worker: it.name }))
    }

    /// Returns when `key` is not enrolled, or that can't be read.
    pub(super) async fn removal_of(&self, key: PublicKey) {
        let Ok(mut removals) = self.dispatch().map(|it| it.removals.subscribe()) else { return };
        let is_enrolled =
            || matches!(self.ledger.read().and_then(|it| find(&it, key)), Ok(Some(_)));
        while is_enrolled() && removals.changed().await.is_ok() {}
    }

    pub(super) fn dispatch(&self) -> Result<&Dispatch> {
        if let Some(dispatch) = self.tasks.dispatch.get() {
            return Ok(dispatch);
        }
        if self.home.config()?.queue.is_none() {
            return Err(Error::new(
                Kind::Conflict,
                "workers need a queue, and the config has none",
            )
            .hint("run `bundlefabric config set queue redis://HOST:6379`, then start the daemon"));
        }
        self.online()?;
        Err(Error::new(Kind::Conflict, "the daemon was started before `queue` was set")
            .hint("run `bundlefabric stop`, then `bundlefabric start`"))
    }
}

/// Drops the open invites for `name`, and says whether there was one.
fn withdraw(change: &store::records::Change, name: &str) -> Result<bool> {
    let mut was_open = false;
    for invite in INVITES.keys(change, |_| true)? {
        if INVITES.get(change, &invite)?.is_some_and(|it| it.name.as_str() == name) {
            INVITES.remove(change, &invite)?;
            was_open = true;
        }
    }
    Ok(was_open)
}
