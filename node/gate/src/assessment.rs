//! Findings, the score that they add up to, and the score at which the gate stops.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Reason;

/// One objection, tied to the words that caused it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// The kind of objection.
    pub reason: Reason,
    /// The words that caused it.
    pub text: String,
    /// One line that a reviewer can act on.
    pub why: String,
}

/// All that the gate found in one action or result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assessment {
    findings: Vec<Finding>,
}

impl Assessment {
    /// Each finding once, in the order found.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The distinct reasons, in the order that [`Reason`] declares them.
    pub fn reasons(&self) -> Vec<Reason> {
        let distinct: BTreeSet<_> = self.findings.iter().map(|finding| finding.reason).collect();
        distinct.into_iter().collect()
    }

    /// The sum of the weights of the distinct reasons, at most 100.
    pub fn score(&self) -> u8 {
        self.reasons().into_iter().map(Reason::weight).fold(0, u8::saturating_add).min(100)
    }

    /// The band that the score lies in.
    pub fn risk_level(&self) -> RiskLevel {
        RiskLevel::of(self.score())
    }

    /// Whether the score is 20 or more, so that a delivered result is listed for review.
    pub fn has_gaps(&self) -> bool {
        self.risk_level() > RiskLevel::Low
    }
}

impl FromIterator<Finding> for Assessment {
    fn from_iter<I: IntoIterator<Item = Finding>>(findings: I) -> Self {
        let mut seen = HashSet::new();
        Self { findings: findings.into_iter().filter(|it| seen.insert(it.clone())).collect() }
    }
}

/// A band of scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RiskLevel {
    /// 0 to 19.
    Low,
    /// 20 to 44.
    Medium,
    /// 45 to 69.
    High,
    /// 70 to 100.
    Critical,
}

impl RiskLevel {
    /// The band that `score` lies in.
    pub const fn of(score: u8) -> Self {
        match score {
            0..20 => Self::Low,
            20..45 => Self::Medium,
            45..HARD_STOP => Self::High,
            HARD_STOP.. => Self::Critical,
        }
    }
}

impl fmt::Display for RiskLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

const HARD_STOP: u8 = 70;

/// The score from which an action or result waits for a person: 70, or lower if the owner says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Threshold(u8);

/// A threshold outside 1 to 70.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the gate's threshold must be from 1 to {HARD_STOP}, not {0}: it can be lowered, never raised"
)]
pub struct ThresholdError(i64);

impl Threshold {
    pub(crate) const FOR_CHANNEL: Self = Self(45);

    /// Whether `assessment` must wait for a person.
    pub fn stops(self, assessment: &Assessment) -> bool {
        assessment.score() >= self.0
    }
}

impl Default for Threshold {
    fn default() -> Self {
        Self(HARD_STOP)
    }
}

impl TryFrom<i64> for Threshold {
    type Error = ThresholdError;

    fn try_from(score: i64) -> Result<Self, ThresholdError> {
        match u8::try_from(score) {
            Ok(score @ 1..=HARD_STOP) => Ok(Self(score)),
            _ => Err(ThresholdError(score)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Reason::*;

    fn of(reasons: &[Reason]) -> Assessment {
        let finding = |(n, &reason)| Finding { reason, text: format!("{n}"), why: String::new() };
        reasons.iter().enumerate().map(finding).collect()
    }

    #[test]
    fn a_reason_counts_once_and_the_score_ends_at_100() {
        assert_eq!(of(&[PriceClaim, UnprovenClaim, PriceClaim]).score(), 45);
        assert_eq!(
            of(&[RemoteCode, OpaqueCommand, SecretExposure, DestructiveAction]).score(),
            100
        );
    }

    #[test]
    fn all_64_sets_of_the_reasons_on_a_result_have_their_score_and_level() {
        let weights = [
            (PriceClaim, 25),
            (LegalClaim, 30),
            (UnprovenClaim, 20),
            (MissingEvidence, 15),
            (ImplementationGap, 10),
            (NoVerification, 25),
        ];
        let levels = [(70, "CRITICAL"), (45, "HIGH"), (20, "MEDIUM"), (0, "LOW")];
        for set in 0..64 {
            let chosen = (0..6).filter(|bit| set >> bit & 1 == 1).map(|bit| weights[bit]);
            let (reasons, weights): (Vec<_>, Vec<u8>) = chosen.unzip();
            let (assessment, score) = (of(&reasons), weights.iter().sum::<u8>().min(100));
            let (_, level) = levels.into_iter().find(|(from, _)| score >= *from).unwrap();
            assert_eq!(assessment.score(), score, "{reasons:?}");
            assert_eq!(assessment.risk_level().to_string(), level, "{reasons:?}");
            assert_eq!(Threshold::default().stops(&assessment), score >= 70, "{reasons:?}");
        }
    }

    #[test]
    fn levels_change_at_20_45_and_70() {
        let levels = [19, 20, 44, 45, 69, 70].map(|score| RiskLevel::of(score).to_string());
        assert_eq!(levels, ["LOW", "MEDIUM", "MEDIUM", "HIGH", "HIGH", "CRITICAL"]);
        assert!(of(&[UnprovenClaim]).has_gaps() && !of(&[MissingEvidence]).has_gaps());
    }

    #[test]
    fn a_reason_prints_as_its_wire_name() {
        assert_eq!(OpaqueCommand.to_string(), "OPAQUE_COMMAND");
    }

    #[test]
    fn the_threshold_can_be_lowered_and_never_raised() {
        let read = serde_json::from_str::<Threshold>;
        assert!(read("45").unwrap().stops(&of(&[OutwardEffect])));
        assert!(!Threshold::default().stops(&of(&[OutwardEffect])));
        assert!(Threshold::default().stops(&of(&[OutwardEffect, UntrustedInput])));
        assert_eq!(serde_json::to_string(&Threshold::default()).unwrap(), "70");
        for refused in ["0", "71", "300", "-1"] {
            assert!(read(refused).unwrap_err().to_string().contains("from 1 to 70"));
        }
    }
}
