//! Tasks: durable, and run under the gate.

mod agents;
mod brief;
mod deerflow;
mod ending;
mod holds;
mod host;
mod index;
mod opinion;
mod plan;
mod queue;
mod record;
mod run;
mod scheduler;
mod seat;
mod seed;
mod settings;
mod slots;
mod stats;
mod steps;
mod transcript;
mod workers;

use api::{
    Kind,
    access::Rank,
    tasks::{
        CancelTask, CreateTask, GetTask, ListTasks, Outcome, RetryTask, Status, Task, UpdateTask,
    },
};
use store::records::{Change, View};

use self::record::Record;
pub(crate) use self::{
    index::{held_since, holds},
    record::{any, author, index_all, is_seen_by, pinned, whole_id},
    scheduler::Scheduler,
    settings::TaskSettings,
    stats::all_days,
    workers::QueueServer,
};
use crate::{
    Actor, Error, Node, Result, access, audit::Note, bundles::Among, resolve::check_intent,
};

impl Node {
    /// Records a task and starts it. All that can be found wrong at once is refused at once.
    pub async fn create_task(&self, actor: &Actor, call: CreateTask) -> Result<Task> {
        self.create_task_for(actor, actor, call, |_, _| Ok(())).await
    }

    /// The task is `actor`'s and has their rights, and the audit log names the `caller`. `also` is
    /// given the task's id, in the transaction that records it.
    pub(crate) async fn create_task_for(
        &self,
        caller: &Actor,
        actor: &Actor,
        mut call: CreateTask,
        also: impl FnOnce(&Change, &str) -> Result<()>,
    ) -> Result<Task> {
        check_title(&call.title)?;
        for path in call.dir.iter().chain(&call.project) {
            self.allowed_path(actor, path)?;
        }
        actor.may(if call.yes { Rank::Admin } else { Rank::Demo })?;
        call.dir = call.dir.map(|dir| self.allowed_dir(&dir)).transpose()?;
        if call.write && call.dir.is_none() {
            return Err(Error::new(Kind::Invalid, "`write` needs a `dir`"));
        }
        if let Some(reference) = &call.bundle {
            self.viewer_in(actor, call.project.as_deref())?.find(reference, Among::All)?;
        }
        self.learn_secrets();
        // The record then has a site's snapshot, and not a URL with its credentials.
        call.from = self.all_readable(actor, &call.from).await?;
        let redact = |text: &str| self.ledger.secrets.redact(text).into_owned();
        (call.title, call.description) =
            (redact(&call.title), call.description.as_deref().map(redact));

        let (wait, intake) = (call.wait, self.tasks.intake.lock().await);
        let record = self.ledger.change(|change| {
            access::count_task(change, actor)?;
            let record = Record::create(change, actor, call)?;
            check_intent(record.task.intent())?;
            also(change, &record.task.id)?;
            // The log outlives the task and may be handed to others, so it does not hold the intent.
            let whose = (actor != caller).then(|| format!("for {}", actor.name()));
            let note = record.note(caller.name(), "task.created", whose.unwrap_or_default());
            self.ledger.audit(change, note)?;
            Ok(record)
        })?;
        drop(intake);
        self.wake(record.lane());
        self.task_for(caller, &record, wait).await
    }

    /// Lists the tasks that `actor` may see, the newest first.
    pub async fn list_tasks(&self, actor: &Actor, call: ListTasks) -> Result<Vec<Task>> {
        index::list(&self.ledger.read()?, actor, &call)
    }

    /// Reads one task.
    pub async fn task(&self, actor: &Actor, GetTask { id, wait }: GetTask) -> Result<Task> {
        let record = Record::find(&self.ledger.read()?, &id)?.seen_by(actor)?;
        self.task_for(actor, &record, wait).await
    }

    /// Changes a task's labels or its priority, or gives it to another agent.
    pub async fn update_task(&self, actor: &Actor, call: UpdateTask) -> Result<Task> {
        call.title.as_deref().map(check_title).transpose()?;
        let record = self.ledger.change(|change| {
            let mut record = Record::find(change, &call.id)?;
            call.assignee.map(|assignee| record.reassign(change, assignee)).transpose()?;
            let task = &mut record.task;
            if let Some(title) = call.title {
                task.description = Some(task.intent().into());
                task.title = self.ledger.secrets.redact(&title).into_owned();
            }
            let priority = call.priority.unwrap_or(task.priority);
            let before = std::mem::replace(&mut task.priority, priority);
            self.tasks.queues().for_each(|queue| queue.reorder(record.number, before, priority));
            self.ledger.audit(change, record.note(actor.name(), "task.updated", String::new()))?;
            record.save(change).map(|_| record)
        })?;
        self.tasks.announce();
        Ok(record.task)
    }

    /// Ends a task that has not ended, and kills its commands; or drops a dead letter.
    pub async fn cancel_task(&self, actor: &Actor, CancelTask { id }: CancelTask) -> Result<Task> {
        let record = self.ledger.change(|change| {
            let mut record = Record::find(change, &id)?.of(actor)?;
            if record.is_over() {
                return Err(Error::new(Kind::Conflict, "that task has ended already"));
            }
            record.close_hold();
            record.end(Outcome::Cancelled);
            let note = record.note(actor.name(), "task.cancelled", String::new());
            self.ledger.audit(change, Note { stopped: Some("none".into()), ..note })?;
            record.save(change).map(|_| record)
        })?;
        self.tasks.stop(&record.lane(), record.number).await;
        self.clean_up(&record);
        self.wake(record.lane());
        Ok(record.shown_to(actor))
    }

    /// Goes on with a task that was cut off or is a dead letter, or asks an ended one's intent again.
    pub async fn retry_task(
        &self,
        actor: &Actor,
        RetryTask { id, bundle, wait }: RetryTask,
    ) -> Result<Task> {
        let record = self.ledger.change(|change| {
            let mut record = Record::find(change, &id)?.of(actor)?;
            if bundle.is_some() && !record.is_over() {
                return Err(Error::new(Kind::Conflict, "a task that goes on keeps its bundle"));
            }
            // It keeps its journal, so that what it has done is not done again.
            // An agent that has died leaves its task claimed.
            let is_set_back = record.is_dead_letter() || record.waits_for_agent();
            if is_set_back {
                access::count_task(change, actor)?;
                let task = &mut record.task;
                (task.status, task.outcome, task.error, task.retries) =
                    (Status::Pending, None, None, 0);
                record.save(change)?;
            }
            if is_set_back || self.is_cut_off(change, &record)? {
                self.ledger
                    .audit(change, record.note(actor.name(), "task.retried", String::new()))?;
            }
            Ok(record)
        })?;
        if record.has_ended() {
            // Consent was for what the REF named then.
            let (title, description) = (record.task.title.clone(), record.task.description.clone());
            let again = CreateTask {
                title,
                description,
                assignee: record.task.assignee.clone(),
                bundle: bundle.or(record.request.bundle.clone()),
                yes: false,
                wait,
                ..record.request.clone()
            };
            // A user's intent stays theirs, or an admin's retry would give it an admin's reach.
            let author = match record.actor.is_guest() {
                true => access::as_now(&self.ledger.read()?, &record.actor)?,
                false => actor.clone(),
            };
            return self.create_task_for(actor, &author, again, |_, _| Ok(())).await;
        }
        self.enqueue(std::slice::from_ref(&record))?;
        self.wake(record.lane());
        self.task_for(actor, &record, wait).await
    }

    /// Whether it should be running and is not, as after the end of the process that ran it.
    fn is_cut_off(&self, view: &impl View, record: &Record) -> Result<bool> {
        let lane = record.lane();
        Ok(record.task.outcome.is_none()
            && self.tasks.watch(&lane).is_none()
            && !lane.head(view)?.is_some_and(|head| head.is_held()))
    }
}

fn check_title(title: &str) -> Result<()> {
    if (1..=CreateTask::TITLE).contains(&title.trim().chars().count()) {
        return Ok(());
    }
    Err(Error::new(
        Kind::Invalid,
        format!("a task's title has 1 to {} characters", CreateTask::TITLE),
    )
    .hint("a longer intent goes in `description`"))
}
