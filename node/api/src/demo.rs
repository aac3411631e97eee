//! Invites with which strangers make themselves demo users.

use http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    auth::{Password, Session},
    users::User,
};

calls! {
    GET "/api/demo/invites" ListDemoInvites => Vec<DemoInvite>, for Admin;
    POST "/api/demo/invites" CreateDemoInvite => DemoInvite, for Admin { const STATUS: StatusCode = StatusCode::CREATED; };
    POST "/api/demo/invites/revoke" RevokeDemoInvite => DemoInvite, for Admin;
    POST "/api/demo/redeem" Redeem => Session, for Anyone { const STATUS: StatusCode = StatusCode::CREATED; };
    GET "/api/demo/stats" GetDemoStats => DemoStats, for Admin;
    GET "/api/demo/users/{id}" GetDemoUser => User, for Demo;
}

/// A demo invite.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct DemoInvite {
    pub id: String,
    /// The secret. Only the reply that makes it has it; the node keeps a hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    pub created_by: String,
    pub max_redemptions: u32,
    pub redemptions: u32,
    /// The most tasks of each user that it makes.
    pub task_limit: u32,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub revoked_at: Option<Timestamp>,
}

impl DemoInvite {
    /// Why it can't be redeemed at the time `now`, if it can't.
    pub fn fault(&self, now: Timestamp) -> Option<&'static str> {
        match self {
            Self { revoked_at: Some(_), .. } => Some("revoked"),
            _ if self.redemptions >= self.max_redemptions => Some("used up"),
            _ if self.expires_at <= now => Some("expired"),
            _ => None,
        }
    }
}

/// List the demo invites, the newest first.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListDemoInvites {
    pub limit: Option<usize>,
    /// The `id` of the last invite of the page before.
    pub cursor: Option<String>,
}

/// Make a demo invite.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateDemoInvite {
    /// How many users it may make; by default 1.
    #[schema(minimum = 1)]
    pub max_redemptions: Option<u32>,
    /// How many tasks each of them may make; by default 10.
    #[schema(minimum = 1)]
    pub task_limit: Option<u32>,
    /// Until when it can be redeemed; by default for 7 days.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
}

/// Make a demo invite useless from now on.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeDemoInvite {
    pub id: String,
    /// Also remove the demo users that it has made.
    #[serde(default)]
    pub remove_users: bool,
}

/// Become a demo user, and sign in.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Redeem {
    pub code: String,
    #[serde(alias = "username")]
    pub name: String,
    pub password: Password,
}

/// Count the demo invites, their users and those users' tasks.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetDemoStats {}

/// How much the demo has been used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DemoStats {
    pub invites: usize,
    /// Those that can still be redeemed.
    pub open_invites: usize,
    pub redemptions: u64,
    /// The demo users that there are now.
    pub users: usize,
    /// The tasks of all demo users, removed ones too.
    pub tasks_created: u64,
    pub tasks_left: u64,
}

/// Read what a demo user has used. Only an admin may read another's.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetDemoUser {
    /// Their `id` or their `name`.
    pub id: String,
}
