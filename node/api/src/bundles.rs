//! Bundles: making, sharing and checking them.
//!
//! A `ref` is `id` or `publisher/id`, either with `@version`, or `sha256:…`. Paths are absolute,
//! on the node's disk.

use std::{fmt, path::PathBuf};

use http::StatusCode;
use jiff::Timestamp;
use protocol::{Audience, BundleId, Digest, Lifecycle, Openness, PublicKey, Version};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    contents::{Advice, FileEntry},
    factory::Clones,
};

calls! {
    GET "/api/bundles" ListBundles => Vec<Bundle>, for Demo;
    GET "/api/bundles/show" Show => Shown, for Demo;
    POST "/api/bundles/build" Build => Bundle, for Publish { const STATUS: StatusCode = StatusCode::CREATED; };
    POST "/api/bundles/add" Add => Vec<Bundle>, for Publish;
    POST "/api/bundles/publish" Publish => Vec<Bundle>, for Publish;
    POST "/api/bundles/fetch" Fetch => Vec<Bundle>, for Admin;
    POST "/api/bundles/unfollow" Unfollow => Vec<Bundle>, for Admin;
    POST "/api/bundles/revoke" Revoke => Bundle, for Publish;
    POST "/api/bundles/remove" Remove => Bundle, for Admin;
    POST "/api/bundles/gc" Gc => Freed;
    POST "/api/bundles/export" Export => Bundle;
    POST "/api/bundles/verify" Verify => Vec<Bundle>, for Read;
}

/// One release of a bundle, as this node sees it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Bundle {
    /// How to name it in another call.
    #[serde(rename = "ref")]
    pub reference: String,
    #[schema(value_type = String)]
    pub id: BundleId,
    #[schema(value_type = String)]
    pub version: Version,
    /// `me`, the owner's name for a friend, or `key-` and the start of a stranger's key.
    pub publisher: String,
    #[schema(value_type = String)]
    pub public_key: PublicKey,
    #[schema(value_type = String)]
    pub digest: Digest,
    pub description: String,
    pub size: u64,
    pub files: u64,
    /// `owner`, a circle, `friends` or `public`.
    #[schema(value_type = String)]
    pub audience: Audience,
    pub state: State,
    /// The temporal relevance score, from 0 to 1.
    pub tps: f64,
    /// What its manifest says: `active`, `stable`, `experimental`, `legacy` or `archival`.
    #[schema(value_type = Option<String>)]
    pub status: Option<Lifecycle>,
    /// Whether its author last verified it more than a year ago.
    #[serde(default)]
    pub stale: bool,
    /// The owner's, from 1 to 5.
    pub rating: Option<u8>,
    /// Who may see and run it here, besides admins and tokens: `owner` (nobody), `users` or `public`.
    #[serde(default)]
    #[schema(value_type = String)]
    pub open_to: Openness,
    pub permissions: Permissions,
    #[schema(value_type = String, format = DateTime)]
    pub issued_at: Timestamp,
    /// The publisher's reason, if it is revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked: Option<String>,
    /// Who was told, in the reply to a publish or a revocation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// What a publish made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// Whether its later releases are fetched as they come.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub followed: bool,
    /// What a person should know about this call's result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Bundle {
    /// `REF@VERSION`, which names this release and no later one.
    pub fn pinned_reference(&self) -> String {
        format!("{}@{}", self.reference, self.version)
    }
}

/// What this node has of a release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Its manifest is known; it is not searched or run.
    Announced,
    Installed,
    /// Its content is held for others to fetch; it is not searched or run.
    Mirrored,
    Revoked,
}

/// How a bundle or a file differs from before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    New,
    Updated,
    Unchanged,
    /// It was there before, and is not now. A bundle that has gone stays published until it is revoked.
    Gone,
}

/// What a bundle asks to be allowed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Permissions {
    pub tools: Vec<String>,
    pub hosts: Vec<String>,
    pub scripts: bool,
}

impl From<protocol::Permissions> for Permissions {
    fn from(protocol::Permissions { tools, hosts, scripts }: protocol::Permissions) -> Self {
        Self { tools: tools.into_iter().collect(), hosts: hosts.into_iter().collect(), scripts }
    }
}

/// Lists what is asked for, such as `tool exec, scripts`. It is empty if that is nothing.
impl fmt::Display for Permissions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = self.tools.iter().map(|tool| format!("tool {tool}"));
        let hosts = self.hosts.iter().map(|host| format!("host {host}"));
        let all: Vec<_> =
            tools.chain(hosts).chain(self.scripts.then(|| "scripts".into())).collect();
        f.write_str(&all.join(", "))
    }
}

/// How many friends have confirmed a statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reach {
    pub reached: usize,
    pub friends: usize,
}

/// What the owner sees before consenting to a release.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Offer {
    /// Its `open_to` is who could use it once it is installed.
    pub bundle: Bundle,
    /// The path of trust, in words.
    pub trust: String,
    /// The version that it would replace.
    #[schema(value_type = Option<String>)]
    pub replaces: Option<Version>,
    /// What it asks for that the version it replaces did not.
    pub added: Permissions,
    /// Whether this node would pass it on to others in its audience.
    pub seeds: bool,
    /// Names the publisher, id and digest. Send it back in `consents` to agree to exactly this.
    pub consent: String,
}

/// List installed and announced bundles, by `ref`.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListBundles {
    /// Only those that are installed.
    #[serde(default)]
    pub installed: bool,
    /// Only those whose `ref` or description holds each of these words, in any case and order.
    pub text: Option<String>,
    pub limit: Option<usize>,
    /// The `ref` of the last bundle of the page before.
    pub cursor: Option<String>,
    /// A folder with a `bundlefabric.lock`: only its bundles count, at their locked digests.
    #[schema(value_type = Option<String>)]
    pub project: Option<PathBuf>,
}

/// Describe one bundle.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Show {
    #[serde(rename = "ref")]
    pub reference: String,
    /// Leave out `findings`, which take a read of every file.
    #[serde(default)]
    pub brief: bool,
    /// A folder with a `bundlefabric.lock`: only its bundles count, at their locked digests.
    #[schema(value_type = Option<String>)]
    pub project: Option<PathBuf>,
}

/// A bundle, and more about it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Shown {
    #[serde(flatten)]
    pub bundle: Bundle,
    /// The path of trust, in words.
    pub trust: String,
    pub capabilities: Vec<String>,
    /// The names of its workflows, once it is installed.
    pub workflows: Vec<String>,
    /// Its files, once it is fetched.
    pub contents: Vec<FileEntry>,
    /// The file with its instructions for an agent.
    pub prompt: Option<String>,
    /// What a person should look at before an agent reads it. It advises, and blocks nothing.
    pub findings: Vec<Advice>,
    /// Every known release, the newest first.
    pub releases: Vec<Bundle>,
}

/// Build the owner's draft from documents.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Build {
    /// Folders, files, git URLs and sites: Markdown, text, code, HTML, PDF and DOCX are read.
    #[schema(value_type = Vec<String>)]
    pub sources: Vec<PathBuf>,
    /// For each git URL among them, the path of a clone that the caller has made.
    #[serde(default)]
    #[schema(value_type = HashMap<String, String>)]
    pub clones: Clones,
    #[schema(value_type = String)]
    pub name: BundleId,
    /// By default, the next patch after the last published version.
    #[schema(value_type = Option<String>)]
    pub version: Option<Version>,
    /// Send nothing to the node's model, which would write the description, prompt and scenarios.
    #[serde(default)]
    pub no_model: bool,
}

/// Take in a bundle or a skill, as a folder or an archive, or every one under a folder.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// Consent to whatever signed bundles are there.
    #[serde(default)]
    pub yes: bool,
    /// The `consent` of each offer that the owner agrees to.
    #[serde(default)]
    pub consents: Vec<String>,
}

/// Sign and announce one of the owner's bundles, or every bundle and skill under a folder.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    /// Given with `path`, it is used unless a bundle is right at that path.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// `owner`, a circle, `friends` or `public`. By default what the bundle had last, else `friends`.
    #[schema(value_type = Option<String>)]
    pub to: Option<Audience>,
    /// Fingerprints of findings that are not real secrets.
    #[serde(default)]
    pub allow: Vec<String>,
}

/// Transfer, verify and install announced bundles.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fetch {
    /// `friend/*` names all that a friend has announced.
    #[serde(default)]
    pub refs: Vec<String>,
    /// Also fetch each newer release of an installed bundle.
    #[serde(default)]
    pub updates: bool,
    /// Standing consent to later releases that ask for nothing more.
    #[serde(default)]
    pub follow: bool,
    /// Whether to pass these bundles on to others in their audience. It lasts for later releases.
    /// By default it stays as it is, and at first that is yes.
    pub seed: Option<bool>,
    /// Consent to whatever `refs` name now.
    #[serde(default)]
    pub yes: bool,
    /// The `consent` of each offer that the owner agrees to.
    #[serde(default)]
    pub consents: Vec<String>,
}

/// Withdraw the standing consent to later releases. What is installed stays.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Unfollow {
    pub refs: Vec<String>,
}

/// Take one of the owner's releases back, for good.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Revoke {
    #[serde(rename = "ref")]
    pub reference: String,
    pub reason: String,
}

/// Stop searching and running an installed bundle.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    #[serde(rename = "ref")]
    pub reference: String,
}

/// Free the content, checkouts and unfinished downloads that nothing uses.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Gc {}

/// The space that was freed.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Freed {
    pub bytes: u64,
}

/// Write a signed bundle to a file or a folder.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    #[serde(rename = "ref")]
    pub reference: String,
    #[schema(value_type = String)]
    pub path: PathBuf,
    #[serde(default)]
    pub format: Format,
    /// Fingerprints of findings that are not real secrets.
    #[serde(default)]
    pub allow: Vec<String>,
}

/// The shape of an export.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// A `.bundle` file.
    #[default]
    Bundle,
    /// A folder.
    Dir,
    /// A folder that is a valid Agent Skill. It is not signed.
    Skill,
}

/// Check the signature and every hash: of one bundle, of a path, or of all that are installed.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    /// Given with `path`, it is used unless a bundle is right at that path.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
}
