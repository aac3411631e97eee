//! Documents that a pipeline sends into a named source.

use protocol::BundleId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

calls! {
    GET "/api/sources/documents" ListDocuments => Vec<Document>, for Publish;
}

/// `POST` and `PUT` take a document as their body, and `DELETE` takes one out.
pub const INGEST: &str = "/api/ingest/{source}";

/// The query of [`INGEST`].
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Named {
    /// The document's path within the source. Without it, the headers `path` and `filename` give it.
    pub name: Option<String>,
}

/// What became of a document.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Ingested {
    /// Its path within the source, as passages cite it.
    pub name: String,
    pub effect: Effect,
}

/// What a request did to a source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Added,
    Replaced,
    Deleted,
    /// It had those bytes under that name already, or had no such document to delete.
    Unchanged,
}

/// List the documents that were sent into a source, by name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ListDocuments {
    /// What follows `ingest:`.
    #[schema(value_type = String)]
    pub source: BundleId,
    pub limit: Option<usize>,
    /// The `name` of the last document of the page before.
    pub cursor: Option<String>,
}

/// A document of a source.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Document {
    pub name: String,
    pub size: u64,
}
