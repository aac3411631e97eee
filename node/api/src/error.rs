//! How a call fails: what went wrong, of which kind, and what to do next.

use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::bundles::{Bundle, Offer};

/// A failed call, as both the terminal and the JSON reply show it.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub details: Box<Details>,
}

/// The `details` of a failed call.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Details {
    pub kind: Kind,
    /// What to do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// What the owner would have to consent to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<Offer>,
    /// The bundles that did go through, when a call on several failed for some.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub done: Vec<Bundle>,
}

/// The kinds of failure. Each has one HTTP status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The request, or a file that it names, is wrong.
    Invalid,
    /// The token is missing or wrong.
    Unauthorized,
    /// The caller may not do this.
    Forbidden,
    NotFound,
    /// The request is fine, but the state of the node does not allow it.
    Conflict,
    /// The request is past a limit.
    TooLarge,
    NeedsConsent,
    /// The caller has made too many requests, and must wait.
    TooManyRequests,
    /// The daemon or a peer can't be reached.
    Unavailable,
    /// The node itself failed, as with a full disk.
    Internal,
}

impl Kind {
    /// The HTTP status of this kind.
    pub fn status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Conflict => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::NeedsConsent => StatusCode::PRECONDITION_REQUIRED,
            Self::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// An error of this kind.
    pub fn error(self, message: impl ToString) -> Error {
        let details = Details { kind: self, hint: None, offers: Vec::new(), done: Vec::new() };
        Error { message: message.to_string(), details: Box::new(details) }
    }
}

impl Error {
    /// Adds what to do next.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.details.hint = Some(hint.into());
        self
    }

    /// The kind of failure.
    pub fn kind(&self) -> Kind {
        self.details.kind
    }
}

impl From<protocol::LimitExceeded> for Error {
    fn from(limit: protocol::LimitExceeded) -> Self {
        Kind::TooLarge.error(limit)
    }
}
