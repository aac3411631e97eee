//! What a run needs from the node.

use api::resolve::Passage;
use async_trait::async_trait;
use models::chat::{ChatError, Piece, Request, Turn};
use serde::{Deserialize, Serialize};

use crate::Entry;

/// The node, as one task sees it.
#[async_trait]
pub trait Host: Sync {
    /// The bundle's passages that are good enough to quote as the answer, the best first.
    async fn answering(&self, intent: &str) -> Result<Vec<Passage>, HostError>;

    /// The bundle's best few passages, however poor they are.
    async fn search(&self, query: &str) -> Result<Vec<Passage>, HostError>;

    /// One turn of a model. It is called only in a run that has a [`Brief`](crate::Brief).
    async fn reply(
        &self,
        request: Request<'_>,
        on_text: &mut (dyn for<'a> FnMut(Piece<'a>) + Send),
    ) -> Result<Turn, ChatError>;

    /// The last `limit` earlier tasks of this task's conversation, the oldest first.
    fn exchanges(&self, limit: usize) -> Result<Vec<Exchange>, HostError>;

    /// Appends all to the journal, durably, or none. It refuses [`Entry::Started`] if the task may
    /// not go on.
    fn record(&self, entries: &[Entry]) -> Result<(), HostError>;

    /// Passes news on to whoever watches the task.
    fn tell(&self, news: News);
}

/// A failure of the node behind [`Host`].
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// An earlier task of a conversation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exchange {
    pub intent: String,
    /// Its answer, or why it has none.
    pub answer: String,
}

/// What can be shown of a task while it runs. All of it is redacted, and has passed the gate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum News {
    /// The action that has just started.
    Doing(String),
    /// The whole paragraphs that the model has written so far in this turn.
    Said {
        text: String,
        /// Whether the gate has found nothing in them.
        is_flawless: bool,
    },
    /// Something is wrong, and the task goes on.
    Trouble(String),
}
