//! When tasks run: those of a lane strictly in order, lanes side by side, and again after a pause.

use std::time::Duration;

use agent::{News, RunError};
use api::{
    Kind,
    events::EventKind,
    tasks::{Outcome, Progress, Status, Task, WatchTask},
};
use jiff::Timestamp;
use store::records::Change;
use tokio::sync::watch;

use super::record::{self, Lane, PRIVATE_FAULT, Record};
use crate::{Actor, Error, Node, Result, audit::Note};

/// The first pause before a task is tried again. Each is four times the one before, up to an hour.
const PAUSE: Duration = Duration::from_secs(1);

impl Node {
    /// Waits for news of a task, or until it ends or is held.
    pub async fn watch_task(
        &self,
        actor: &Actor,
        WatchTask { id, after }: WatchTask,
    ) -> Result<Progress> {
        let record = Record::find(&self.ledger.read()?, &id)?.seen_by(actor)?;
        let news = async {
            let mut now = self.tasks.watch(&record.lane())?;
            let now =
                now.wait_for(|it| it.task == record.number && it.progress.number > after).await;
            let now = now.ok()?;
            // What has a finding may yet be held, and only a reviewer sees that.
            let text = if actor.supervises() { &now.progress.text } else { &now.flawless };
            let mut progress = Progress { text: text.clone(), ..now.progress.clone() };
            if actor.is_guest() && !progress.troubles.is_empty() {
                progress.troubles = vec![PRIVATE_FAULT.into()];
            }
            Some(progress)
        };
        tokio::select! {
            biased;
            task = self.task_for(actor, &record, true) => Ok(Progress { task: Some(task?), ..Progress::default() }),
            Some(progress) = news => Ok(progress),
        }
    }

    /// Passes on news of a task that runs.
    pub(super) fn tell(&self, record: &Record, news: News) {
        self.tasks.tell(&record.lane(), news);
        self.ledger.feed.mention(EventKind::TaskProgress, &record.task.id);
    }

    /// The task as it stands: now, or with `wait` once it has ended, is held, or is behind one that is.
    pub(super) async fn task_for(
        &self,
        actor: &Actor,
        record: &Record,
        wait: bool,
    ) -> Result<Task> {
        let lane = record.lane();
        loop {
            let mut news = self.tasks.news();
            let now = self.tasks.watch(&lane).filter(|_| wait);
            let seen = now.as_ref().map(|now| (now.borrow().run, now.borrow().task));
            let view = self.ledger.read()?;
            let mut record = Record::load(&view, record.number)?;
            if let (Some(mut now), Some((run, running))) = (now, seen)
                && (record.task.outcome.is_none() || running == record.number)
            {
                drop(view);
                now.wait_for(|now| now.run != run).await.ok();
                continue;
            }
            if record.task.outcome.is_none() {
                let head = lane.head(&view)?;
                drop(view);
                let is_out = head.as_ref().is_some_and(|it| it.task.outside && !it.is_held());
                if wait && is_out && self.has_news(&mut news).await {
                    continue;
                }
                record.task.waits_for = head.filter(Record::is_held).map(|it| it.task.id);
                record.task.waits_because =
                    self.tasks.dispatch.get().and_then(|it| it.holds_up(&record));
            }
            return Ok(record.shown_to(actor));
        }
    }

    /// Waits until some task may have changed. With no daemon no agent can call, so it says no at once.
    pub(super) async fn has_news(&self, news: &mut watch::Receiver<()>) -> bool {
        self.mesh.get().is_some() && !self.tasks.is_stopping() && news.changed().await.is_ok()
    }

    /// Takes up the tasks that an earlier process left unfinished.
    pub(crate) fn resume_tasks(&self) -> Result<()> {
        let open = record::open(&self.ledger.read()?)?;
        self.enqueue(&open)?;
        open.iter().for_each(|record| self.wake(record.lane()));
        Ok(())
    }

    /// Puts tasks into their lanes that were stored before there were lanes.
    pub(super) fn enqueue(&self, records: &[Record]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        self.ledger.change(|change| records.iter().try_for_each(|it| it.queue(change)))
    }

    /// Has the tasks of `lane` run, up to one that is held or waits for its agent.
    pub(super) fn wake(&self, lane: Lane) {
        if !self.tasks.wake(&lane) {
            return;
        }
        let node = self.clone();
        self.tasks.drivers.spawn(async move {
            loop {
                let has_run = node.run_next(&lane).await.unwrap_or_else(|error| {
                    tracing::warn!("a task can't go on, and that could not be recorded: {error}");
                    false
                });
                let is_done = !has_run && node.tasks.retire(&lane);
                node.tasks.announce();
                if is_done {
                    return;
                }
            }
        });
    }

    async fn run_next(&self, lane: &Lane) -> Result<bool> {
        let next = lane.head(&self.ledger.read()?)?;
        let Some(record) =
            next.filter(|it| !it.is_held() && !it.waits_for_agent() && !self.tasks.is_stopping())
        else {
            return Ok(false);
        };
        let (node, number, stop) =
            (self.clone(), record.number, self.tasks.begin(lane, record.number));
        // In a task of its own, so that a panic fails only this one.
        let run =
            tokio::spawn(stop.run_until_cancelled_owned(async move { node.in_turn(number).await }));
        let ended = run.await.unwrap_or_else(|panic| Some(Err(Error::new(Kind::Internal, panic))));
        if let Some(Err(error)) = ended {
            self.update(number, |change, record| {
                record.end(Outcome::Failed);
                record.error_is_private =
                    !matches!(error.kind(), Kind::Forbidden | Kind::NotFound | Kind::Conflict);
                self.note_end(change, record, "task.failed", &error.in_full())
            })?;
        }
        Ok(true)
    }

    async fn in_turn(&self, number: u64) -> Result<()> {
        let record = Record::load(&self.ledger.read()?, number)?;
        if let (Some(at), Some(cause)) = (record.task.retry_at, &record.task.error) {
            let pause = Duration::try_from(Timestamp::now().duration_until(at)).unwrap_or_default();
            let trouble = format!("{cause}; trying again in {:.0} s", pause.as_secs_f64().ceil());
            self.tell(&record, News::Trouble(trouble));
            tokio::time::sleep(pause).await;
        }
        let seat = self.queue_for(&record)?.seat(self, &record).await?;
        self.advance(number, seat).await
    }

    /// Sets a task back whose model may answer later or whose worker was lost, unless that was tried too often.
    pub(super) fn put_off(
        &self,
        change: &Change,
        record: &mut Record,
        fault: &RunError,
    ) -> Result<()> {
        record.error_is_private = true;
        match fault.retry_after() {
            None => record.end(Outcome::Failed),
            Some(_) if record.task.retries >= self.home.config()?.tasks.retries => {
                record.end(Outcome::DeadLetter)
            }
            Some(wanted) => {
                let pause = wanted.max(PAUSE * 4_u32.saturating_pow(record.task.retries).min(3600));
                let task = &mut record.task;
                task.retry_at = Timestamp::now().checked_add(pause).ok();
                task.error = Some(self.ledger.secrets.redact(&fault.to_string()).into_owned());
                (task.status, task.retries) = (Status::Pending, task.retries + 1);
                return Ok(());
            }
        }
        self.note_end(change, record, "task.failed", &fault.to_string())
    }

    /// Says on the task and in the audit log why it has ended with no answer.
    pub(super) fn note_end(
        &self,
        change: &Change,
        record: &mut Record,
        event: &str,
        why: &str,
    ) -> Result<()> {
        let why = self.ledger.secrets.redact(why);
        record.task.error = Some(why.clone().into());
        let note =
            record.note(record.actor.name(), event, why.lines().next().unwrap_or_default().into());
        self.ledger.audit(change, Note { stopped: Some("none".into()), ..note })
    }
}
