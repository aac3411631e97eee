//! The hash chain and its signatures.

use api::audit::{AuditEntry, AuditHead};
use data_encoding::HEXLOWER;
use protocol::{Digest, PublicKey, SecretKey};
use rayon::prelude::*;

/// The SHA-256 of the entry's other fields, in their order, as a compact JSON array.
fn hash(entry: &AuditEntry) -> Digest {
    let fields = serde_json::json!([
        entry.id,
        entry.created_at,
        entry.actor,
        entry.event,
        entry.detail,
        entry.task_id,
        entry.decision,
        entry.final_status,
        entry.risk_level,
        entry.stop_score,
        entry.verified_artefacts,
        entry.missing_invalid_parts,
        entry.required_next_action,
        entry.previous,
    ]);
    Digest::of(fields.to_string().as_bytes())
}

/// The same key signs releases, so the message says what it is.
fn message(hash: Digest) -> Vec<u8> {
    format!("bundlefabric.audit.v1 {hash}").into_bytes()
}

fn is_signed_by(key: PublicKey, entry: &AuditEntry) -> bool {
    let signature = HEXLOWER.decode(entry.signature.as_bytes()).unwrap_or_default();
    key.signed(&message(entry.hash), &signature)
}

pub(super) fn seal(entry: AuditEntry, key: &SecretKey) -> AuditEntry {
    let hash = hash(&entry);
    AuditEntry { hash, signature: HEXLOWER.encode(&key.sign(&message(hash))), ..entry }
}

/// How a log differs from what was written.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Broken {
    #[error("audit entry {0} was changed after it was written")]
    Changed(String),
    #[error("audit entry {0} does not follow the one before it; an entry was removed or replaced")]
    Gap(String),
    #[error("the audit log has no entry with the hash {0}; it was cut short or rewritten")]
    HeadMissing(Digest),
    #[error("the audit log ends with a key that was retired; it was cut short or rewritten")]
    Unsucceeded,
}

/// Checks a log entry by entry, from the first.
pub(super) struct Check {
    /// The keys that may still sign, the node's present one first. A retired key never signs again.
    signers: Vec<PublicKey>,
    /// A head noted earlier, until it is found.
    awaited: Option<Digest>,
    state: Result<AuditHead, Broken>,
}

impl Check {
    pub(super) fn new(signers: Vec<PublicKey>, awaited: Option<Digest>) -> Self {
        Self { signers, awaited, state: Ok(AuditHead { entries: 0, head: None }) }
    }

    /// Takes the next entries, and says whether the log still holds.
    pub(super) fn take(&mut self, entries: &[AuditEntry]) -> bool {
        // Nearly all the time goes into signatures, and nearly always the signer stays the same.
        let Some(&signer) = self.signers.last() else { return false };
        let signed: Vec<_> = entries.par_iter().map(|it| is_signed_by(signer, it)).collect();
        entries.iter().zip(signed).all(|(entry, signed)| self.next(entry, signed.then_some(signer)))
    }

    fn next(&mut self, entry: &AuditEntry, signer: Option<PublicKey>) -> bool {
        let Ok(so_far) = &self.state else { return false };
        let has_signed = |key| signer == Some(key) || is_signed_by(key, entry);
        while self.signers.pop_if(|key| !has_signed(*key)).is_some() {}
        self.state = if hash(entry) != entry.hash || self.signers.is_empty() {
            Err(Broken::Changed(entry.id.clone()))
        } else if entry.previous != so_far.head {
            Err(Broken::Gap(entry.id.clone()))
        } else {
            Ok(AuditHead { entries: so_far.entries + 1, head: Some(entry.hash) })
        };
        self.awaited.take_if(|awaited| *awaited == entry.hash);
        self.state.is_ok()
    }

    pub(super) fn finish(self) -> Result<AuditHead, Broken> {
        let head = self.state?;
        if self.signers.len() > 1 {
            return Err(Broken::Unsucceeded);
        }
        self.awaited.map_or(Ok(head), |awaited| Err(Broken::HeadMissing(awaited)))
    }
}

#[cfg(test)]
mod tests {
    use api::audit::{FinalStatus, Ruling};

    use super::*;

    fn key(seed: u8) -> SecretKey {
        SecretKey::from_seed([seed; 32])
    }

    fn log() -> Vec<AuditEntry> {
        let mut log: Vec<AuditEntry> = Vec::new();
        for id in 1..=3 {
            let entry = AuditEntry {
                id: id.to_string(),
                created_at: jiff::Timestamp::UNIX_EPOCH,
                actor: "owner".into(),
                event: "gate.rejected".into(),
                detail: "rm -r photos".into(),
                task_id: None,
                decision: Ruling::StopRequired,
                final_status: FinalStatus::StopRequired,
                risk_level: gate::RiskLevel::Critical,
                stop_score: 70,
                verified_artefacts: "[]".into(),
                missing_invalid_parts: "[]".into(),
                required_next_action: "none".into(),
                previous: log.last().map(|entry| entry.hash),
                hash: Digest([0; 32]),
                signature: String::new(),
            };
            log.push(seal(entry, &key(1)));
        }
        log
    }

    fn verify(log: &[AuditEntry], head: Option<Digest>) -> Result<u64, Broken> {
        let mut check = Check::new(vec![key(1).public()], head);
        check.take(log);
        check.finish().map(|head| head.entries)
    }

    #[test]
    fn a_changed_entry_is_found_even_if_it_is_hashed_again() {
        let mut log = log();
        assert_eq!(verify(&log, None), Ok(3));
        log[2].decision = Ruling::Approved;
        assert_eq!(verify(&log, None), Err(Broken::Changed("3".into())));
        log[2] = seal(log[2].clone(), &key(2));
        assert_eq!(verify(&log, None), Err(Broken::Changed("3".into())));
    }

    #[test]
    fn a_removed_entry_is_found() {
        let mut log = log();
        log.remove(1);
        assert_eq!(verify(&log, None), Err(Broken::Gap("3".into())));
    }

    #[test]
    fn a_head_noted_earlier_shows_a_tail_that_was_cut_off() {
        let log = log();
        assert_eq!(verify(&log, Some(log[1].hash)), Ok(3));
        assert_eq!(verify(&log[..2], Some(log[2].hash)), Err(Broken::HeadMissing(log[2].hash)));
    }
}
