//! Tasks that an outside agent works on. The node only hands them out and judges what comes back.

use std::time::Duration;

use agent::{Ending, Entry, Posted};
use api::{
    Kind,
    access::{Scope, Token},
    agents::{Agent, AgentStatus, ClaimTask, Claimed, ListAgents, PostResult},
    tasks::{Priority, Status, Task},
};
use gate::Threshold;
use store::records::{Change, View};

use super::{
    index::{self, Trait},
    record::Record,
};
use crate::{Actor, Error, Node, Result, access, blocking, page};

const LONGEST_WAIT: u32 = 3600;

impl Node {
    /// Lists the agents, and what each is doing.
    pub async fn list_agents(&self, actor: &Actor, call: ListAgents) -> Result<Vec<Agent>> {
        let view = self.ledger.read()?;
        let describe = |Token { name, revoked_at, .. }| {
            let own = index::all(&view, Trait::With(&name))?;
            let status = match revoked_at {
                Some(_) => AgentStatus::Revoked,
                None if own.iter().any(|it| it.task.status == Status::InProgress) => {
                    AgentStatus::Working
                }
                None if own.iter().any(|it| it.is_held()) => AgentStatus::Held,
                None => AgentStatus::Idle,
            };
            let tasks = own.into_iter().filter_map(|it| it.seen_by(actor).ok());
            let tasks = tasks.map(|it| it.shown_to(actor)).collect();
            Ok(Agent { last_seen: self.tasks.last_seen(&name), name, status, tasks })
        };
        let is_listed = |it: &Agent| {
            (it.status != AgentStatus::Revoked || !it.tasks.is_empty())
                && actor.agent().is_none_or(|name| name == it.name)
                && Some(&it.name) > call.cursor.as_ref()
        };
        let agents = access::agents(&view)?.into_iter().map(describe).collect::<Result<_>>()?;
        Ok(page(agents, is_listed, call.limit))
    }

    /// Gives an agent the most urgent of the tasks that wait for it, and nobody else that one.
    pub async fn claim_task(&self, actor: &Actor, call: ClaimTask) -> Result<Claimed> {
        let name = self.at_work(actor)?;
        let claimed = async {
            loop {
                let mut news = self.tasks.news();
                if next_for(&self.ledger.read()?, name)?.is_some()
                    && let Some(task) =
                        self.ledger.change(|change| self.claim(change, actor, name))?
                {
                    return Ok(Some(task));
                }
                if !self.has_news(&mut news).await {
                    return Ok(None);
                }
            }
        };
        let wait = Duration::from_secs(call.wait_seconds.min(LONGEST_WAIT).into());
        tokio::time::timeout(wait, claimed).await.unwrap_or(Ok(None)).map(|task| Claimed { task })
    }

    fn claim(&self, change: &Change, actor: &Actor, name: &str) -> Result<Option<Task>> {
        // Its token may have been revoked while it waited.
        is_agent(change, Some(name))?;
        let Some(mut record) = next_for(change, name)? else { return Ok(None) };
        record.task.status = Status::InProgress;
        self.ledger.audit(change, record.note(actor.name(), "task.claimed", String::new()))?;
        record.save(change).map(Some)
    }

    /// Records an agent's result, and returns when the gate has passed or held it.
    pub async fn post_result(&self, actor: &Actor, call: PostResult) -> Result<Task> {
        let name = self.at_work(actor)?;
        let PostResult { id, answer, evidence, receipts, cut_short } = call;
        if answer.trim().is_empty() {
            return Err(Error::invalid("the `answer` is empty; say what came of the task"));
        }
        // Rules that can't be read must refuse the result while the agent can still post it again.
        self.home.policy()?;
        self.learn_secrets();
        let redact = |text: String| self.ledger.secrets.redact(&text).into_owned();
        let [evidence, receipts] =
            [evidence, receipts].map(|all| all.into_iter().map(redact).collect());
        let entries =
            Entry::posted(Posted { answer: redact(answer), cut_short }, evidence, receipts);
        let record = self.ledger.change(|change| {
            let mut record = Record::find(change, &id)?;
            if record.agent() != Some(name) {
                return Err(Error::new(Kind::Forbidden, "that task is not assigned to this agent"));
            }
            let fault = match record.lane().head(change)? {
                _ if !record.waits_for_agent() => Some("that task has its result, or has ended"),
                Some(head) if head.number != record.number => {
                    Some("an earlier task of its conversation has not ended")
                }
                _ => None,
            };
            fault.map_or(Ok(()), |fault| Err(Error::new(Kind::Conflict, fault)))?;
            entries.iter().try_for_each(|entry| record.append(change, entry))?;
            record.task.status = Status::InProgress;
            self.ledger.audit(change, record.note(actor.name(), "task.result", String::new()))?;
            record.save(change).map(|_| record)
        })?;
        self.wake(record.lane());
        self.task_for(actor, &record, true).await
    }

    /// Takes a task whose result is posted to its end, or to a hold.
    pub(super) async fn judge_posted(&self, record: &Record) -> Result<()> {
        let (journal, threshold) = (
            record.journal(&self.ledger.read()?)?,
            self.home.policy()?.threshold(Threshold::default()),
        );
        let ending = blocking(|| Ending::of_posted(&journal, threshold));
        let ending = self.with_second_opinion(record, ending, threshold).await?;
        self.update(record.number, |change, record| self.conclude(change, record, ending)).map(drop)
    }

    fn at_work<'a>(&self, actor: &'a Actor) -> Result<&'a str> {
        let name = actor.agent().ok_or_else(|| {
            Error::new(Kind::Forbidden, "only an outside agent may do this")
                .hint("make its token with `bundlefabric token create --scope agent --name NAME`")
        })?;
        self.tasks.see(name);
        Ok(name)
    }
}

impl Record {
    /// Settles who works on a new task.
    pub(super) fn assign(&mut self, view: &impl View) -> Result<()> {
        self.task.outside = is_agent(view, self.task.assignee.as_deref())?;
        let call = &self.request;
        let names_means = call.bundle.is_some()
            || call.workflow.is_some()
            || call.dir.is_some()
            || !call.from.is_empty();
        match self.task.outside {
            true if names_means => Err(Error::invalid(
                "an outside agent works by its own means, so its task takes no `bundle`, `workflow`, `from` or `dir`",
            )),
            // It acts outside our sandbox, with whatever rights it has there.
            true => self.actor.may(Scope::Publish),
            false => Ok(()),
        }
    }

    /// Gives it to another agent, or changes a label.
    pub(super) fn reassign(&mut self, view: &impl View, assignee: String) -> Result<()> {
        if self.task.assignee.as_ref() == Some(&assignee) {
            return Ok(());
        }
        match (self.task.outside, is_agent(view, Some(&assignee))?) {
            (false, false) => {}
            (true, true) if self.waits_for_agent() => self.task.status = Status::Pending,
            _ => {
                let rule = "a task goes only from one outside agent to another, before its result is posted";
                return Err(Error::new(Kind::Conflict, rule).hint("cancel it, and make a new one"));
            }
        }
        self.task.assignee = Some(assignee);
        Ok(())
    }
}

/// A task for an agent that can no longer claim it would wait for ever, so that is an error.
fn is_agent(view: &impl View, name: Option<&str>) -> Result<bool> {
    match name.map(|name| access::agent(view, name)).transpose()?.flatten() {
        Some(Token { name, revoked_at: Some(_), .. }) => {
            Err(Error::new(Kind::Conflict, format!("the token of the agent {name} is revoked")))
        }
        token => Ok(token.is_some()),
    }
}

fn next_for(view: &impl View, name: &str) -> Result<Option<Record>> {
    for priority in [Priority::High, Priority::Medium, Priority::Low] {
        let mut after = 0;
        while let Some(record) =
            index::oldest(view, Trait::Unclaimed(name, priority), after, 1)?.pop()
        {
            if record.lane().head(view)?.is_some_and(|head| head.number == record.number) {
                return Ok(Some(record));
            }
            after = record.number;
        }
    }
    Ok(None)
}
