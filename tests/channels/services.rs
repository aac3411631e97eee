//! A mock of each hosted service. Each refuses what its reference says that the real one does.

mod discord;
mod github;
mod linear;
mod slack;
mod telegram;
mod whatsapp;

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

pub(super) use self::{
    discord::Discord, github::GitHub, linear::Linear, slack::Slack, telegram::Telegram,
    whatsapp::WhatsApp,
};
use super::{Desk, SECRET, mock::Mock};

pub(super) trait Service: Sized {
    /// The most that one message may have.
    const LIMIT: usize;
    const HAS_DIRECT_CHATS: bool = true;
    const HAS_ROOMS: bool = true;

    fn start() -> Result<Self>;

    fn mock(&self) -> &Mock;

    /// Those of a channel that reaches it.
    fn settings(&self) -> Value;

    /// What it sends for `said`. In a room, that addresses the node.
    fn event(&self, said: &Said) -> Value;

    /// The header lines of a webhook. None if the node dials it.
    fn sign(&self, _secret: &str, _body: &str) -> Option<String> {
        None
    }

    /// Delivers a message, and returns once the node has acknowledged it.
    fn say(&self, desk: &Desk, said: &Said) -> Result<()> {
        self.deliver(desk, self.event(said))
    }

    fn deliver(&self, desk: &Desk, event: Value) -> Result<()> {
        let Some(headers) = self.sign(SECRET, &event.to_string()) else {
            self.mock().state().events.push(event);
            return self.mock().wait_for_acknowledgement();
        };
        let (status, reply) = desk.hook(&headers, &event.to_string())?;
        ensure!(status == 200, "{reply}");
        Ok(())
    }
}

/// A message. Its chat has the id of its room, or else of its sender.
#[derive(Clone)]
pub(super) struct Said {
    pub id: u64,
    pub sender: u64,
    pub room: Option<u64>,
    pub text: String,
    pub is_bot: bool,
}

impl Said {
    pub(super) fn by(sender: u64, text: &str) -> Self {
        static IDS: AtomicU64 = AtomicU64::new(1_000);
        Self {
            id: IDS.fetch_add(1, Ordering::Relaxed),
            sender,
            room: None,
            text: text.into(),
            is_bot: false,
        }
    }

    pub(super) fn within(self, room: u64) -> Self {
        Self { room: Some(room), ..self }
    }

    pub(super) fn chat(&self) -> u64 {
        self.room.unwrap_or(self.sender)
    }

    /// Its text, after `mention` if it is in a room.
    fn after(&self, mention: &str) -> String {
        self.room.map_or_else(|| self.text.clone(), |_| format!("{mention} {}", self.text))
    }
}

/// The settings that all have, and `secrets` that each refer to the one secret.
fn settings(kind: &str, mock: &Mock, secrets: &[&str]) -> Value {
    let mut settings = json!({"kind": kind, "base_url": mock.url, "token": {"file": "bot-token"}});
    secrets.iter().for_each(|key| settings[key] = json!({"file": "secret"}));
    settings
}

fn hex_hmac(secret: &str, text: &str) -> String {
    testnet::signing::hmac(secret, text).iter().map(|byte| format!("{byte:02x}")).collect()
}
