//! A task and its journal, as they are stored.

use std::time::Duration;

use agent::{Entry, Journal};
use api::{
    Kind,
    events::EventKind,
    tasks::{CreateTask, GateStatus, Outcome, Status, Task, Usage, Verdict},
};
use gate::Assessment;
use jiff::Timestamp;
use protocol::{Digest, ReleaseKey};
use serde::{Deserialize, Serialize};
use store::records::{Change, Order, Table, View};

use super::{
    index::{self, Trait},
    stats,
};
use crate::{Actor, Error, Result, audit::Note, channels, feed};

/// By number, which is the order they were made in.
const TASKS: Table<u64, Record> = Table::new("tasks");
/// The numbers, by id.
const NUMBERS: Table<str, u64> = Table::new("tasks.numbers");
/// The numbers of the tasks that have not ended: pending, in progress or held.
const OPEN: Table<u64, u64> = Table::new("tasks.open");
/// The same, by lane and then by number.
const QUEUED: Table<str, u64> = Table::new("tasks.queued");
/// The numbers of all tasks that have a conversation, likewise.
const CONVERSATIONS: Table<str, u64> = Table::new("tasks.conversations");
/// By the task's number, then the entry's.
const JOURNAL: Table<str, Entry> = Table::new("tasks.journal");

/// What a user is told in place of a cause that names a model's address, an account or a path.
pub(super) const PRIVATE_FAULT: &str = "the node has run into a fault; an admin can see which";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub number: u64,
    pub task: Task,
    pub request: CreateTask,
    pub actor: Actor,
    /// The release that it runs, once that is settled. It never changes after.
    pub pinned: Option<ReleaseKey>,
    /// How often it has been held.
    pub holds: u32,
    /// How long its runs have taken, for its budget.
    #[serde(default)]
    pub time_used: Duration,
    /// Whether its `error` is about the node's own models, disk or config, and so not for a user.
    #[serde(default)]
    pub error_is_private: bool,
    entries: u32,
}

/// Tasks that run one after another: those of one actor's conversation, or else one alone.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Lane(String);

impl Lane {
    pub(super) fn of_conversation(actor: &Actor, name: &str) -> Self {
        Self(format!("{}/", Digest::of(format!("{}\0{name}", actor.name()).as_bytes()).hex()))
    }

    /// Its first task that has not ended.
    pub(super) fn head(&self, view: &impl View) -> Result<Option<Record>> {
        let first = QUEUED.some_under(view, &self.0, Order::Rising, 1)?.pop();
        first.map(|number| Record::load(view, number)).transpose()
    }

    /// The numbers of the conversation's tasks, the oldest first.
    pub(super) fn numbers(&self, view: &impl View) -> Result<Vec<u64>> {
        Ok(CONVERSATIONS.under(view, &self.0)?)
    }
}

impl Record {
    pub(super) fn create(change: &Change, actor: &Actor, request: CreateTask) -> Result<Self> {
        let mut record = Self::new(last(change)? + 1, actor, request);
        record.assign(change)?;
        record.register(change)?;
        record.save(change).map(|_| record)
    }

    pub(super) fn new(number: u64, actor: &Actor, mut request: CreateTask) -> Self {
        let now = Timestamp::now();
        let task = Task {
            id: uuid::Uuid::new_v4().to_string(),
            title: std::mem::take(&mut request.title).trim().into(),
            description: request.description.take(),
            priority: request.priority.unwrap_or_default(),
            assignee: request.assignee.clone(),
            outside: false,
            conversation: request.conversation.clone(),
            created_at: now,
            updated_at: now,
            stop_score: 0,
            status: Status::Pending,
            outcome: None,
            resolution: None,
            workflow: None,
            answer: None,
            citations: Vec::new(),
            gate: Verdict::new(GateStatus::Open, &Assessment::default()),
            offer: None,
            error: None,
            usage: Usage::default(),
            retries: 0,
            retry_at: None,
            waits_for: None,
            waits_because: None,
            worker: None,
        };
        Self {
            number,
            task,
            request,
            actor: actor.clone(),
            pinned: None,
            holds: 0,
            time_used: Duration::ZERO,
            error_is_private: false,
            entries: 0,
        }
    }

    /// Lets a new task be found by its id and its conversation.
    pub(super) fn register(&self, change: &Change) -> Result<()> {
        if self.task.conversation.is_some() {
            CONVERSATIONS.put(change, &self.place_in_lane(), &self.number)?;
        }
        Ok(NUMBERS.put(change, &self.task.id, &self.number)?)
    }

    pub(super) fn load(view: &impl View, number: u64) -> Result<Self> {
        TASKS
            .get(view, &number)?
            .ok_or_else(|| Error::new(Kind::Internal, format!("task {number} has no record")))
    }

    /// The one task whose id starts with `id`.
    pub(super) fn find(view: &impl View, id: &str) -> Result<Self> {
        let numbers = if id.len() < 4 { Vec::new() } else { NUMBERS.under(view, id)? };
        match numbers[..] {
            [number] => Self::load(view, number),
            [] => Err(Error::new(Kind::NotFound, format!("no task has the id {id:?}"))
                .hint("see `bundlefabric task list`")),
            _ => Err(Error::new(
                Kind::Invalid,
                format!("the ids of several tasks start with {id:?}"),
            )),
        }
    }

    /// Refuses another's task to anyone but the owner.
    pub(super) fn of(self, actor: &Actor) -> Result<Self> {
        let others =
            || Error::new(Kind::Forbidden, "that task was made by another user or another token");
        (actor.supervises() || self.actor == *actor).then_some(self).ok_or_else(others)
    }

    /// Likewise, but that the agent which it is assigned to may see it too.
    pub(super) fn seen_by(self, actor: &Actor) -> Result<Self> {
        if self.is_for(actor) { Ok(self) } else { self.of(actor) }
    }

    /// The task as `actor` may see it. What is held, only a reviewer sees, and the agent that wrote it.
    pub(super) fn shown_to(mut self, actor: &Actor) -> Task {
        if !actor.supervises() && !self.is_for(actor) {
            let was_held = self.task.gate.held.take().is_some();
            for finding in &mut self.task.gate.findings {
                finding.text.clear();
                if was_held {
                    finding.why.clear();
                }
            }
        }
        if actor.is_guest() && self.error_is_private {
            self.task.error = self.task.error.map(|_| PRIVATE_FAULT.into());
        }
        self.task
    }

    /// The outside agent that works on it.
    pub(super) fn agent(&self) -> Option<&str> {
        self.task.assignee.as_deref().filter(|_| self.task.outside)
    }

    fn is_for(&self, actor: &Actor) -> bool {
        self.agent().is_some_and(|name| actor.agent() == Some(name))
    }

    /// Whether its agent has yet to post a result.
    pub(super) fn waits_for_agent(&self) -> bool {
        self.task.outside && self.entries == 0 && !self.has_ended()
    }

    /// Writes it back, and gives the task as it now stands.
    pub(super) fn save(&mut self, change: &Change) -> Result<Task> {
        self.task.updated_at = Timestamp::now();
        self.task.stop_score = self.task.gate.stop_score;
        let before = TASKS.get(change, &self.number)?;
        self.store(change)?;
        derive(change, &[(before.as_ref(), self)])?;
        let kind = match before {
            None => EventKind::TaskCreated,
            Some(before) if self.is_held() && !before.is_held() => EventKind::TaskHeld,
            Some(before) if self.has_ended() && !before.has_ended() => EventKind::TaskEnded,
            Some(_) => EventKind::TaskChanged,
        };
        if let EventKind::TaskHeld | EventKind::TaskEnded = kind {
            channels::announce(change, &self.actor, &self.task)?;
        }
        feed::record(change, kind, &self.task.id)?;
        Ok(self.task.clone())
    }

    /// Only writes it, and keeps it in its lane for as long as it has not ended.
    pub(super) fn store(&self, change: &Change) -> Result<()> {
        TASKS.put(change, &self.number, self)?;
        if self.has_ended() {
            OPEN.remove(change, &self.number)?;
            QUEUED.remove(change, &self.place_in_lane())?;
        } else if !QUEUED.has(change, &self.place_in_lane())? {
            OPEN.put(change, &self.number, &self.number)?;
            self.queue(change)?;
        }
        Ok(())
    }

    /// Puts it into its lane, unless it has ended since it was read.
    pub(super) fn queue(&self, change: &Change) -> Result<()> {
        if OPEN.has(change, &self.number)? {
            QUEUED.put(change, &self.place_in_lane(), &self.number)?;
        }
        Ok(())
    }

    pub(super) fn lane(&self) -> Lane {
        match &self.task.conversation {
            Some(name) => Lane::of_conversation(&self.actor, name),
            None => Lane(format!("{}/", self.number)),
        }
    }

    fn place_in_lane(&self) -> String {
        format!("{}{:020}", self.lane().0, self.number)
    }

    /// The last `limit` tasks before it in its conversation, the oldest first.
    pub(super) fn earlier(&self, view: &impl View, limit: usize) -> Result<Vec<Self>> {
        let numbers = self.lane().numbers(view)?;
        let before = &numbers[..numbers.partition_point(|it| *it < self.number)];
        before[before.len().saturating_sub(limit)..]
            .iter()
            .map(|it| Self::load(view, *it))
            .collect()
    }

    /// Retrying or cancelling it ends that.
    pub(super) fn is_dead_letter(&self) -> bool {
        self.task.outcome == Some(Outcome::DeadLetter)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.task.outcome.is_some_and(|outcome| outcome != Outcome::Held)
    }

    /// Whether it will never run again. A dead letter has ended, and may yet be retried.
    pub(super) fn is_over(&self) -> bool {
        self.has_ended() && !self.is_dead_letter()
    }

    pub(super) fn is_held(&self) -> bool {
        self.task.outcome == Some(Outcome::Held)
    }

    pub(super) fn end(&mut self, outcome: Outcome) {
        (self.task.status, self.task.outcome) = (outcome.status(), Some(outcome));
        self.task.retry_at = None;
    }

    /// Marks a hold that will never be approved.
    pub(super) fn close_hold(&mut self) {
        if self.is_held() {
            self.task.gate.status = GateStatus::Blocked;
        }
    }

    /// Appends to the journal. Save the record in the same change.
    pub(super) fn append(&mut self, change: &Change, entry: &Entry) -> Result<()> {
        if let Entry::Turn { turn, .. } = entry {
            let (sum, more) = (&mut self.task.usage, turn.usage);
            sum.steps += 1;
            sum.input_tokens += more.input;
            sum.cached_tokens += more.cached;
            sum.output_tokens += more.output;
            sum.cost = sum.cost.into_iter().chain(more.cost).reduce(|a, b| a + b);
            sum.models.insert(turn.model.clone());
            self.task.retries = 0;
        }
        self.entries += 1;
        Ok(JOURNAL.put(change, &format!("{}/{:010}", self.number, self.entries), entry)?)
    }

    pub(super) fn journal(&self, view: &impl View) -> Result<Journal> {
        Ok(Journal(JOURNAL.under(view, &format!("{}/", self.number))?))
    }

    /// An audit note about this task.
    pub(super) fn note<'a>(&'a self, actor: &'a str, event: &'a str, detail: String) -> Note<'a> {
        Note { task: Some(&self.task.id), ..Note::new(actor, event, detail) }
    }
}

/// Brings the index and the figures in line with each task, given what it was before.
fn derive(change: &Change, tasks: &[(Option<&Record>, &Record)]) -> Result<()> {
    index::update(change, tasks.iter().copied())?;
    stats::update(change, tasks.iter().map(|(before, now)| (before.map(|it| &it.task), &now.task)))
}

/// Makes the index and the figures of records that have neither.
pub(crate) fn index_all(change: &Change) -> Result<()> {
    TASKS.in_batches(change, |all| derive(change, &Vec::from_iter(all.iter().map(|it| (None, it)))))
}

pub(super) fn load_all(view: &impl View, numbers: &[u64]) -> Result<Vec<Record>> {
    Ok(TASKS.each(view, numbers)?)
}

/// The tasks that have not ended, the oldest first.
pub(super) fn open(view: &impl View) -> Result<Vec<Record>> {
    load_all(view, &OPEN.all(view)?)
}

/// The releases that tasks run which have not ended, or are dead letters and may go on.
pub(crate) fn pinned(view: &impl View) -> Result<Vec<ReleaseKey>> {
    let dead = index::all(view, Trait::Outcome(Outcome::DeadLetter))?;
    Ok(open(view)?.into_iter().chain(dead).filter_map(|it| it.pinned).collect())
}

/// The number of the latest task.
pub(super) fn last(view: &impl View) -> Result<u64> {
    Ok(TASKS.last(view)?)
}

/// Whether there has ever been a task.
pub(crate) fn any(view: &impl View) -> Result<bool> {
    Ok(last(view)? > 0)
}

/// The id of the one task whose id starts with `id`.
pub(crate) fn whole_id(view: &impl View, id: &str) -> Result<String> {
    Ok(Record::find(view, id)?.task.id)
}

/// Who made the task.
pub(crate) fn author(view: &impl View, id: &str) -> Result<Actor> {
    Ok(Record::find(view, id)?.actor)
}

pub(crate) fn is_seen_by(view: &impl View, id: &str, actor: &Actor) -> Result<bool> {
    Ok(actor.supervises() || Record::find(view, id)?.seen_by(actor).is_ok())
}
