//! Fusing and rating bundles.

use http::StatusCode;
use protocol::BundleId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::bundles::Bundle;

calls! {
    POST "/api/bundles/fuse" Fuse => Bundle, for Publish { const STATUS: StatusCode = StatusCode::CREATED; };
    POST "/api/bundles/rate" Rate => Bundle, for Admin;
}

/// Make the owner's draft from the knowledge of several installed bundles.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fuse {
    pub refs: Vec<String>,
    #[schema(value_type = String)]
    pub name: BundleId,
}

/// Say how good a bundle is. The rating stays on this node, and breaks near ties.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    #[serde(rename = "ref")]
    pub reference: String,
    /// From 1 to 5; 0 takes the rating back.
    pub stars: u8,
}
