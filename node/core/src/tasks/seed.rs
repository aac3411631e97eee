//! A made-up past, for the benchmark of a large node.

use api::{
    Kind,
    tasks::{CreateTask, Finding, GateStatus, Outcome, Reason, Task, Verdict},
};
use gate::Assessment;
use jiff::{SignedDuration, Timestamp};

use super::record::{self, Record};
use crate::{
    Actor, Error, Node, Result,
    audit::{self, Note},
};

/// How far back the past goes.
const PAST: SignedDuration = SignedDuration::from_hours(90 * 24);

impl Node {
    /// Fills a new node with `count` tasks that resemble `like`, and an audit entry for each. Of
    /// each hundred, one is held, four have failed and ten have gaps.
    pub fn seed(&self, like: &Task, count: u32) -> Result<()> {
        let (actor, start) = (self.authenticate(&self.identity.token)?, Timestamp::now() - PAST);
        self.ledger.change(|change| {
            if record::any(change)? || audit::any(change)? {
                return Err(Error::new(
                    Kind::Conflict,
                    "only a new node can be given a made-up past",
                ));
            }
            for number in 1..=count {
                let at = start + PAST / count.cast_signed() * number.cast_signed();
                let (record, assessment) = made_up(like, &actor, number.into(), at);
                let event = if record.is_held() { "gate.held" } else { "gate.result" };
                let note = Note {
                    assessment: Some(&assessment),
                    stopped: record.is_held().then(|| "approve or reject it".into()),
                    ..record.note("testnet", event, "made up for a benchmark".into())
                };
                self.ledger.append_to_audit(change, note, at)?;
                record.register(change)?;
                record.store(change)?;
            }
            record::index_all(change)?;
            audit::index_all(change)
        })
    }
}

fn made_up(like: &Task, actor: &Actor, number: u64, at: Timestamp) -> (Record, Assessment) {
    use Reason::*;
    let (outcome, reasons): (_, &[_]) = match number % 100 {
        0 => (Outcome::Held, &[LegalClaim, PriceClaim, UnprovenClaim]),
        1..=4 => (Outcome::Failed, &[]),
        5..=14 => (Outcome::Answered, &[PriceClaim]),
        _ => (Outcome::Answered, &[]),
    };
    let (text, why) = (like.answer.clone().unwrap_or_default(), "nothing supports it");
    let findings =
        reasons.iter().map(|&reason| Finding { reason, text: text.clone(), why: why.into() });
    let assessment: Assessment = findings.collect();

    let mut record = Record::new(number, actor, CreateTask::default());
    record.task = Task {
        id: record.task.id,
        title: format!("{} on host{}", like.title, number % 1_009),
        assignee: Some(format!("team{}", number % 7)),
        conversation: Some(format!("talk{}", number / 10)),
        created_at: at,
        updated_at: at,
        stop_score: assessment.score(),
        gate: Verdict::new(GateStatus::Open, &assessment),
        ..like.clone()
    };
    record.end(outcome);
    if record.is_held() {
        let gate = &mut record.task.gate;
        (gate.status, gate.hold) = (GateStatus::AwaitingApproval, Some(format!("{number:010x}")));
        (gate.held, gate.blocked_at) = (record.task.answer.take(), Some(at));
    }
    (record, assessment)
}
