//! Finds tasks by what they are, without reading the others.

use std::{collections::BTreeSet, ops::Range};

use api::tasks::{ListTasks, Outcome, Priority, RiskLevel, Status, Task};
use store::records::{Change, Order, Posting, Postings, Term, View};
use unicode_segmentation::UnicodeSegmentation;

use super::record::{self, Record};
use crate::{Actor, Result, term};

const INDEX: Postings = Postings::new("tasks.index");

/// Something that is true of some tasks. The index stores these, so each keeps its spelling.
pub(super) enum Trait<'a> {
    Status(Status),
    Outcome(Outcome),
    Assignee(&'a str),
    Conversation(&'a str),
    Gaps,
    Word(&'a str),
    /// It was made by that actor, or is assigned to it.
    Of(&'a Actor),
    /// It is assigned to that outside agent.
    For(&'a str),
    /// It has not ended, and that outside agent is to work on it.
    With(&'a str),
    Unclaimed(&'a str, Priority),
    WaitsOn(&'a str),
}

impl Trait<'_> {
    fn term(&self) -> Term {
        match self {
            Self::Status(status) => term("status", status),
            Self::Outcome(outcome) => term("outcome", outcome),
            Self::Assignee(name) => term("assignee", name),
            Self::Conversation(name) => term("conversation", name),
            Self::Gaps => term("gaps", &true),
            Self::Word(word) => term("word", &word.to_lowercase()),
            Self::Of(actor) => match actor.agent() {
                Some(agent) => Self::For(agent).term(),
                None => term("of", &actor.name()),
            },
            Self::For(agent) => term("for", agent),
            Self::With(agent) => term("with", agent),
            Self::Unclaimed(agent, priority) => term("unclaimed", &(agent, priority)),
            Self::WaitsOn(hold) => term("hold", hold),
        }
    }
}

fn terms(record: &Record) -> BTreeSet<Term> {
    let (task, agent) = (&record.task, record.agent());
    let has_gaps = task.outcome == Some(Outcome::Answered)
        && matches!(task.gate.risk_level, RiskLevel::Medium | RiskLevel::High);
    let traits = [
        Some(Trait::Status(task.status)),
        Some(Trait::Of(&record.actor)),
        task.outcome.map(Trait::Outcome),
        task.assignee.as_deref().map(Trait::Assignee),
        task.conversation.as_deref().map(Trait::Conversation),
        has_gaps.then_some(Trait::Gaps),
        agent.map(Trait::For),
        agent.filter(|_| !record.has_ended()).map(Trait::With),
        agent
            .filter(|_| task.status == Status::Pending)
            .map(|it| Trait::Unclaimed(it, task.priority)),
        task.gate.hold.as_deref().filter(|_| record.is_held()).map(Trait::WaitsOn),
    ];
    traits.into_iter().flatten().chain(words(&task.title)).map(|it| it.term()).collect()
}

fn words(text: &str) -> impl Iterator<Item = Trait<'_>> {
    let parts = text.unicode_words().flat_map(|word| word.split(['.', ':', '\'', '’', '_']));
    parts.filter(|part| !part.is_empty()).map(Trait::Word)
}

/// Takes in what has become of each task, given what it was before.
pub(super) fn update<'a>(
    change: &Change,
    tasks: impl Iterator<Item = (Option<&'a Record>, &'a Record)>,
) -> Result<()> {
    let mut postings = Vec::new();
    for (before, now) in tasks {
        let (old, new, row) = (before.map(terms).unwrap_or_default(), terms(now), now.number);
        let differing = old.symmetric_difference(&new);
        postings.extend(differing.map(|&term| Posting { term, row, has: new.contains(&term) }));
    }
    Ok(INDEX.apply(change, postings)?)
}

fn numbers(
    view: &impl View,
    traits: &[Trait],
    among: Range<u64>,
    order: Order,
    limit: usize,
) -> Result<Vec<u64>> {
    let terms = Vec::from_iter(BTreeSet::from_iter(traits.iter().map(Trait::term)));
    Ok(INDEX.find(
        view,
        &terms,
        among.start..among.end.min(record::last(view)? + 1),
        order,
        limit,
    )?)
}

/// The first `limit` tasks with that trait after the number `after`, the oldest first.
pub(super) fn oldest(view: &impl View, it: Trait, after: u64, limit: usize) -> Result<Vec<Record>> {
    record::load_all(view, &numbers(view, &[it], after + 1..u64::MAX, Order::Rising, limit)?)
}

/// Every task with that trait, the oldest first.
pub(super) fn all(view: &impl View, it: Trait) -> Result<Vec<Record>> {
    oldest(view, it, 0, usize::MAX)
}

/// How many tasks wait for a person.
pub(crate) fn holds(view: &impl View) -> Result<usize> {
    let held = [Trait::Outcome(Outcome::Held)];
    Ok(numbers(view, &held, 1..u64::MAX, Order::Rising, usize::MAX)?.len())
}

/// Since when each of them has waited.
pub(crate) fn held_since(view: &impl View) -> Result<Vec<jiff::Timestamp>> {
    let held = all(view, Trait::Outcome(Outcome::Held))?;
    Ok(held.iter().map(|it| it.task.gate.blocked_at.unwrap_or(it.task.updated_at)).collect())
}

/// The page that `call` asks for, as `actor` may see it.
pub(super) fn list(view: &impl View, actor: &Actor, call: &ListTasks) -> Result<Vec<Task>> {
    let limit = crate::page_size(call.limit.unwrap_or(100))?;
    let last = call.cursor.as_ref().map(|id| Record::find(view, id)?.seen_by(actor)).transpose()?;
    let text = call.text.as_deref().unwrap_or_default().trim();
    if !text.is_empty() && words(text).next().is_none() {
        return Ok(Vec::new());
    }
    let traits = [
        (call.mine || !actor.supervises()).then_some(Trait::Of(actor)),
        call.dead.then_some(Trait::Outcome(Outcome::DeadLetter)),
        call.status.map(Trait::Status),
        call.outcome.map(Trait::Outcome),
        call.assignee.as_deref().map(Trait::Assignee),
        call.conversation.as_deref().map(Trait::Conversation),
        call.gaps.then_some(Trait::Gaps),
    ];
    let traits = Vec::from_iter(traits.into_iter().flatten().chain(words(text)));
    let among = 1..last.map_or(u64::MAX, |last| last.number);
    let records = record::load_all(view, &numbers(view, &traits, among, Order::Falling, limit)?)?;
    records.into_iter().map(|it| Ok(it.seen_by(actor)?.shown_to(actor))).collect()
}
