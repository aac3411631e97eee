//! Why a model gave no reply, and what follows from that.

use std::{fmt, time::Duration};

use reqwest::StatusCode;
use serde_json::Value;

/// The least that is worth waiting after a fault that names no time.
const SOON: Duration = Duration::from_secs(1);
/// How providers say that a prompt is too long. None has a status for it.
const TOO_LONG: [&str; 6] = [
    "context length",
    "context size",
    "context window",
    "maximum number of tokens",
    "prompt is too long",
    "token limit",
];

/// No model gave a reply. It says what became of each attempt, and quotes no key.
#[derive(Debug, Default)]
pub struct ChatError {
    pub(super) attempts: Vec<String>,
    pub(super) retry_after: Option<Duration>,
}

impl ChatError {
    /// The failure of something that stands in for a model.
    pub fn of_one(attempt: String, retry_after: Option<Duration>) -> Self {
        Self { attempts: vec![attempt], retry_after }
    }

    /// The soonest that the same request may succeed. `None` if waiting will not help.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

impl fmt::Display for ChatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.attempts[..] {
            [] => f.write_str("no model is set up; run `bundlefabric config`"),
            [only] => f.write_str(only),
            all => write!(f, "no model answered:\n  {}", all.join("\n  ")),
        }
    }
}

impl std::error::Error for ChatError {}

/// What became of one attempt. Each message continues the model's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error(transparent)]
    Refused(Refusal),
    #[error("{refusal} (the key rests for {:.0} s)", left.as_secs_f64().ceil())]
    Cooling { refusal: Refusal, left: Duration },
    #[error("has no key: {0}")]
    NoKey(String),
    #[error("can't be reached at {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("was silent for {0:?}; if it needs longer, raise its `timeout_seconds`")]
    Silent(Duration),
    #[error("gave no whole reply: {0}")]
    Broken(String),
    #[error("declined to answer: {0}")]
    Declined(String),
    #[error("used up its tokens before it said anything; raise its `max_output`")]
    Speechless,
    #[error(
        "has room for {room} tokens, and what can't be trimmed takes {needed}; \
         if the model can hold more, raise its `context_window`"
    )]
    TooLong { needed: usize, room: usize },
}

impl Fault {
    pub(super) fn retry_after(&self) -> Option<Duration> {
        match self {
            // A wrong key, or an empty account, waits for the owner.
            Self::Cooling { refusal: Refusal { status: 429, .. }, left } => Some(*left),
            Self::Refused(Refusal { status: 408 | 500.., wait, .. }) => Some(wait.unwrap_or(SOON)),
            Self::Unreachable { .. } | Self::Silent(_) | Self::Broken(_) => Some(SOON),
            _ => None,
        }
    }

    /// Whether another key to the same model may fare better.
    pub(super) fn may_lie_with_the_key(&self) -> bool {
        matches!(
            self,
            Self::Cooling { .. }
                | Self::NoKey(_)
                | Self::Broken(_)
                | Self::Refused(Refusal { status: 403 | 500.., .. })
        )
    }
}

/// An error that the provider sent.
#[derive(Debug, Clone)]
pub(super) struct Refusal {
    pub status: u16,
    message: String,
    pub wait: Option<Duration>,
}

impl Refusal {
    /// Reads an error in any provider's form. One that comes inside a stream has no `status`.
    pub(super) fn new(status: Option<u16>, wait: Option<Duration>, body: &Value) -> Self {
        let error = &body["error"];
        let message = [&error["message"], error, &body["message"], &body["detail"], body];
        let message = message.into_iter().find_map(Value::as_str).unwrap_or_default();
        // OpenRouter keeps there what the model's own provider said.
        let upstream = error["metadata"]["raw"].as_str().unwrap_or_default();
        let message = format!("{message} {upstream}").trim().to_owned();

        let details = error["details"].as_array().map_or(&[][..], Vec::as_slice);
        let detail = |name| details.iter().find_map(|it| it[name].as_str());
        let wait = wait.or_else(|| seconds(detail("retryDelay")?.strip_suffix('s')?));
        let code = error["code"].as_u64().and_then(|code| code.try_into().ok());
        let status = match (status.or(code.filter(|it| *it >= 400)), error["type"].as_str()) {
            // Gemini and Anthropic answer 400 to what is the fault of the key, not of the request.
            _ if detail("reason") == Some("API_KEY_INVALID") => 401,
            (Some(400), _) if message.contains("credit balance is too low") => 402,
            (Some(status), _) => status,
            (None, Some("invalid_request_error")) => 400,
            (None, Some("rate_limit_error")) => 429,
            (None, _) => 500,
        };
        Self { status, message, wait }
    }

    pub(super) fn cools_the_key(&self) -> bool {
        matches!(self.status, 401 | 402 | 429)
    }

    pub(super) fn asks_for_less(&self) -> bool {
        let message = self.message.to_lowercase();
        self.status == 413 || self.status == 400 && TOO_LONG.iter().any(|it| message.contains(it))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, message, .. } = self;
        let reason = StatusCode::from_u16(*status).ok().and_then(|it| it.canonical_reason());
        match status {
            300..400 => write!(f, "answered {status}, a redirect; correct its `base_url`"),
            _ if message.is_empty() => write!(f, "answered {status} {}", reason.unwrap_or("")),
            _ => write!(f, "answered {status}: {message}"),
        }
    }
}

impl std::error::Error for Refusal {}

pub(super) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}
