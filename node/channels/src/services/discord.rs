//! Discord: its gateway to hear, and its HTTP API to answer.

use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use http::Method;
use node::channels::{Letter, Message, Party, Place};
use serde_json::{Value, json};
use twilight_gateway::{ConfigBuilder, Intents, Message as Frame, Shard, ShardId, ShardState};

use super::in_chat;
use crate::{
    channel::{Channel, Inbox},
    fault::{Backoff, Fault, Retry},
    json::Fields,
    text::{DISCORD, addressed},
    web::{Web, expected},
};

/// Direct messages and mentions have their text without the privileged intent for content.
const INTENTS: Intents = Intents::GUILD_MESSAGES.union(Intents::DIRECT_MESSAGES);
const USER_AGENT: &str = concat!("DiscordBot (bundlefabric, ", env!("CARGO_PKG_VERSION"), ")");
const SUPPRESS_EMBEDS: u32 = 1 << 2;
/// The types of message that a person writes: a plain one, and a reply.
const WRITTEN: [u64; 2] = [0, 19];
const LONGEST_REST: Duration = Duration::from_secs(10);

pub(super) struct Discord {
    web: Web,
    token: String,
}

impl Discord {
    pub(super) fn new(base: &str, token: String) -> Result<Self, Fault> {
        let headers = [("authorization", &*format!("Bot {token}")), ("user-agent", USER_AGENT)];
        Ok(Self { web: Web::new(base, &headers)?, token })
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, Fault> {
        let reply = self.web.send(method, path, &[], body.map(|it| it.to_string())).await?;
        let seconds = |it: f64| Duration::try_from_secs_f64(it).ok();
        if let Some(wait) = reply.json["retry_after"].as_f64().filter(|_| reply.status == 429) {
            return Err(reply.fault(Some(Retry::Limited(seconds(wait))), "/message"));
        }
        // Discord bans an address that runs into its limits often, so the next request waits here.
        if reply.header("x-ratelimit-remaining") == Some("0") {
            let rest =
                reply.header("x-ratelimit-reset-after").and_then(|it| seconds(it.parse().ok()?));
            tokio::time::sleep(rest.unwrap_or_default().min(LONGEST_REST)).await;
        }
        reply.success("/message")
    }

    async fn shard(&self) -> Result<Shard, Fault> {
        let url = expected(&self.call(Method::GET, "/gateway/bot", None).await?["url"])?;
        url.parse::<http::Uri>().map_err(|_| Fault::soon("the gateway's address is no URL"))?;
        let config = ConfigBuilder::new(self.token.clone(), INTENTS).proxy_url(url);
        Ok(Shard::with_config(ShardId::ONE, config.build()))
    }
}

#[async_trait]
impl Channel for Discord {
    /// The shard sends heartbeats, reconnects with backoff, and resumes where it was.
    async fn listen(&self, inbox: &Inbox) -> Result<(), Fault> {
        let (mut shard, mut bot) = (self.shard().await?, Party::default());
        while let Some(frame) = shard.next().await {
            let event: Value = match frame {
                Ok(Frame::Text(text)) => serde_json::from_str(&text).unwrap_or_default(),
                Ok(Frame::Close(close)) if shard.state() == ShardState::FatallyClosed => {
                    let why =
                        close.map(|it| format!("{} {}", it.code, it.reason)).unwrap_or_default();
                    return Err(Fault::new(
                        Retry::Unauthorized,
                        format!("the gateway refuses: {why}"),
                    ));
                }
                Ok(Frame::Close(_)) => continue,
                Err(error) => {
                    inbox.down(&format!("can't reach the gateway: {}", models::root_of(&error)));
                    continue;
                }
            };
            match event["t"].text() {
                "MESSAGE_CREATE" => store(inbox, message(&event["d"], &bot)).await,
                "READY" | "RESUMED" => bot = event["d"]["user"].party("username").unwrap_or(bot),
                _ => continue,
            }
            inbox.up(&format!("@{}, on the gateway", bot.name));
        }
        Err(Fault::soon("the gateway has closed"))
    }

    fn parts(&self, letter: &Letter) -> Vec<String> {
        DISCORD.parts(&letter.word.text)
    }

    async fn send(
        &self,
        letter: &Letter,
        part: &str,
        replaces: Option<&str>,
    ) -> Result<String, Fault> {
        let Place { chat, message, .. } = &letter.to.place;
        let mut body =
            json!({"content": part, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS});
        let (method, path) = match replaces {
            Some(draft) => (Method::PATCH, format!("/channels/{chat}/messages/{draft}")),
            None => {
                // A part that is sent again within minutes then makes no second message.
                body["nonce"] = format!("{}.{}", letter.id, letter.sent).into();
                body["enforce_nonce"] = true.into();
                if let Some(asked) = message.as_ref().filter(|_| letter.sent == 0) {
                    body["message_reference"] =
                        json!({"message_id": asked, "fail_if_not_exists": false});
                }
                (Method::POST, format!("/channels/{chat}/messages"))
            }
        };
        expected(&self.call(method, &path, Some(body)).await?["id"])
    }

    fn streams(&self) -> bool {
        true
    }
}

/// The gateway sends nothing twice, so a message is kept until the node can take it.
async fn store(inbox: &Inbox, message: Option<Message>) {
    let mut backoff = Backoff::default();
    while let Err(error) = inbox.store(message.clone()).await {
        inbox.down(&error.to_string());
        tokio::time::sleep(backoff.after(Retry::Soon)).await;
    }
}

/// On a server, only what mentions the bot is for the node. A reply to it does.
fn message(it: &Value, bot: &Party) -> Option<Message> {
    let author = &it["author"];
    let is_person = author["bot"] != true && author["system"] != true && it["webhook_id"].is_null();
    let is_direct = it["guild_id"].is_null();
    let is_mentioned = it["mentions"].items().iter().any(|user| user["id"] == bot.id);
    if !is_person || !WRITTEN.contains(&it["type"].as_u64()?) || !is_direct && !is_mentioned {
        return None;
    }
    let content = it["content"].text().replace("<@!", "<@");
    let text = addressed(&content, &format!("<@{}>", bot.id)).unwrap_or(content);
    let chat = it["channel_id"].id()?;
    let room = (!is_direct).then(|| Party { id: chat.clone(), name: String::new() });
    in_chat(
        author.party("username")?,
        room,
        Place { chat, thread: None, message: it["id"].id() },
        text,
    )
}
