//! What each service has to provide, and its way to the node.

use api::Kind;
use async_trait::async_trait;
use node::{
    Node,
    channels::{Letter, Message},
};

use crate::{Hook, fault::Fault};

#[async_trait]
pub(crate) trait Channel: Send + Sync {
    /// Connects, tells `inbox` that it is up, and gives it each message before acknowledging that.
    /// It is called again whenever it returns. One that only takes webhooks never does, once it is up.
    async fn listen(&self, inbox: &Inbox) -> Result<(), Fault>;

    /// Checks a webhook's signature and age, and only then reads it.
    async fn read(&self, _: &Hook) -> Result<Arrival, api::Error> {
        Err(no_webhook())
    }

    /// A letter as messages that the service takes, and shows as nothing but text.
    fn parts(&self, letter: &Letter) -> Vec<String>;

    /// Posts one part, or with `replaces` edits that message to say it. It gives the message's id.
    async fn send(
        &self,
        letter: &Letter,
        part: &str,
        replaces: Option<&str>,
    ) -> Result<String, Fault>;

    /// Whether an answer is shown as it grows. Only then is there ever a message to replace.
    fn streams(&self) -> bool {
        false
    }
}

/// What a webhook has brought.
pub(crate) enum Arrival {
    Messages(Vec<Message>),
    /// One message, whose sender wants to know its task.
    Request {
        message: Box<Message>,
        waits: bool,
    },
    /// The service tries the address, and wants this back.
    Challenge(String),
}

/// One channel's side of the node.
#[derive(Clone)]
pub(crate) struct Inbox {
    pub node: Node,
    pub name: String,
}

impl Inbox {
    /// Once this succeeds, the messages are on disk or need not be.
    pub(crate) async fn store(
        &self,
        messages: impl IntoIterator<Item = Message>,
    ) -> node::Result<()> {
        for message in Vec::from_iter(messages) {
            self.node.receive(&self.name, message).await?;
        }
        Ok(())
    }

    /// `who` is what the node is called there, and how it listens.
    pub(crate) fn up(&self, who: &str) {
        self.node.note_hearing(&self.name, Ok(who));
    }

    /// For a channel that has nothing more to do than wait for webhooks.
    pub(crate) async fn up_for_hooks(&self, who: &str) -> Result<(), Fault> {
        self.up(&format!("{who}, at /hooks/{}", self.name));
        std::future::pending().await
    }

    pub(crate) fn down(&self, why: &str) {
        self.node.note_hearing(&self.name, Err(why));
    }
}

impl From<Option<Message>> for Arrival {
    fn from(message: Option<Message>) -> Self {
        Self::Messages(Vec::from_iter(message))
    }
}

pub(crate) fn no_webhook() -> api::Error {
    Kind::NotFound.error("no channel of that name takes webhooks")
}
