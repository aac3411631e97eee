//! The STOP gate: an action or a result goes in, an [`Assessment`] comes out.
//!
//! [`check_command`] judges a shell command before it runs, and [`check_result`] judges an answer
//! against its evidence. A [`Threshold`] says whether the assessment must wait for a person.
//! Nothing here does I/O or reads a clock, so the same input always gets the same verdict.

mod assessment;
mod command;
mod effect;
mod policy;
mod reason;
mod result;

pub use assessment::{Assessment, Finding, RiskLevel, Threshold, ThresholdError};
pub use command::{Context, Files, check_command, check_fetch, check_read, check_write};
pub use effect::{check_destroying, check_sending};
pub use policy::{Policy, SentPolicy};
pub use reason::Reason;
pub use result::{Evidence, check_result, renumber_citations};
