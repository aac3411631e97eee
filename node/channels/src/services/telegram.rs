//! Telegram's Bot API, by long polling or by webhook.

use std::time::Duration;

use async_trait::async_trait;
use node::channels::{Letter, Message, Party, Place};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::in_chat;
use crate::{
    Hook,
    channel::{Arrival, Channel, Inbox, no_webhook},
    fault::{Fault, Retry},
    hook::{is_same, require},
    json::Fields,
    text::{TELEGRAM, addressed},
    web::{Web, expected},
};

const LONG_POLL_SECONDS: u32 = 30;
const SECRET: &str = "x-telegram-bot-api-secret-token";

pub(super) struct Telegram {
    web: Web,
    secret: Option<String>,
    webhook_url: Option<String>,
    /// Its name is the one after the `@`.
    bot: OnceCell<Party>,
}

impl Telegram {
    pub(super) fn new(
        base: &str,
        token: &str,
        secret: Option<String>,
        webhook_url: Option<&str>,
    ) -> Result<Self, Fault> {
        let web = Web::new(&format!("{}/bot{token}", base.trim_end_matches('/')), &[])?;
        Ok(Self { web, secret, webhook_url: webhook_url.map(Into::into), bot: OnceCell::new() })
    }

    async fn call(&self, method: &str, body: Value) -> Result<Value, Fault> {
        let mut reply = self.web.post(&format!("/{method}"), &body).await?;
        let wait = reply.json["parameters"]["retry_after"].as_u64().map(Duration::from_secs);
        let retry = match reply.status.as_u16() {
            200 if reply.json["ok"] == true => return Ok(reply.json["result"].take()),
            429 => Some(Retry::Limited(wait.or(reply.retry_after()))),
            // A token of the wrong form is a path that does not exist.
            404 => Some(Retry::Unauthorized),
            // Another poll for this bot, which may be one that this node left before a restart.
            409 => Some(Retry::Soon),
            _ => None,
        };
        Err(reply.fault(retry, "/description"))
    }

    async fn bot(&self) -> Result<&Party, Fault> {
        let ask = || async {
            let me = self.call("getMe", json!({})).await?;
            Ok(Party { id: expected(&me["id"])?, name: expected(&me["username"])? })
        };
        self.bot.get_or_try_init(ask).await
    }

    /// Asking for later updates is what acknowledges the earlier ones.
    async fn poll(&self, inbox: &Inbox, bot: &Party) -> Result<(), Fault> {
        self.call("deleteWebhook", json!({})).await?;
        let (mut offset, mut timeout) = (0, 0);
        loop {
            let ask = json!({"offset": offset, "timeout": timeout, "allowed_updates": ["message"]});
            let updates = self.call("getUpdates", ask).await?;
            inbox.up(&format!("@{}, by long polling", bot.name));
            inbox.store(updates.items().iter().filter_map(|it| message(it, bot))).await?;
            let last = updates.items().last().and_then(|it| it["update_id"].as_i64());
            (offset, timeout) = (last.map_or(0, |last| last + 1), LONG_POLL_SECONDS);
        }
    }
}

#[async_trait]
impl Channel for Telegram {
    async fn listen(&self, inbox: &Inbox) -> Result<(), Fault> {
        let bot = self.bot().await?;
        let Some(secret) = &self.secret else { return self.poll(inbox, bot).await };
        if let Some(url) = &self.webhook_url {
            let webhook =
                json!({"url": url, "secret_token": secret, "allowed_updates": ["message"]});
            self.call("setWebhook", webhook).await?;
        }
        inbox.up_for_hooks(&format!("@{}", bot.name)).await
    }

    /// Telegram signs nothing. It shows the secret itself.
    async fn read(&self, hook: &Hook) -> Result<Arrival, api::Error> {
        let secret = self.secret.as_ref().ok_or_else(no_webhook)?;
        require(is_same(hook.header(SECRET).as_bytes(), secret.as_bytes()), SECRET)?;
        Ok(message(&hook.json()?, self.bot().await?).into())
    }

    fn parts(&self, letter: &Letter) -> Vec<String> {
        TELEGRAM.parts(&letter.word.text)
    }

    async fn send(
        &self,
        letter: &Letter,
        part: &str,
        replaces: Option<&str>,
    ) -> Result<String, Fault> {
        let (Place { chat, thread, message }, number) =
            (&letter.to.place, |id: &str| id.parse::<i64>().ok());
        let mut body = json!({
            "chat_id": number(chat),
            "text": part,
            "parse_mode": "HTML",
            "link_preview_options": {"is_disabled": true},
        });
        if let Some(draft) = replaces {
            body["message_id"] = number(draft).into();
            return match self.call("editMessageText", body).await {
                Err(fault) if !fault.why.contains("message is not modified") => Err(fault),
                _ => Ok(draft.into()),
            };
        }
        if let Some(thread) = thread {
            body["message_thread_id"] = number(thread).into();
        }
        if let Some(asked) = message.as_ref().filter(|_| letter.sent == 0) {
            body["reply_parameters"] =
                json!({"message_id": number(asked), "allow_sending_without_reply": true});
        }
        expected(&self.call("sendMessage", body).await?["message_id"])
    }

    fn streams(&self) -> bool {
        true
    }
}

/// In a group, only `/ask`, a mention, or a reply to the bot is for the node.
fn message(update: &Value, bot: &Party) -> Option<Message> {
    let it = &update["message"];
    // With a `sender_chat`, `from` is a stand-in that many share.
    if it["from"]["is_bot"] != false || !it["sender_chat"].is_null() || !it["via_bot"].is_null() {
        return None;
    }
    let (chat, text) = (it["chat"].party("title")?, it["text"].as_str().or(it["caption"].as_str()));
    let (is_direct, text) = (it["chat"]["type"] == "private", text.unwrap_or_default());
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let mention = format!("@{}", bot.name);
    let is_reply = it["reply_to_message"]["from"]["id"].id().as_ref() == Some(&bot.id);
    let text = match first.strip_prefix("/ask") {
        Some(whom) if whom.is_empty() || whom.eq_ignore_ascii_case(&mention) => rest.into(),
        _ => addressed(text, &mention).or_else(|| (is_direct || is_reply).then(|| text.into()))?,
    };
    let thread = it["message_thread_id"].id().filter(|_| it["is_topic_message"] == true);
    let place = Place { chat: chat.id.clone(), thread, message: it["message_id"].id() };
    let message =
        in_chat(it["from"].party("first_name")?, (!is_direct).then_some(chat), place, text)?;
    let is_forwarded = it["forward_origin"].is_object();
    // Each bot numbers the messages of its direct chats from 1.
    Some(Message { id: format!("{}/{}", bot.id, message.id), is_forwarded, ..message })
}
