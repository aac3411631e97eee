//! Signing in and out.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Done, access::Scope, users::Role};

calls! {
    POST "/api/auth/login" Login => Session, for Anyone;
    POST "/api/auth/logout" Logout => Done, for Demo;
    GET "/api/auth/me" GetMe => Me, for Demo;
    POST "/api/auth/password" ChangePassword => Session, for Demo;
    POST "/api/auth/ticket" CreateTicket => Ticket;
    POST "/api/auth/enter" Enter => Session, for Anyone;
}

/// A password, which `Debug` does not show. A new one has 8 to 256 characters.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(format = Password)]
pub struct Password(pub String);

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

/// Someone who is signed in.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Session {
    /// A JWT, to send as `Authorization: Bearer TOKEN`.
    pub token: String,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    pub user: Me,
}

/// Whoever makes a call.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Me {
    /// As the audit log has it: `owner`, `token:NAME` or `user:NAME`.
    pub name: String,
    /// That of a user.
    pub role: Option<Role>,
    /// That of a token, or `owner`.
    pub scope: Option<Scope>,
    /// How many more tasks a demo user may make; null if there is no limit.
    pub tasks_left: Option<u32>,
}

/// Sign in as a user.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Login {
    #[serde(alias = "username")]
    pub name: String,
    pub password: Password,
}

/// End the session that makes this call.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Logout {}

/// Say who makes this call, and what limits they have left.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetMe {}

/// Change your own password. It ends all your sessions, and starts a new one.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangePassword {
    pub current: Password,
    /// The new one.
    pub password: Password,
}

/// Make a code that signs a browser in as the owner: once, and within a minute.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CreateTicket {}

/// A code for `POST /api/auth/enter`.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Ticket {
    pub code: String,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
}

/// Sign in as the owner, with the code of a ticket.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Enter {
    pub code: String,
}
