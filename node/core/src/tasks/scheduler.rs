//! When tasks run: those of one conversation in order, and the others side by side.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::lock;

/// The most tasks that run at once.
const SIDE_BY_SIDE: usize = 16;

pub(crate) struct Scheduler {
    /// By turn. A task that is approved while its run is still ending has two for a moment.
    runs: Arc<Mutex<BTreeMap<u64, Run>>>,
    slots: Arc<Semaphore>,
    stop_all: CancellationToken,
}

#[derive(Clone)]
struct Run {
    task: u64,
    conversation: Option<String>,
    stop: CancellationToken,
    ended: CancellationToken,
}

impl Default for Scheduler {
    fn default() -> Self {
        let slots = Arc::new(Semaphore::new(SIDE_BY_SIDE));
        Self { runs: Arc::default(), slots, stop_all: CancellationToken::new() }
    }
}

impl Scheduler {
    /// Runs `work` after every earlier run of the same task or conversation.
    pub(super) fn start(
        &self,
        task: u64,
        conversation: Option<String>,
        work: impl Future<Output = ()> + Send + 'static,
    ) {
        let run = Run {
            task,
            conversation,
            stop: self.stop_all.child_token(),
            ended: CancellationToken::new(),
        };
        let mut runs = lock(&self.runs);
        let comes_first = |it: &&Run| {
            it.task == task || (it.conversation.is_some() && it.conversation == run.conversation)
        };
        let earlier: Vec<_> =
            runs.values().filter(comes_first).map(|it| it.ended.clone()).collect();
        let turn = runs.last_key_value().map_or(0, |(last, _)| last + 1);
        runs.insert(turn, run.clone());

        let slots = self.slots.clone();
        let running = tokio::spawn(run.stop.run_until_cancelled_owned(async move {
            for ended in earlier {
                ended.cancelled().await;
            }
            let _slot = slots.acquire().await;
            work.await;
        }));
        // A task of its own, so that those who wait are let go even if the work panics.
        let runs = self.runs.clone();
        tokio::spawn(async move {
            let _ = running.await;
            lock(&runs).remove(&turn);
            run.ended.cancel();
        });
    }

    pub(super) fn is_running(&self, task: u64) -> bool {
        !self.runs(|run| run.task == task).is_empty()
    }

    /// Returns once the task is not running.
    pub(super) async fn wait(&self, task: u64) {
        ended(self.runs(|run| run.task == task)).await;
    }

    /// Drops the task's run, which kills its commands.
    pub(super) async fn stop(&self, task: u64) {
        let runs = self.runs(|run| run.task == task);
        runs.iter().for_each(|run| run.stop.cancel());
        ended(runs).await;
    }

    /// Drops every run, now and later.
    pub(crate) async fn stop_all(&self) {
        self.stop_all.cancel();
        ended(self.runs(|_| true)).await;
    }

    fn runs(&self, test: impl Fn(&Run) -> bool) -> Vec<Run> {
        lock(&self.runs).values().filter(|run| test(run)).cloned().collect()
    }
}

async fn ended(runs: Vec<Run>) {
    for run in runs {
        run.ended.cancelled().await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::{mpsc, oneshot};

    use super::*;

    #[tokio::test]
    async fn a_conversation_runs_in_order_while_another_runs_beside_it() {
        let scheduler = Scheduler::default();
        let (log, mut logged) = mpsc::unbounded_channel();
        let (release, released) = oneshot::channel::<()>();
        let say = |word: &'static str| {
            let log = log.clone();
            async move { log.send(word).unwrap() }
        };
        let first = say("first");
        scheduler.start(1, Some("a".into()), async {
            released.await.unwrap();
            first.await;
        });
        scheduler.start(2, Some("a".into()), say("cancelled"));
        scheduler.start(3, Some("a".into()), say("second"));
        scheduler.start(4, Some("b".into()), say("beside"));

        scheduler.stop(2).await;
        assert_eq!(logged.recv().await, Some("beside"));
        release.send(()).unwrap();
        scheduler.wait(3).await;
        assert_eq!([logged.recv().await, logged.recv().await], [Some("first"), Some("second")]);
    }
}
