//! Why the testnet could not do what it set out to.

/// A step that did not go as it should.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{command}` exited with {code:?}, not {expected}:\n{output}")]
    Exit { command: String, code: Option<i32>, expected: i32, output: String },
    #[error("a reply is not the JSON that was expected: {0}")]
    Json(#[from] serde_json::Error),
    #[error("gave up waiting until {0}")]
    Timeout(String),
    #[error("{0}")]
    Unexpected(String),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// The result of a step.
pub type Result<T, E = Error> = std::result::Result<T, E>;
