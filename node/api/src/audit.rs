//! The audit log.

use gate::RiskLevel;
use jiff::Timestamp;
use protocol::Digest;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

calls! {
    GET "/api/audit" ListAudit => Vec<AuditEntry>, for Admin;
    GET "/api/audit/{id}" GetAuditEntry => AuditEntry, for Admin;
    POST "/api/audit/verify" VerifyAudit => AuditHead, for Admin;
}

/// One verdict, consent, approval or change, linked to the one before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    /// Its number in the log, from 1.
    pub id: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// Whose token made it happen.
    pub actor: String,
    /// Such as `gate.held` or `bundle.published`.
    pub event: String,
    /// What it was about, redacted.
    pub detail: String,
    pub task_id: Option<String>,
    pub decision: Ruling,
    pub final_status: FinalStatus,
    pub risk_level: RiskLevel,
    pub stop_score: u8,
    /// A JSON array: the evidence or content that was checked.
    pub verified_artefacts: String,
    /// A JSON array: what the gate found.
    pub missing_invalid_parts: String,
    pub required_next_action: String,
    /// The `hash` of the entry before; null for the first.
    #[schema(value_type = Option<String>)]
    pub previous: Option<Digest>,
    #[schema(value_type = String)]
    pub hash: Digest,
    /// The node's signature of `hash`, in hex.
    pub signature: String,
}

/// Whether the thing went ahead.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Ruling {
    Approved,
    StopRequired,
}

/// How whole the thing was.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FinalStatus {
    Complete,
    CompleteWithGaps,
    StopRequired,
}

/// List the audit entries that pass every filter given, the newest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ListAudit {
    pub actor: Option<String>,
    /// Such as `gate.held`, or `gate` for all of that kind.
    pub event: Option<String>,
    /// The id of a task; its start will do.
    pub task: Option<String>,
    pub decision: Option<Ruling>,
    pub level: Option<RiskLevel>,
    /// Only entries of this time or later.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    /// Only entries before this time.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    /// By default 100.
    #[schema(maximum = 1000)]
    pub limit: Option<usize>,
    /// The `id` of the last entry of the page before.
    pub cursor: Option<u64>,
}

/// Get the whole audit log as a file, the oldest entry first.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ExportAudit {
    #[serde(default)]
    pub format: AuditFormat,
}

impl ExportAudit {
    /// Its route, for a `GET`. The reply is the file, with no envelope.
    pub const PATH: &str = "/api/audit/export";
}

/// How the audit log is written out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuditFormat {
    /// One JSON entry a line, exactly as it was signed.
    #[default]
    Jsonl,
    /// For a spreadsheet. A cell that would be read as a formula starts with an apostrophe.
    Csv,
}

/// Read one entry of the audit log.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetAuditEntry {
    pub id: String,
}

/// Check every link and signature of the audit log.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct VerifyAudit {
    /// A hash noted earlier, which must still be in the log. It shows that no tail was cut off.
    #[schema(value_type = Option<String>)]
    pub head: Option<Digest>,
}

/// The end of an audit log that holds.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditHead {
    pub entries: u64,
    #[schema(value_type = Option<String>)]
    pub head: Option<Digest>,
}
