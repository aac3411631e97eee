//! The queue whose seats are on workers: who waits, who is there, and the tickets that bring them together.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Mutex, Weak},
    time::{Duration, Instant},
};

use agent::{Entry, News};
use api::{Kind, tasks::Priority};
use async_trait::async_trait;
use jiff::Timestamp;
use protocol::PublicKey;
use tokio::{
    sync::{Notify, oneshot, watch},
    time::{sleep, timeout},
};

use super::{
    Claim, QueueServer, roster,
    server::Access,
    tickets::{Stream, Ticket, Tickets},
};
use crate::{
    Error, Node, Result,
    daemon::Log,
    lock,
    tasks::{
        record::Record,
        seat::{Queue, Seat},
        slots::Waiting,
    },
};

/// How often the streams are looked at while nothing happens.
const REVIEW: Duration = Duration::from_secs(1);
/// Looking a password up again may prompt a person.
const TRY_PASSWORD: Duration = Duration::from_secs(5);
/// How long a task waits for the worker that has its scratch folder to come back.
const GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Dispatch {
    pub(super) server: QueueServer,
    state: Mutex<State>,
    changed: Notify,
    /// Why no task can start, if none can. Anyone who has a task may read it.
    hitch: watch::Sender<Option<&'static str>>,
    pub(super) removals: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    waiting: Waiting<Waiter>,
    /// Tickets that were shown, and are still in their streams.
    spent: BTreeMap<Stream, Vec<String>>,
    seen: HashMap<PublicKey, Seen>,
    access: Option<Access>,
    /// What is wrong with Redis.
    fault: Option<String>,
}

struct Waiter {
    /// The worker that has its scratch folder.
    prefers: Option<PublicKey>,
    since: Instant,
    give: oneshot::Sender<Claim>,
}

/// What a worker last said of itself.
#[derive(Clone)]
pub(super) struct Seen {
    pub at: Timestamp,
    pub at_once: usize,
    pub trouble: Option<String>,
    /// It lives as long as the line that this came by.
    pub line: Weak<()>,
}

impl Seen {
    pub(super) fn is_connected(&self) -> bool {
        self.line.strong_count() > 0
    }

    fn is_ready(&self) -> bool {
        self.is_connected() && self.trouble.is_none()
    }
}

impl State {
    /// Whose ticket it takes to start `waiter`.
    fn stream_of(&self, waiter: &Waiter) -> Stream {
        let is_ready = |key| self.seen.get(key).is_some_and(Seen::is_ready);
        waiter.prefers.as_ref().filter(|it| is_ready(it) || waiter.since.elapsed() < GRACE).copied()
    }
}

#[async_trait]
impl Queue for Dispatch {
    async fn seat(&self, node: &Node, record: &Record) -> Result<Seat> {
        let (last, prefers) = last_worker(node, record)?;
        let (give, mut given) = oneshot::channel();
        let waiter = Waiter { prefers, since: Instant::now(), give };
        lock(&self.state).waiting.0.insert((Reverse(record.task.priority), record.number), waiter);
        self.changed.notify_one();

        let mut hitch = self.hitch.subscribe();
        hitch.mark_changed();
        let claim = loop {
            tokio::select! {
                biased;
                claim = &mut given => break claim.map_err(|it| Error::new(Kind::Internal, it))?,
                _ = hitch.changed() => if let Some(why) = *hitch.borrow_and_update() {
                    node.tell(record, News::Trouble(format!("the task waits, because {why}")));
                },
            }
        };
        if let Some(last) = last.filter(|it| *it != claim.name()) {
            let moved =
                format!("{} goes on without the scratch folder that {last} has", claim.name());
            node.tell(record, News::Trouble(moved));
        }
        Ok(Seat::Worker(claim))
    }

    fn reorder(&self, task: u64, from: Priority, to: Priority) {
        lock(&self.state).waiting.reorder(task, from, to);
    }
}

/// The worker on which the task has acted, and its key if it is still enrolled.
fn last_worker<'a>(node: &Node, record: &'a Record) -> Result<(Option<&'a str>, Stream)> {
    let (Some(name), view) = (&record.task.worker, node.ledger.read()?) else {
        return Ok((None, None));
    };
    if !record.journal(&view)?.0.iter().any(|it| matches!(it, Entry::Started { .. })) {
        return Ok((None, None));
    }
    Ok((Some(name), roster::named(&view, name)?.map(|it| it.key)))
}

impl Dispatch {
    pub(super) fn new(server: QueueServer) -> Self {
        let (state, changed, hitch, removals) = Default::default();
        Self { server, state, changed, hitch, removals }
    }

    /// Gives `claim` to the first task that its worker may have. With none, it hangs up.
    pub(super) fn grant(&self, Ticket { is_own, id }: Ticket, mut claim: Claim) {
        let (mut state, worker) = (lock(&self.state), claim.worker.key);
        state.spent.entry(is_own.then_some(worker)).or_default().push(id);
        self.changed.notify_one();
        loop {
            let is_for_it = |waiter| state.stream_of(waiter).is_none_or(|key| key == worker);
            let first = state.waiting.0.iter().find(|it| is_for_it(it.1)).map(|it| *it.0);
            match first.and_then(|it| state.waiting.0.remove(&it)).map(|it| it.give.send(claim)) {
                // That task was cancelled.
                Some(Err(unwanted)) => claim = unwanted,
                Some(Ok(())) | None => return,
            }
        }
    }

    /// Notes what a worker says, and tells whether that is news.
    pub(super) fn see(&self, worker: PublicKey, now: Seen) -> bool {
        let before = lock(&self.state).seen.insert(worker, now.clone());
        let is_news = before.is_none_or(|it| !it.is_connected() || it.trouble != now.trouble);
        if is_news {
            self.review();
        }
        is_news
    }

    pub(super) fn seen(&self, worker: PublicKey) -> Option<Seen> {
        lock(&self.state).seen.get(&worker).cloned()
    }

    pub(super) fn access(&self) -> Option<Access> {
        lock(&self.state).access.clone()
    }

    pub(super) fn fault(&self) -> Option<String> {
        lock(&self.state).fault.clone()
    }

    /// Why the task has not started, if it waits here.
    pub(in crate::tasks) fn holds_up(&self, record: &Record) -> Option<String> {
        let place = (Reverse(record.task.priority), record.number);
        let waits = lock(&self.state).waiting.0.contains_key(&place);
        waits.then(|| self.hitch.borrow().unwrap_or("no worker has room for it yet").into())
    }

    /// Works out again whether tasks can start.
    pub(super) fn review(&self) {
        let state = lock(&self.state);
        let hitch = match state.seen.values() {
            _ if state.fault.is_some() => Some("the queue does not answer"),
            seen if seen.clone().any(Seen::is_ready) => None,
            seen if seen.clone().any(Seen::is_connected) => Some("no worker is ready"),
            _ => Some("no worker is connected"),
        };
        self.hitch.send_if_modified(|told| std::mem::replace(told, hitch) != hitch);
    }

    /// Keeps a ticket in Redis for each task that waits, for as long as the daemon runs.
    pub(super) async fn keep_tickets(&self, node: &Node) {
        let (mut log, mut is_password_in_doubt) = (Log::default(), true);
        loop {
            let Err(fault) = self.stock(node, is_password_in_doubt, &mut log).await;
            is_password_in_doubt = fault.kind() == Kind::Unauthorized;
            self.set_fault(Some(fault.to_string()));
            log.failed(Err(fault));
            sleep(if is_password_in_doubt { TRY_PASSWORD } else { REVIEW }).await;
        }
    }

    async fn stock(
        &self,
        node: &Node,
        is_password_in_doubt: bool,
        log: &mut Log,
    ) -> Result<std::convert::Infallible> {
        let access = match self.access().filter(|_| !is_password_in_doubt) {
            Some(access) => access,
            None => self.server.access(&node.keyring)?,
        };
        lock(&self.state).access = Some(access.clone());
        let (mut tickets, mut stocked) =
            (Tickets::open(&access, node.me()).await?, BTreeSet::new());
        loop {
            let (wanted, mut spent) = self.demand();
            let before = std::mem::replace(&mut stocked, wanted.keys().copied().collect());
            let streams = before.iter().chain(&stocked).chain(spent.keys()).copied();
            for stream in BTreeSet::from_iter(streams) {
                let wanted = wanted.get(&stream).copied().unwrap_or_default();
                tickets.stock(stream, wanted, spent.remove(&stream).unwrap_or_default()).await?;
            }
            self.set_fault(None);
            log.failed(Ok(()));
            timeout(REVIEW, self.changed.notified()).await.ok();
        }
    }

    /// How many tickets each stream is to have, and which of those that it has are spent.
    fn demand(&self) -> (BTreeMap<Stream, usize>, BTreeMap<Stream, Vec<String>>) {
        let (mut state, mut wanted) = (lock(&self.state), BTreeMap::from([(None, 0)]));
        state.waiting.0.retain(|_, waiter| !waiter.give.is_closed());
        for waiter in state.waiting.0.values() {
            *wanted.entry(state.stream_of(waiter)).or_default() += 1;
        }
        (wanted, std::mem::take(&mut state.spent))
    }

    fn set_fault(&self, fault: Option<String>) {
        lock(&self.state).fault = fault;
        self.review();
    }
}
