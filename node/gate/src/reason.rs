//! Why the gate objects, and how much each objection weighs.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One kind of objection. The first seven apply to a result, the rest to an action.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Reason {
    /// A legal statement that the evidence does not support.
    LegalClaim,
    /// A price that the evidence does not support.
    PriceClaim,
    /// The answer makes claims and has no evidence at all.
    NoVerification,
    /// A statement of fact that the evidence does not support.
    UnprovenClaim,
    /// A citation, quote, file or test run that is claimed and is not there.
    MissingEvidence,
    /// A placeholder in what was written, or a run that was cut short.
    ImplementationGap,
    /// The runtime that wrote it used a tool that did not pass the gate.
    UngatedTool,
    /// It would lose data that is not the task's own scratch.
    DestructiveAction,
    /// It reads or sends credentials.
    SecretExposure,
    /// It runs code straight from the network.
    RemoteCode,
    /// It takes more rights, or changes the gate, trust or consent.
    PrivilegeEscalation,
    /// What it would run can't be told from its text.
    OpaqueCommand,
    /// It sends, pushes or publishes.
    OutwardEffect,
    /// An outward effect after the task read something that others wrote.
    UntrustedInput,
}

impl Reason {
    /// What this reason adds to the score, however often it is found.
    pub const fn weight(self) -> u8 {
        match self {
            Self::UngatedTool
            | Self::DestructiveAction
            | Self::SecretExposure
            | Self::RemoteCode
            | Self::PrivilegeEscalation
            | Self::OpaqueCommand => 70,
            Self::OutwardEffect => 45,
            Self::LegalClaim => 30,
            Self::PriceClaim | Self::NoVerification | Self::UntrustedInput => 25,
            Self::UnprovenClaim => 20,
            Self::MissingEvidence => 15,
            Self::ImplementationGap => 10,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
