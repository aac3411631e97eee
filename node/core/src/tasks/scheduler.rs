//! The lanes that are at work in this process, and what each is doing.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use agent::{Connections, Ending, News, RunError};
use api::tasks::Progress;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    record::Lane,
    seat::Queue,
    slots::Slots,
    workers::{Dispatch, Shift},
};
use crate::lock;

/// How long the jobs, the browser and the MCP servers of a held task wait for it.
const KEPT_OPEN: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub(crate) struct Scheduler {
    lanes: Mutex<HashMap<Lane, Driver>>,
    /// By the task's id.
    parked: Arc<Mutex<HashMap<String, Arc<Connections>>>>,
    pub(super) slots: Slots,
    /// Set only in a daemon whose config has a `queue`.
    pub(super) dispatch: OnceLock<Dispatch>,
    /// Set only in a daemon that is another node's worker.
    pub(super) shift: Mutex<Option<Arc<Shift>>>,
    /// New tasks wait for the disk here, since each would otherwise do so in a thread of its own.
    pub(super) intake: tokio::sync::Mutex<()>,
    pub(super) drivers: TaskTracker,
    stop_all: CancellationToken,
    /// For those who wait for an outside agent, or as one.
    news: watch::Sender<()>,
    agents_seen: Mutex<HashMap<String, Timestamp>>,
}

/// Runs the tasks of one lane.
struct Driver {
    /// A task may have come since it last looked.
    is_woken: bool,
    now: watch::Sender<Now>,
}

/// What a lane is doing.
#[derive(Default)]
pub(super) struct Now {
    /// It rises whenever a run starts.
    pub run: u64,
    pub task: u64,
    pub progress: Progress,
    /// The text as it stood before the gate first found something in it.
    pub flawless: String,
    stop: CancellationToken,
}

impl Scheduler {
    pub(super) fn queues(&self) -> impl Iterator<Item = &dyn Queue> {
        [&self.slots as &dyn Queue].into_iter().chain(self.dispatch.get().map(|it| it as _))
    }

    /// Says whether `lane` needs a driver. One that it has will look for work again.
    pub(super) fn wake(&self, lane: &Lane) -> bool {
        let mut lanes = lock(&self.lanes);
        if let Some(driver) = lanes.get_mut(lane) {
            driver.is_woken = true;
            return false;
        }
        lanes.insert(lane.clone(), Driver { is_woken: false, now: watch::Sender::default() });
        true
    }

    /// Says whether a driver that has found no work may end.
    pub(super) fn retire(&self, lane: &Lane) -> bool {
        let mut lanes = lock(&self.lanes);
        let is_woken = lanes.get_mut(lane).is_some_and(|it| std::mem::take(&mut it.is_woken));
        (!is_woken || self.is_stopping()) && lanes.remove(lane).is_some()
    }

    /// Notes that a run of `task` starts, and gives the token that stops it.
    pub(super) fn begin(&self, lane: &Lane, task: u64) -> CancellationToken {
        let stop = self.stop_all.child_token();
        self.edit(lane, |now| {
            let progress = Progress { number: now.progress.number, ..Progress::default() };
            *now = Now {
                run: now.run + 1,
                task,
                progress,
                flawless: String::new(),
                stop: stop.clone(),
            };
        });
        stop
    }

    pub(super) fn tell(&self, lane: &Lane, news: News) {
        self.edit(lane, |Now { progress, flawless, .. }| {
            progress.number += 1;
            match news {
                News::Doing(action) => {
                    (progress.doing, progress.text, *flawless) =
                        (Some(action), String::new(), String::new());
                }
                News::Said { text, is_flawless } => {
                    if is_flawless {
                        flawless.clone_from(&text);
                    }
                    progress.text = text;
                }
                News::Trouble(trouble) => progress.troubles.push(trouble),
            }
        });
    }

    /// None if the lane has no driver. It closes when the driver ends.
    pub(super) fn watch(&self, lane: &Lane) -> Option<watch::Receiver<Now>> {
        lock(&self.lanes).get(lane).map(|driver| driver.now.subscribe())
    }

    /// Drops the task's run, if it has one, which kills its commands.
    pub(super) async fn stop(&self, lane: &Lane, task: u64) {
        let Some(mut now) = self.watch(lane) else { return };
        let running = Some(now.borrow()).filter(|now| now.task == task).map(|now| now.stop.clone());
        running.iter().for_each(CancellationToken::cancel);
        now.wait_for(|now| now.task != task).await.ok();
    }

    /// Drops every run, now and later.
    pub(crate) async fn stop_all(&self) {
        self.stop_all.cancel();
        self.announce();
        self.drivers.close();
        self.drivers.wait().await;
        lock(&self.parked).clear();
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stop_all.is_cancelled()
    }

    /// Says that some task may have changed.
    pub(super) fn announce(&self) {
        self.news.send_replace(());
    }

    pub(super) fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    pub(super) fn see(&self, agent: &str) {
        lock(&self.agents_seen).insert(agent.into(), Timestamp::now());
    }

    pub(super) fn last_seen(&self, agent: &str) -> Option<Timestamp> {
        lock(&self.agents_seen).get(agent).copied()
    }

    /// Takes what the task's last run has left open.
    pub(super) fn connections(&self, task: &str) -> Arc<Connections> {
        lock(&self.parked).remove(task).unwrap_or_default()
    }

    /// Keeps them for the task's next run, if its `ending` leads to one, unless its release is `revoked` first.
    pub(super) async fn park(
        &self,
        task: &str,
        ending: &Result<Ending, RunError>,
        connections: Arc<Connections>,
        revoked: impl Future<Output = ()> + Send + 'static,
    ) {
        let goes_on = matches!(ending, Ok(Ending::Held(_)) | Err(RunError::Model(_)));
        if !goes_on || connections.is_empty().await {
            return;
        }
        let (parked, these) = (self.parked.clone(), Arc::downgrade(&connections));
        lock(&parked).insert(task.into(), connections);
        self.drivers.spawn(self.stop_all.clone().run_until_cancelled_owned(async move {
            tokio::time::timeout(KEPT_OPEN, revoked).await.ok();
            lock(&parked).retain(|_, it| Arc::as_ptr(it) != these.as_ptr());
        }));
    }

    fn edit(&self, lane: &Lane, edit: impl FnOnce(&mut Now)) {
        if let Some(driver) = lock(&self.lanes).get(lane) {
            driver.now.send_modify(edit);
        }
    }
}
