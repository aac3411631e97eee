//! The gate, as people meet it: checks, holds, and their word on a hold.

use agent::{Entry, Held};
use api::{
    Kind,
    tasks::{
        Approve, Check, GateStatus, GetTask, ListHolds, Outcome, Reject, Review, Status, Task,
        Verdict,
    },
};
use data_encoding::HEXLOWER;
use gate::{Assessment, Context, Evidence, Finding, Threshold};
use jiff::Timestamp;
use protocol::Limits;
use store::records::Change;

use super::{
    index::{self, Trait},
    record::Record,
};
use crate::{Actor, Error, Node, Result, audit::Note, blocking, page_size, random};

impl Node {
    /// Judges a command, or an answer against its evidence. Nothing runs, and nothing is held.
    pub async fn check(
        &self,
        actor: &Actor,
        Check { command, answer, evidence, receipts }: Check,
    ) -> Result<Verdict> {
        let policy = &self.home.policy()?;
        let assessment = match (command, answer) {
            (Some(command), None) => {
                Limits::INTENT.check(command.len())?;
                let node_home = Some(self.home.path().into());
                blocking(|| {
                    gate::check_command(
                        &command,
                        &Context { node_home, policy, ..Context::default() },
                    )
                })
            }
            (None, Some(answer)) => {
                let [passages, receipts] =
                    [&evidence, &receipts].map(|all| all.iter().map(String::as_str).collect());
                let evidence = Evidence { passages, receipts, cut_short: false };
                let own = blocking(|| gate::check_result(&answer, &evidence));
                own.findings()
                    .iter()
                    .cloned()
                    .chain(self.second_opinion(actor, &answer, &evidence).await?)
                    .collect()
            }
            _ => return Err(Error::new(Kind::Invalid, "give either a `command` or an `answer`")),
        };
        let stops = policy.threshold(Threshold::default()).stops(&assessment);
        Ok(Verdict::new(
            if stops { GateStatus::Blocked } else { GateStatus::Open },
            &self.redacted(&assessment),
        ))
    }

    /// Lists the tasks that wait for a person, the oldest first.
    pub async fn list_holds(
        &self,
        _: &Actor,
        ListHolds { limit, cursor }: ListHolds,
    ) -> Result<Vec<Task>> {
        let view = self.ledger.read()?;
        let last =
            cursor.map(|id| Record::find(&view, &id)).transpose()?.map_or(0, |last| last.number);
        let limit = page_size(limit.unwrap_or(api::LONGEST_PAGE))?;
        let held = index::oldest(&view, Trait::Outcome(Outcome::Held), last, limit)?;
        Ok(held.into_iter().map(|record| record.task).collect())
    }

    /// Releases one hold, once. The task goes on; this returns when it ends or is held again.
    pub async fn approve(&self, actor: &Actor, Approve { review }: Approve) -> Result<Task> {
        let id = self.release(actor, &review)?;
        self.task(actor, GetTask { id, wait: true }).await
    }

    /// The same without waiting. It gives the task's id.
    pub(crate) fn release(&self, actor: &Actor, review: &Review) -> Result<String> {
        let record = self.rule_on(actor, review, "gate.approved", |change, record| {
            let gate = &mut record.task.gate;
            gate.status = GateStatus::Open;
            (gate.approved_by, gate.approved_at) =
                (Some(actor.name().into()), Some(Timestamp::now()));
            (record.task.status, record.task.outcome) = (Status::InProgress, None);
            record.append(change, &Entry::Approved)
        })?;
        self.wake(record.lane());
        Ok(record.task.id)
    }

    /// Refuses a hold, which ends its task.
    pub async fn reject(&self, actor: &Actor, Reject { review }: Reject) -> Result<Task> {
        let record = self.rule_on(actor, &review, "gate.rejected", |_, record| {
            record.close_hold();
            record.end(Outcome::Rejected);
            Ok(())
        })?;
        self.clean_up(&record);
        self.wake(record.lane());
        Ok(record.task)
    }

    /// Ends a run with a hold.
    pub(super) fn hold(&self, change: &Change, record: &mut Record, held: Held) -> Result<()> {
        let id = HEXLOWER.encode(&random::<5>());
        let text = self.ledger.secrets.redact(held.subject.text()).into_owned();
        let note = Note {
            assessment: Some(&held.assessment),
            stopped: Some(format!("approve or reject hold {id}")),
            ..record.note(record.actor.name(), "gate.held", text.clone())
        };
        self.ledger.audit(change, note)?;
        let verdict = Verdict::new(GateStatus::AwaitingApproval, &self.redacted(&held.assessment));
        record.task.gate = Verdict {
            hold: Some(id),
            held: Some(text),
            blocked_at: Some(Timestamp::now()),
            ..verdict
        };
        record.holds += 1;
        record.end(Outcome::Held);
        record.append(change, &Entry::Held(held))
    }

    fn rule_on(
        &self,
        actor: &Actor,
        review: &Review,
        event: &str,
        rule: impl FnOnce(&Change, &mut Record) -> Result<()>,
    ) -> Result<Record> {
        if review.reason.trim().is_empty() {
            return Err(Error::new(Kind::Invalid, "give a reason; it goes into the audit log"));
        }
        self.ledger.change(|change| {
            let mut record = reviewed(change, review)?;
            rule(change, &mut record)?;
            let gate = &record.task.gate;
            let detail =
                format!("hold {}: {}", gate.hold.as_deref().unwrap_or_default(), review.reason);
            let note = Note {
                assessment: Some(&gate.findings.iter().cloned().collect()),
                stopped: record.has_ended().then(|| "none".into()),
                ..record.note(actor.name(), event, detail)
            };
            self.ledger.audit(change, note)?;
            record.save(change).map(|_| record)
        })
    }

    pub(crate) fn redacted(&self, assessment: &Assessment) -> Assessment {
        let redact = |text| self.ledger.secrets.redact(text).into_owned();
        let findings = assessment.findings().iter();
        findings
            .map(|it| Finding { reason: it.reason, text: redact(&it.text), why: redact(&it.why) })
            .collect()
    }
}

/// The held task that `review` is about. A word on one hold must never release another.
fn reviewed(change: &Change, Review { task_id, hold, .. }: &Review) -> Result<Record> {
    let gone =
        |message: String| Error::new(Kind::NotFound, message).hint("see `bundlefabric gate list`");
    let record = match (task_id, hold) {
        (Some(id), _) => Record::find(change, id)?,
        (None, Some(id)) => {
            let found = index::all(change, Trait::WaitsOn(id))?.pop();
            found.ok_or_else(|| gone(format!("no hold {id:?} is waiting")))?
        }
        (None, None) => return Err(Error::new(Kind::Invalid, "name a `taskId` or a `hold`")),
    };
    let fault = match hold {
        _ if !record.is_held() => "that task is not held",
        Some(_) if *hold != record.task.gate.hold => "that is not the hold that the task waits on",
        None if record.holds > 1 => "that task has been held before, so name the `hold`",
        _ => return Ok(record),
    };
    Err(Error::new(Kind::Conflict, fault).hint("see `bundlefabric gate list`"))
}
