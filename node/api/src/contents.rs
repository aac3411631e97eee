//! What is inside bundles, and files on their way to and from another machine.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Done,
    bundles::{Bundle, Change, Format, Permissions},
};

calls! {
    GET "/api/bundles/file" ReadFile => FileText, for Demo;
    GET "/api/bundles/diff" Diff => Difference, for Demo;
    POST "/api/uploads/discard" DiscardUpload => Done, for Publish;
}

/// The route that takes a zip as the body of a `POST`, and replies with [`Uploaded`].
pub const UPLOADS: &str = "/api/uploads";

/// A file of a bundle.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct FileEntry {
    pub path: String,
    pub size: u64,
    pub executable: bool,
}

/// Something in a bundle that deserves a look.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Advice {
    pub path: String,
    pub line: Option<usize>,
    pub what: String,
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path, self.what),
            None => write!(f, "{}: {}", self.path, self.what),
        }
    }
}

/// Read a text file of a fetched bundle.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ReadFile {
    #[serde(rename = "ref")]
    pub reference: String,
    /// Its path in the bundle, or the `source` of one of its passages.
    pub path: String,
    /// A folder with a `bundlefabric.lock`: only its bundles count, at their locked digests.
    #[schema(value_type = Option<String>)]
    pub project: Option<PathBuf>,
}

/// A text file.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileText {
    pub path: String,
    pub text: String,
}

/// Compare two releases.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    /// Alone, it is compared with its update if there is one, and else with the release before it.
    #[serde(rename = "ref")]
    pub reference: String,
    pub to: Option<String>,
}

/// How two releases differ.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    pub from: Bundle,
    pub to: Bundle,
    pub added: Permissions,
    pub dropped: Permissions,
    /// False if one of the two is not fetched; then only the manifests are compared.
    pub complete: bool,
    pub files: Vec<FileDifference>,
    /// The findings of `to` in the files that differ.
    pub findings: Vec<Advice>,
}

/// How one file differs.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileDifference {
    pub path: String,
    pub change: Change,
    /// Set if it became, or stopped being, executable.
    pub executable: Option<bool>,
    /// A unified diff; null if it is not text or is too large.
    pub patch: Option<String>,
}

/// An upload, unpacked.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Uploaded {
    /// Its uploader may name this path, until they discard it or for an hour.
    #[schema(value_type = String)]
    pub path: PathBuf,
}

/// Delete an upload.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DiscardUpload {
    #[schema(value_type = String)]
    pub path: PathBuf,
}

/// The query of a `GET` whose reply is a zip of a bundle.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Download {
    #[serde(rename = "ref")]
    pub reference: String,
    #[serde(default)]
    pub format: Format,
}

impl Download {
    /// Its route.
    pub const PATH: &str = "/api/bundles/download";
}
