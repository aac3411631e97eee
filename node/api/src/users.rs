//! People who sign in with a password, and the bundles that are open to them.

use std::fmt;

use http::StatusCode;
use jiff::Timestamp;
use protocol::Openness;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{access::Rank, auth::Password, bundles::Bundle};

calls! {
    GET "/api/users" ListUsers => Vec<User>, for Admin;
    POST "/api/users" AddUser => User, for Admin { const STATUS: StatusCode = StatusCode::CREATED; };
    POST "/api/users/remove" RemoveUser => User, for Admin;
    POST "/api/users/password" SetPassword => User, for Admin;
    POST "/api/users/role" SetRole => User, for Admin;
    POST "/api/bundles/open" OpenBundle => Bundle, for Admin;
}

/// What a user may do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Ask the bundles that are open to the public, a limited number of times and with no tools.
    Demo,
    /// Ask the bundles that are open to users.
    #[default]
    User,
    /// Review, consent, build, publish, and manage friends and users. Nothing that gives the machine away.
    Admin,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl From<Role> for Rank {
    fn from(role: Role) -> Self {
        match role {
            Role::Demo => Self::Demo,
            Role::User => Self::User,
            Role::Admin => Self::Admin,
        }
    }
}

/// A user.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub id: String,
    /// The audit log calls them `user:NAME`.
    pub name: String,
    pub role: Role,
    /// The demo invite that they redeemed.
    pub invite_id: Option<String>,
    /// The most tasks that a demo user may make.
    pub task_limit: Option<u32>,
    pub tasks_created: u32,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub removed_at: Option<Timestamp>,
}

impl User {
    /// How many more tasks they may make, if there is a limit.
    pub fn tasks_left(&self) -> Option<u32> {
        self.task_limit.map(|limit| limit.saturating_sub(self.tasks_created))
    }
}

/// List the users, by name.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListUsers {
    pub limit: Option<usize>,
    /// The `name` of the last user of the page before.
    pub cursor: Option<String>,
}

/// Make a user.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AddUser {
    /// Up to 64 ASCII letters, digits and `-_.@`. Capitals count as small letters.
    pub name: String,
    pub password: Password,
    #[serde(default)]
    pub role: Role,
}

/// Remove a user, and end their sessions. The name is never given out again.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveUser {
    pub name: String,
}

/// Give a user a new password, and end their sessions.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SetPassword {
    pub name: String,
    pub password: Password,
}

/// Give a user another role, and end their sessions.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SetRole {
    pub name: String,
    pub role: Role,
}

/// Open or close a bundle to this node's users, whatever its manifest says.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenBundle {
    #[serde(rename = "ref")]
    pub reference: String,
    /// `owner` closes it, `users` opens it, and `public` opens it to demo users too. With null, its
    /// manifest decides again.
    #[schema(value_type = Option<String>, pattern = "^(owner|users|friends|public)$")]
    pub to: Option<Openness>,
}
