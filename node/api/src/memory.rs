//! What has worked in earlier tasks. It stays on the node, and each token has its own.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::bundles::Bundle;

calls! {
    GET "/api/memory" ListLessons => Vec<Lesson>, for Demo;
    POST "/api/memory/forget" Forget => Vec<Lesson>, for Demo;
    POST "/api/memory/keep" Keep => Bundle;
}

/// What a model did for an intent whose answer passed the gate with no gaps.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Lesson {
    pub id: String,
    /// The `ref` of the bundle.
    pub bundle: String,
    pub intent: String,
    /// The actions that succeeded, in order.
    pub actions: Vec<String>,
    /// The documents that the answer cited.
    pub sources: Vec<String>,
    #[schema(value_type = String, format = DateTime)]
    pub learned_at: Timestamp,
}

/// List your lessons, the newest first.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListLessons {
    pub bundle: Option<String>,
    pub limit: Option<usize>,
    /// The `id` of the last lesson of the page before.
    pub cursor: Option<String>,
}

/// Forget lessons of yours: these, those of one bundle, or all.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Forget {
    #[serde(default)]
    pub ids: Vec<String>,
    pub bundle: Option<String>,
    #[serde(default)]
    pub all: bool,
}

/// Put a lesson into `memory/context_patterns/` of a new draft of your own bundle, without its intent.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Keep {
    pub id: String,
    /// What the pattern is for. It is its heading.
    pub title: String,
}
