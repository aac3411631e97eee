//! Figures over time.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::tasks::Outcome;

calls! {
    GET "/api/stats" GetStats => Vec<Day>, for Admin;
}

/// Read the figures of the last days, the oldest first. A day without tasks is listed too.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct GetStats {
    /// By default 30.
    #[schema(minimum = 1, maximum = 366)]
    pub days: Option<u16>,
}

impl GetStats {
    /// The most days of one call.
    pub const DAYS: u16 = 366;
}

/// What has become of the tasks that were made on one day, by UTC.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Day {
    #[schema(value_type = String, format = Date)]
    pub date: Date,
    pub tasks: u64,
    /// By outcome. Tasks that are pending or in progress have none.
    #[schema(value_type = BTreeMap<String, u64>)]
    pub outcomes: BTreeMap<Outcome, u64>,
    pub levels: Levels,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// In US dollars, of the models whose price is known.
    pub cost: f64,
}

/// The tasks that were answered, held or rejected, by the level of their score.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Levels {
    pub low: u64,
    pub medium: u64,
    pub high: u64,
    pub critical: u64,
}
