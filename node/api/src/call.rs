//! What every request and every reply has in common.

use http::{Method, StatusCode};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::ToSchema;

use crate::{Details, access::Rank};

/// A request, with its route and its reply.
///
/// A field that `PATH` names in braces travels in the path. The others travel in the query of a
/// `GET`, and as a JSON body otherwise.
pub trait Call: Serialize + DeserializeOwned + ToSchema + Send + 'static {
    const METHOD: Method;
    const PATH: &str;
    /// The lowest rank that may make it.
    const NEEDS: Rank = Rank::Owner;
    /// Whether it is made with no token.
    const IS_OPEN: bool = matches!(Self::NEEDS, Rank::Anyone);
    /// The status of a success.
    const STATUS: StatusCode = StatusCode::OK;
    /// Boolean fields of the body that may be given in the query instead.
    const QUERY: &[&str] = &[];
    /// Whether the node gives it up when the caller hangs up. Any other call is finished.
    const ENDS_WITH_CALLER: bool = false;

    /// What `data` holds in a success.
    type Reply: Serialize + DeserializeOwned + ToSchema + Send + 'static;

    /// The fields that travel in the path.
    fn path_fields() -> impl Iterator<Item = &'static str> {
        Self::PATH.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
    }
}

/// The JSON around every reply.
#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope<T> {
    pub success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Details>>,
}

impl<T> From<Result<T, crate::Error>> for Envelope<T> {
    fn from(result: Result<T, crate::Error>) -> Self {
        match result {
            Ok(data) => Self { success: true, data: Some(data), error: None, details: None },
            Err(crate::Error { message, details }) => {
                Self { success: false, data: None, error: Some(message), details: Some(details) }
            }
        }
    }
}

/// The reply to a call that has nothing more to say.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Done {}
