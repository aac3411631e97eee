//! Why DeerFlow did not do as it was asked.

use std::time::Duration;

use models::chat::ChatError;
use reqwest::{Response, StatusCode};
use serde_json::Value;

use crate::{RunError, tools::head_and_tail};

/// The most bytes of DeerFlow's own words in a message.
const QUOTED: usize = 600;

/// What went wrong, in words that follow "DeerFlow".
#[derive(Debug, thiserror::Error)]
#[error("DeerFlow {what}")]
pub struct Fault {
    what: String,
    /// Whether trying again later may help.
    pub may_pass: bool,
}

impl Fault {
    pub(super) fn new(what: impl AsRef<str>, may_pass: bool) -> Self {
        Self { what: head_and_tail(what.as_ref(), QUOTED).into(), may_pass }
    }

    pub(super) fn lasting(what: impl AsRef<str>) -> Self {
        Self::new(what, false)
    }

    pub(super) fn passing(what: impl AsRef<str>) -> Self {
        Self::new(what, true)
    }

    /// Passes a success, and reads the cause of any other reply.
    pub(super) async fn check(reply: Response, to: &str) -> Result<Response, Self> {
        let status = reply.status();
        if status.is_success() {
            return Ok(reply);
        }
        let body: Value =
            serde_json::from_slice(&reply.bytes().await.unwrap_or_default()).unwrap_or_default();
        let detail = &body["detail"];
        let said = [detail, &detail["message"], &detail[0]["msg"]].into_iter();
        let cause = said.filter_map(Value::as_str).next().map_or(status.to_string(), Into::into);
        let may_pass = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        Err(Self::new(format!("refused to {to}: {cause}"), may_pass))
    }
}

/// It stands in for a model, so a task waits for it and tries again as it would for one.
impl From<Fault> for RunError {
    fn from(fault: Fault) -> Self {
        ChatError::of_one(fault.to_string(), fault.may_pass.then_some(Duration::ZERO)).into()
    }
}
