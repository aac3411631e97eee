//! Finding passages, and the bundle for an intent.

use std::path::PathBuf;

use protocol::BundleId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::bundles::State;

calls! {
    GET "/api/search" Search => Vec<Passage>, for Demo;
    GET "/api/embedder" GetEmbedder => Embedding, for Demo;
    POST "/api/embedder/fill" Embed => Embedding, for Publish;
    POST "/api/resolve" Resolve => Resolution, for Demo;
    GET "/api/sources" ListSources => Vec<String>, for Admin;
    POST "/api/sources/add" AddSource => Vec<String>;
    POST "/api/sources/remove" RemoveSource => Vec<String>;
}

/// Search the passages of installed bundles.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Search {
    /// Plain text; nothing in it is query syntax.
    pub q: String,
    /// A `ref` to search within.
    pub bundle: Option<String>,
    /// By default 10, and at most 1,000.
    pub limit: Option<usize>,
    /// A folder with a `bundlefabric.lock`: only its bundles count, at their locked digests.
    #[schema(value_type = Option<String>)]
    pub project: Option<PathBuf>,
}

/// Say whether search goes by meaning too.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetEmbedder {}

/// Make the vectors that are missing, and reply when that is done.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Embed {}

/// What makes the vectors.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Embedding {
    /// As the config names it; `none` if search goes by words alone.
    pub embedder: String,
    /// Why search goes by words alone for now, in spite of that.
    pub fault: Option<String>,
}

/// A piece of a document.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Passage {
    pub bundle: String,
    /// The document's path within its source, or its URL if it is a page of a site.
    pub source: String,
    /// The first and the last line, counted from 1.
    pub lines: [u32; 2],
    pub heading: String,
    pub text: String,
    pub score: f32,
}

impl Passage {
    /// Where it stands, as `source:from-to`.
    pub fn place(&self) -> String {
        format!("{}:{}-{}", self.source, self.lines[0], self.lines[1])
    }
}

/// Decide which bundle covers an intent, without acting on it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolve {
    pub intent: String,
    /// Folders, files and sites to try first, and build from if they cover the intent.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub from: Vec<PathBuf>,
    /// A folder with a `bundlefabric.lock`: only its bundles count, at their locked digests.
    #[schema(value_type = Option<String>)]
    pub project: Option<PathBuf>,
}

/// What a node would do about an intent, and why.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Resolution {
    pub decision: Decision,
    pub intent: Intent,
    /// The `ref` of the bundle to use, fetch or build.
    pub chosen: Vec<String>,
    /// The best first, up to 10.
    pub candidates: Vec<Candidate>,
    /// The documents that a `build` would read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// What a person should know, such as a source that could not be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// The ways to meet an intent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// An installed bundle covers it.
    Use,
    /// An announced bundle covers it, and no installed one does.
    Fetch,
    /// Different installed bundles cover different parts of it.
    Fuse,
    /// No bundle covers it, but the owner's documents do.
    Build,
    /// Nothing covers it.
    None,
}

/// What was read from an intent.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Intent {
    pub goal: String,
    /// `en`, `fr` or `de`.
    pub language: String,
    /// The words that carry its meaning.
    pub keywords: Vec<String>,
    /// The domains of the chosen bundle.
    pub domains: Vec<String>,
    /// The tools that the chosen bundle declares.
    pub tools: Vec<String>,
    /// Null without a model.
    pub complexity: Option<String>,
    /// Null without a model.
    pub user_level: Option<String>,
}

/// A bundle that matches some of an intent.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    #[serde(rename = "ref")]
    pub reference: String,
    #[schema(value_type = String)]
    pub id: BundleId,
    /// From 0 to 1.
    #[serde(rename = "match")]
    pub relevance: f32,
    pub tps: f64,
    pub state: State,
    pub why: String,
}

/// List the folders that bundles are built from when none covers an intent.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ListSources {}

/// Add a folder, file or site to the owner's sources.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AddSource {
    #[schema(value_type = String)]
    pub path: PathBuf,
}

/// Take a folder, file or site out of the owner's sources. Bundles built from it stay.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveSource {
    #[schema(value_type = String)]
    pub path: PathBuf,
}
