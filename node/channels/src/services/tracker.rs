//! What trackers share: a new issue or comment that addresses the node is answered in a comment.

use async_trait::async_trait;
use node::channels::{Letter, Message, Party, Place};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::in_chat;
use crate::{
    Hook,
    channel::{Arrival, Channel, Inbox},
    fault::Fault,
    hook::Key,
    text::{Dialect, addressed},
};

#[async_trait]
pub(super) trait Forge: Send + Sync {
    const DIALECT: Dialect;

    /// The account that the token is for. Its name is the one after the `@`.
    async fn account(&self) -> Result<Party, Fault>;

    /// Checks a webhook, and gives what a person has written, if anything.
    fn read(&self, key: &Key, hook: &Hook) -> Result<Option<Writing>, api::Error>;

    async fn comment(&self, place: &Place, body: &str) -> Result<String, Fault>;
}

/// A new issue, or a new comment on one.
pub(super) struct Writing {
    pub author: Party,
    /// The repository or the team.
    pub room: Party,
    pub is_public: bool,
    pub place: Place,
    /// Its title and its description.
    pub issue: String,
    pub comment: Option<String>,
}

pub(super) struct Tracker<F> {
    forge: F,
    key: Key,
    /// In place of the account's name, with its `@`.
    mention: Option<String>,
    account: OnceCell<Party>,
}

impl<F: Forge> Tracker<F> {
    pub(super) fn new(forge: F, secret: &str, mention: Option<&str>) -> Self {
        let mention = mention.map(|name| format!("@{}", name.trim_start_matches('@')));
        Self { forge, key: Key::new(secret), mention, account: OnceCell::new() }
    }

    async fn account(&self) -> Result<&Party, Fault> {
        self.account.get_or_try_init(|| self.forge.account()).await
    }

    /// With a `mention`, the token may be a person's own, and they may ask. An answer mentions
    /// nobody, so the node still never answers itself.
    async fn message(&self, writing: Writing) -> Result<Option<Message>, Fault> {
        let Writing { author, room, is_public, place, issue, comment } = writing;
        let mention = match &self.mention {
            Some(mention) => mention.clone(),
            None => match self.account().await? {
                own if own.id == author.id => return Ok(None),
                own => format!("@{}", own.name),
            },
        };
        let Some(text) = addressed(comment.as_ref().unwrap_or(&issue), &mention) else {
            return Ok(None);
        };
        // A comment with nothing but the mention asks about the issue.
        let text = if text.is_empty() { issue } else { text };
        Ok(in_chat(author, Some(room), place, text).map(|it| Message { is_public, ..it }))
    }
}

#[async_trait]
impl<F: Forge> Channel for Tracker<F> {
    async fn listen(&self, inbox: &Inbox) -> Result<(), Fault> {
        let own = format!("@{}", self.account().await?.name);
        inbox.up_for_hooks(self.mention.as_ref().unwrap_or(&own)).await
    }

    async fn read(&self, hook: &Hook) -> Result<Arrival, api::Error> {
        Ok(match self.forge.read(&self.key, hook)? {
            Some(writing) => self.message(writing).await?.into(),
            None => None.into(),
        })
    }

    fn parts(&self, letter: &Letter) -> Vec<String> {
        F::DIALECT.parts(&letter.word.text)
    }

    async fn send(&self, letter: &Letter, part: &str, _: Option<&str>) -> Result<String, Fault> {
        self.forge.comment(&letter.to.place, part).await
    }
}

/// An issue's title, and under it what it has at `description`.
pub(super) fn issue_text(issue: &Value, description: &str) -> String {
    Vec::from_iter(["title", description].iter().filter_map(|key| issue[key].as_str())).join("\n\n")
}
