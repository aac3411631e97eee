//! The audit log: verdicts, consents, approvals and changes, each linked to the one before and signed.

mod chain;
mod export;
mod index;

use api::{
    Kind,
    audit::{AuditEntry, AuditHead, FinalStatus, GetAuditEntry, Ruling, VerifyAudit},
    events::EventKind,
};
use gate::Assessment;
use jiff::Timestamp;
use protocol::Digest;
use store::records::{Change, Order, Table, View};

pub(crate) use self::index::index_all;
use crate::{Actor, Error, Node, Result, blocking, feed, keys, ledger::Ledger};

const AUDIT: Table<u64, AuditEntry> = Table::new("audit");

/// The most characters of a detail or a finding that are kept.
const TEXT: usize = 2_000;
const CHECKED_AT_ONCE: usize = 1_024;

/// What an entry says, before it is linked and signed.
#[derive(Default)]
pub(crate) struct Note<'a> {
    pub actor: &'a str,
    pub event: &'a str,
    pub detail: String,
    pub task: Option<&'a str>,
    /// What the gate made of it.
    pub assessment: Option<&'a Assessment>,
    /// The evidence or content that was checked.
    pub artefacts: Vec<String>,
    /// Set if the thing did not go ahead: what has to happen next.
    pub stopped: Option<String>,
}

impl<'a> Note<'a> {
    pub(crate) fn new(actor: &'a str, event: &'a str, detail: String) -> Self {
        Self { actor, event, detail, ..Self::default() }
    }

    /// Names the release that was checked.
    pub(crate) fn checked(self, release: impl ToString) -> Self {
        Self { artefacts: vec![release.to_string()], ..self }
    }
}

impl Ledger {
    /// Appends `note`, redacted, as part of the change that it is about.
    pub(crate) fn audit(&self, change: &Change, note: Note) -> Result<()> {
        let entry = self.append_to_audit(change, note, Timestamp::now())?;
        feed::record(change, EventKind::AuditAppended, &entry.id)?;
        index::add(change, &[entry])
    }

    /// Only links, signs and stores the entry.
    pub(crate) fn append_to_audit(
        &self,
        change: &Change,
        note: Note,
        created_at: Timestamp,
    ) -> Result<AuditEntry> {
        let redact = |text: &str| self.secrets.redact(text).chars().take(TEXT).collect::<String>();
        let list = |items: Vec<String>| {
            serde_json::Value::from_iter(items.iter().map(|item| redact(item))).to_string()
        };
        let assessment = note.assessment.cloned().unwrap_or_default();
        let findings = assessment.findings().iter().map(|it| format!("{}: {}", it.reason, it.text));
        let (decision, final_status) = match (&note.stopped, assessment.has_gaps()) {
            (Some(_), _) => (Ruling::StopRequired, FinalStatus::StopRequired),
            (None, true) => (Ruling::Approved, FinalStatus::CompleteWithGaps),
            (None, false) => (Ruling::Approved, FinalStatus::Complete),
        };
        let last = AUDIT.last(change)?;
        let entry = AuditEntry {
            id: (last + 1).to_string(),
            created_at,
            actor: note.actor.into(),
            event: note.event.into(),
            detail: redact(&note.detail),
            task_id: note.task.map(Into::into),
            decision,
            final_status,
            risk_level: assessment.risk_level(),
            stop_score: assessment.score(),
            verified_artefacts: list(note.artefacts),
            missing_invalid_parts: list(findings.collect()),
            required_next_action: note.stopped.unwrap_or_else(|| "none".into()),
            previous: AUDIT.get(change, &last)?.map(|previous| previous.hash),
            hash: Digest([0; 32]),
            signature: String::new(),
        };
        let entry = chain::seal(entry, &self.key);
        Ok(AUDIT.put(change, &(last + 1), &entry).map(|()| entry)?)
    }

    /// Checks the whole log against this key, and that `head` is in it.
    pub(crate) fn check_audit(&self, head: Option<Digest>) -> Result<AuditHead> {
        let view = self.read()?;
        let earlier = keys::earlier(&view)?.into_iter().rev().map(|it| it.key);
        let mut check = chain::Check::new([self.me()].into_iter().chain(earlier).collect(), head);
        blocking(|| -> Result<()> {
            let mut batch = Vec::new();
            AUDIT.walk(&view, 0, Order::Rising, |_, entry| {
                batch.push(entry);
                batch.len() < CHECKED_AT_ONCE || check.take(&std::mem::take(&mut batch))
            })?;
            check.take(&batch);
            Ok(())
        })?;
        check.finish().map_err(|broken| Error::new(Kind::Conflict, broken))
    }
}

pub(crate) fn any(view: &impl View) -> Result<bool> {
    Ok(AUDIT.last(view)? > 0)
}

impl Node {
    /// Reads one entry.
    pub async fn audit_entry(
        &self,
        _: &Actor,
        GetAuditEntry { id }: GetAuditEntry,
    ) -> Result<AuditEntry> {
        let entry = AUDIT.get(&self.ledger.read()?, &id.parse().unwrap_or_default())?;
        entry
            .ok_or_else(|| Error::new(Kind::NotFound, format!("the audit log has no entry {id:?}")))
    }

    /// Checks every link and signature, and that an earlier head is still there.
    pub async fn verify_audit(
        &self,
        _: &Actor,
        VerifyAudit { head }: VerifyAudit,
    ) -> Result<AuditHead> {
        self.ledger.check_audit(head)
    }
}
