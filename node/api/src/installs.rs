//! Skills in coding agents' folders.

use std::fmt;

pub use install::{Agent, FileSum, Lock, Place, User};
use protocol::{Digest, ReleaseKey, SkillName, Statement, Version};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

calls! {
    POST "/api/installs" Install => Installation;
    POST "/api/installs/check" CheckInstalls => Installation;
    POST "/api/installs/remove" Uninstall => Installation;
    POST "/api/releases/statements" GetStatements => Statements, for Read;
    POST "/api/releases/expected" GetExpected => Vec<Expected>, for Read;
}

/// Another node to take bundles and revocations from, in place of the mesh.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Upstream {
    pub url: String,
    pub token: String,
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Upstream({})", self.url)
    }
}

/// Write bundles as skills where agents read them, and lock their digests.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Install {
    #[schema(value_type = Object)]
    pub place: Place,
    /// With none, exactly what the lockfile names.
    #[serde(default)]
    pub refs: Vec<String>,
    /// By default those that the lockfile has, else those that show signs of use.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub agents: Vec<Agent>,
    /// Another name for the one skill.
    #[schema(value_type = Option<String>)]
    pub name: Option<SkillName>,
    /// Move locked skills to their publishers' latest releases.
    #[serde(default)]
    pub update: bool,
    /// Move the user's edits aside, and write the release's files.
    #[serde(default)]
    pub force: bool,
    /// Add the node's MCP server to the agents' settings.
    #[serde(default)]
    pub mcp: bool,
    /// Write nothing if a skill has hidden characters, so that a person can look first.
    #[serde(default)]
    pub pause: bool,
    /// Consent to whatever has to be fetched.
    #[serde(default)]
    pub yes: bool,
    /// The `consent` of each offer that the owner agrees to.
    #[serde(default)]
    pub consents: Vec<String>,
    pub upstream: Option<Upstream>,
}

/// Check that each locked skill is on disk as it was released, and is not revoked. It writes nothing.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckInstalls {
    #[schema(value_type = Object)]
    pub place: Place,
    pub upstream: Option<Upstream>,
}

/// Take skills out of the agents' folders and the lockfile. Edits are moved aside.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Uninstall {
    #[schema(value_type = Object)]
    pub place: Place,
    /// Each is a skill's name, or a `ref`.
    #[serde(default)]
    pub refs: Vec<String>,
    /// Take the node's MCP server out of the agents' settings.
    #[serde(default)]
    pub mcp: bool,
}

/// What happened to, or was found of, the skills of one place.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Installation {
    pub skills: Vec<InstalledSkill>,
    /// Set if nothing was written, because of `pause`.
    pub paused: bool,
    pub notes: Vec<String>,
}

/// One skill of an [`Installation`].
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct InstalledSkill {
    #[schema(value_type = String)]
    pub name: SkillName,
    #[serde(rename = "ref")]
    pub reference: String,
    #[schema(value_type = String)]
    pub version: Version,
    #[schema(value_type = String)]
    pub digest: Digest,
    pub folders: Vec<String>,
    /// Whether anything on disk was changed.
    pub changed: bool,
    pub notes: Vec<String>,
    /// Why it failed; empty if it did not.
    pub problems: Vec<String>,
}

/// Give the signed releases and revocations of some bundles, for another node to check and admit.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GetStatements {
    #[serde(default)]
    pub refs: Vec<String>,
    /// Each is `publisher key/id/digest`, in hex. One that is not known is passed over.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub releases: Vec<ReleaseKey>,
}

/// The reply to [`GetStatements`].
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Statements {
    /// The releases that `refs` name.
    #[schema(value_type = Vec<String>)]
    pub named: Vec<ReleaseKey>,
    /// In Base64.
    #[schema(value_type = Vec<String>)]
    pub statements: Vec<Statement>,
}

/// Say, for each locked skill, whether it is revoked as of now and which files it should have.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GetExpected {
    /// Pairs of a skill's name and `publisher key/id/digest`.
    #[schema(value_type = Vec<Vec<String>>)]
    pub skills: Vec<(SkillName, ReleaseKey)>,
}

/// What a node knows of one locked skill.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Expected {
    /// Why it can't be vouched for: it is revoked, its revocations can't be learned, or it is not fetched.
    pub problems: Vec<String>,
    #[schema(value_type = Option<Vec<Object>>)]
    pub files: Option<Vec<FileSum>>,
}
