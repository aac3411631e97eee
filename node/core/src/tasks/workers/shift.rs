//! A worker at work: it stays in touch with the front node, and takes a ticket whenever it has room.

use std::{
    convert::Infallible,
    fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use api::{Kind, tasks::Priority};
use mesh::{Line, NodeId};
use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{
    front::broken,
    joining::{Employer, employer},
    tickets::Tickets,
    wire::{Greeting, Pulse, Terms},
};
use crate::{
    Error, Node, Result,
    daemon::{Log, report},
    home::Config,
    lock,
    tasks::run::remove_folder,
};

const PULSE: Duration = Duration::from_secs(2);
const TRY_AGAIN: Duration = Duration::from_millis(500);
/// Each run has a stream, and a connection carries only so many.
const MOST_AT_ONCE: usize = 200;
const STARTING: &str = "it is starting";

pub(crate) struct Shift {
    pub(super) front: Employer,
    /// Why it takes no tasks.
    trouble: watch::Sender<Option<String>>,
    log: Mutex<Log>,
    /// Ends all its runs.
    pub(super) over: CancellationToken,
    /// Held while content is fetched, so that runs of one bundle fetch it once.
    pub(super) fetching: tokio::sync::Mutex<()>,
}

impl Shift {
    pub(super) fn trouble(&self) -> Option<String> {
        self.trouble.borrow().clone()
    }

    fn note(&self, state: Result<()>) {
        let trouble = state.as_ref().err().map(Error::in_full);
        let is_news =
            self.trouble.send_if_modified(|it| std::mem::replace(it, trouble.clone()) != trouble);
        if !lock(&self.log).failed(state) && is_news {
            tracing::info!("working for {} as {}", self.front.name, self.front.worker);
        }
    }
}

impl Node {
    /// Has the daemon work for the front node that the records name, if any, and no longer as before.
    pub(super) fn begin_shift(&self) -> Result<()> {
        let mut current = lock(&self.tasks.shift);
        current.take().inspect(|before| before.over.cancel());
        let (Some(front), Some(_)) = (employer(&self.ledger.read()?)?, self.mesh.get()) else {
            return Ok(());
        };
        let shift = current.insert(Arc::new(Shift {
            front,
            trouble: watch::Sender::new(Some(STARTING.into())),
            log: Mutex::default(),
            over: self.stopping.child_token(),
            fetching: tokio::sync::Mutex::default(),
        }));
        self.during(shift, self.clone().keep_working(shift.clone()));
        Ok(())
    }

    /// Closing the node waits for it to be dropped, so that no command outlives the daemon.
    pub(super) fn during(&self, shift: &Shift, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.drivers.spawn(shift.over.clone().run_until_cancelled_owned(work));
    }

    async fn keep_working(self, shift: Arc<Shift>) {
        while let Err(trouble) = self.attend(&shift).await {
            shift.note(Err(trouble));
            sleep(TRY_AGAIN).await;
        }
        tracing::warn!("{} has removed this worker", shift.front.name);
        report(self.quit(&NodeId(shift.front.key).to_string()).map(drop));
    }

    /// Works for as long as the front node is there. It ends well only if this node is not enrolled.
    async fn attend(&self, shift: &Arc<Shift>) -> Result<()> {
        let lost = |_| broken("the connection to the front node was lost");
        let Employer { key, addresses, .. } = &shift.front;
        let mut line = self.line_to(*key, addresses, Greeting::Attend).await?;
        if !line.receive::<bool>().await.map_err(lost)? {
            return Ok(());
        }
        shift.trouble.send_replace(Some(STARTING.into()));
        let terms = watch::Sender::default();
        let take = async {
            terms.subscribe().changed().await.ok();
            loop {
                let Err(trouble) = self.take_tickets(shift, &terms).await;
                shift.note(Err(trouble));
                sleep(TRY_AGAIN).await;
            }
        };
        tokio::select! {
            biased;
            never = take => never,
            Err(cause) = self.pulse(shift, line, &terms) => Err(lost(cause)),
        }
    }

    async fn pulse(
        &self,
        shift: &Shift,
        mut line: Line,
        terms: &watch::Sender<Terms>,
    ) -> std::io::Result<Infallible> {
        let mut troubles = shift.trouble.subscribe();
        loop {
            let (trouble, folders) = (troubles.borrow_and_update().clone(), self.folders());
            let at_once = at_once(&self.home.config().unwrap_or_default());
            line.send(&Pulse { at_once, trouble, folders }).await?;
            let now: Terms = line.receive().await?;
            for task in now.needless.iter().map(Uuid::to_string) {
                drop(self.tasks.connections(&task));
                remove_folder(&self.home.work().join(task));
            }
            let password = now.queue.as_ref().and_then(|it| it.password.as_ref());
            password.inspect(|it| self.ledger.secrets.learn(it));
            terms.send_replace(now);
            tokio::select! {
                () = sleep(PULSE) => {}
                _ = troubles.changed() => {}
                () = line.closed() => {}
            }
        }
    }

    fn folders(&self) -> Vec<Uuid> {
        let entries = fs::read_dir(self.home.work()).into_iter().flatten().flatten();
        entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect()
    }

    async fn take_tickets(
        &self,
        shift: &Arc<Shift>,
        terms: &watch::Sender<Terms>,
    ) -> Result<Infallible> {
        let access = terms.borrow().queue.clone();
        let access =
            access.ok_or_else(|| broken("the front node has no password for the queue"))?;
        let (mut tickets, mut taken) = (Tickets::open(&access, shift.front.key).await?, Vec::new());
        loop {
            let config = self.home.config()?;
            if terms.borrow().needs_model && config.models.is_empty() {
                return Err(Error::new(
                    Kind::Conflict,
                    "it has no model, and the front node has one",
                )
                .hint("run `bundlefabric config` on the worker"));
            }
            shift.note(Ok(()));
            // The node's own tasks come first.
            let slot = self.tasks.slots.take(u64::MAX, Priority::Low, at_once(&config)).await;
            if taken.is_empty() {
                taken = tickets.take(self.me()).await?;
            }
            if let Some(ticket) = taken.pop() {
                self.during(shift, self.clone().work(shift.clone(), ticket, slot));
            }
        }
    }
}

fn at_once(config: &Config) -> usize {
    config.tasks.at_once.get().min(MOST_AT_ONCE)
}
