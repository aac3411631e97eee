//! Keeps each channel of the config running, and no other.

use std::{
    collections::BTreeMap,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use futures::StreamExt;
use node::{
    Node,
    channels::{Service, Setup, Word},
};
use tokio::{sync::watch, time::sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Hook,
    channel::{Arrival, Channel, Inbox, no_webhook},
    fault::{Backoff, Retry, unavailable},
    postman::Postman,
    services,
};

/// A connection that has lasted so long was a good one, and the pauses start over.
const STEADY: Duration = Duration::from_secs(60);

/// The channels of a daemon. While the config has none, it has no task and no client.
#[derive(Clone)]
pub struct Hub {
    node: Node,
    running: Arc<Mutex<BTreeMap<String, Running>>>,
}

/// The reply to a webhook that was taken.
pub enum Acknowledgement {
    Stored,
    /// The task that it became.
    Task(Word),
    /// The service tries the address, and wants this back as plain text.
    Challenge(String),
}

struct Running {
    setup: Setup,
    state: watch::Receiver<State>,
    _task: AbortOnDropHandle<()>,
}

enum State {
    Opening,
    Open(Arc<dyn Channel>),
    /// One of its secrets can't be had.
    Failed,
}

impl Hub {
    /// It starts nothing yet.
    pub fn new(node: Node) -> Self {
        Self { node, running: Arc::default() }
    }

    /// Starts and stops channels as the config changes, and stops all at the `end`.
    pub async fn keep_until(&self, end: impl Future<Output = ()>) {
        let mut changes = pin!(self.node.channel_changes().take_until(end));
        loop {
            // `status` and `doctor` report an invalid config, and its channels go on as they were.
            self.follow_config().ok();
            if changes.next().await.is_none() {
                return self.running().clear();
            }
        }
    }

    /// Takes a webhook for the channel `name`. What it brings is on disk before this returns.
    pub async fn take(&self, name: &str, hook: Hook) -> Result<Acknowledgement, api::Error> {
        let (channel, inbox) = (self.open(name).await?, self.inbox(name));
        Ok(match channel.read(&hook).await? {
            Arrival::Challenge(text) => Acknowledgement::Challenge(text),
            Arrival::Messages(messages) => {
                inbox.store(messages).await.map(|()| Acknowledgement::Stored)?
            }
            Arrival::Request { message, waits } => match self.node.receive(name, *message).await? {
                Some(task) => Acknowledgement::Task(self.node.word_of(&task, waits).await?),
                None => Acknowledgement::Stored,
            },
        })
    }

    /// The channel as the config has it this moment, so that a secret which was taken out opens nothing.
    async fn open(&self, name: &str) -> Result<Arc<dyn Channel>, api::Error> {
        self.follow_config().map_err(|_| unavailable())?;
        let mut state = self.running().get(name).ok_or_else(no_webhook)?.state.clone();
        match state.wait_for(|it| !matches!(it, State::Opening)).await.as_deref() {
            Ok(State::Open(channel)) => Ok(channel.clone()),
            _ => Err(unavailable()),
        }
    }

    fn follow_config(&self) -> node::Result<()> {
        let mut running = self.running();
        let wanted = self.node.channel_setups()?;
        running.retain(|name, it| wanted.get(name) == Some(&it.setup));
        for (name, setup) in wanted {
            running.entry(name).or_insert_with_key(|name| {
                let (tell, state) = watch::channel(State::Opening);
                self.node.note_starting(name);
                let task = tokio::spawn(run(self.inbox(name), setup.service.clone(), tell));
                Running { setup, state, _task: AbortOnDropHandle::new(task) }
            });
        }
        Ok(())
    }

    fn inbox(&self, name: &str) -> Inbox {
        Inbox { node: self.node.clone(), name: name.into() }
    }

    fn running(&self) -> MutexGuard<'_, BTreeMap<String, Running>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn run(inbox: Inbox, service: Service, state: watch::Sender<State>) {
    let mut backoff = Backoff::default();
    let channel = loop {
        match services::open(&inbox, &service) {
            Ok(channel) => break channel,
            Err(fault) => {
                inbox.down(&fault.why);
                state.send_replace(State::Failed);
                sleep(backoff.after(Retry::Unauthorized)).await;
            }
        }
    };
    state.send_replace(State::Open(channel.clone()));
    let postman = Postman::new(&*channel, &inbox);
    tokio::join!(keep_listening(&*channel, &inbox), postman.work());
}

async fn keep_listening(channel: &dyn Channel, inbox: &Inbox) {
    let mut backoff = Backoff::default();
    loop {
        let began = Instant::now();
        let fault = channel.listen(inbox).await.inspect_err(|it| inbox.down(&it.why)).err();
        if began.elapsed() > STEADY {
            backoff = Backoff::default();
        }
        sleep(backoff.after(fault.map_or(Retry::Soon, |it| it.retry))).await;
    }
}
