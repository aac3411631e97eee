//! Ranks, and tokens for other people and for CI.

use std::fmt;

use http::StatusCode;
use jiff::Timestamp;
use protocol::{BundleId, NodeName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

calls! {
    GET "/api/tokens" ListTokens => Vec<Token>;
    POST "/api/tokens" CreateToken => Token { const STATUS: StatusCode = StatusCode::CREATED; };
    POST "/api/tokens/revoke" RevokeToken => Token;
}

/// The roles of users and the scopes of tokens, in one order. Each may make the calls of those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    /// With no token.
    Anyone,
    Ingest,
    Demo,
    User,
    Read,
    Agent,
    Publish,
    Admin,
    Owner,
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl From<Scope> for Rank {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::Ingest => Self::Ingest,
            Scope::Read => Self::Read,
            Scope::Agent => Self::Agent,
            Scope::Publish => Self::Publish,
            Scope::Owner => Self::Owner,
        }
    }
}

/// What a token may do. From `read` on, each scope includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Send documents into one source and delete them, and nothing else.
    Ingest,
    /// List, read, search, ask and install from all that the node has.
    Read,
    /// Also, as an outside agent, claim the tasks that are assigned to it and post their results.
    Agent,
    /// Read, and add, build, publish and revoke under the node's key, and give tasks to agents.
    Publish,
    /// Also consent, approve, change trust and name paths. Only the file `token` has it.
    Owner,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A token.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Token {
    /// What the audit log calls whoever uses it.
    pub name: String,
    pub scope: Scope,
    /// With the scope `ingest`, the source that it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub source: Option<BundleId>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub revoked_at: Option<Timestamp>,
    /// The secret. Only the reply that makes it has it; the node keeps a hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// List tokens, by name.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListTokens {
    pub limit: Option<usize>,
    /// The `name` of the last token of the page before.
    pub cursor: Option<String>,
}

/// Make a token.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateToken {
    /// By default, its scope and a number.
    #[schema(value_type = Option<String>)]
    pub name: Option<NodeName>,
    pub scope: Scope,
    /// With the scope `ingest`, the source that it is for: what follows `ingest:`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub source: Option<BundleId>,
}

/// Make a token useless from now on.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeToken {
    pub name: String,
}
