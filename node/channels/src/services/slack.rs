//! Slack: events by Socket Mode or over HTTP, and its Web API to answer.

use std::time::Duration;

use async_trait::async_trait;
use futures::{SinkExt, StreamExt};
use node::channels::{Letter, Message, Party, Place};
use protocol::Limits;
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_websockets::{ClientBuilder, Message as Frame};

use super::in_chat;
use crate::{
    Hook,
    channel::{Arrival, Channel, Inbox, no_webhook},
    fault::{Fault, Retry},
    hook::{Key, TOLERANCE, seconds},
    json::Fields,
    text::{SLACK, addressed},
    web::{Web, expected},
};

/// Slack pings a socket every few seconds, so one that is silent for this long is dead.
const SILENCE: Duration = Duration::from_secs(60);

pub(super) struct Slack {
    bot: Web,
    /// For Socket Mode.
    app: Option<Web>,
    key: Option<Key>,
}

impl Slack {
    pub(super) fn new(
        base: &str,
        token: &str,
        app_token: Option<String>,
        secret: Option<String>,
    ) -> Result<Self, Fault> {
        let web = |token: &str| Web::new(base, &[("authorization", &format!("Bearer {token}"))]);
        let app = app_token.as_deref().map(web).transpose()?;
        Ok(Self { bot: web(token)?, app, key: secret.map(Key::new) })
    }
}

#[async_trait]
impl Channel for Slack {
    async fn listen(&self, inbox: &Inbox) -> Result<(), Fault> {
        let who =
            format!("@{}", expected(&call(&self.bot, "auth.test", json!({})).await?["user"])?);
        let Some(app) = &self.app else { return inbox.up_for_hooks(&who).await };
        let url = expected(&call(app, "apps.connections.open", json!({})).await?["url"])?;
        let limits = tokio_websockets::Limits::default()
            .max_payload_len(Some(Limits::WEBHOOK.max() as usize));
        let client = ClientBuilder::new().uri(&url).map_err(broken)?.limits(limits);
        let (mut socket, _) =
            timeout(SILENCE, client.connect()).await.map_err(broken)?.map_err(broken)?;
        while let Some(frame) = timeout(SILENCE, socket.next()).await.map_err(broken)? {
            let frame = frame.map_err(broken)?;
            let envelope: Value =
                serde_json::from_str(frame.as_text().unwrap_or("")).unwrap_or_default();
            match envelope["type"].text() {
                "hello" => inbox.up(&format!("{who}, by Socket Mode")),
                "disconnect" if envelope["reason"] == "link_disabled" => {
                    return Err(Fault::new(
                        Retry::Unauthorized,
                        "Socket Mode is off in the app's settings",
                    ));
                }
                // Slack replaces each socket after some hours.
                "disconnect" => return Ok(()),
                "events_api" => inbox.store(message(&envelope["payload"])).await?,
                _ => {}
            }
            if let Some(id) = envelope["envelope_id"].id() {
                socket
                    .send(Frame::text(json!({"envelope_id": id}).to_string()))
                    .await
                    .map_err(broken)?;
            }
        }
        Err(broken("Slack has closed it"))
    }

    async fn read(&self, hook: &Hook) -> Result<Arrival, api::Error> {
        check(self.key.as_ref().ok_or_else(no_webhook)?, hook)?;
        let payload = hook.json()?;
        Ok(match payload["type"].text() {
            "url_verification" => Arrival::Challenge(payload["challenge"].text().into()),
            _ => message(&payload).into(),
        })
    }

    fn parts(&self, letter: &Letter) -> Vec<String> {
        SLACK.parts(&letter.word.text)
    }

    async fn send(
        &self,
        letter: &Letter,
        part: &str,
        replaces: Option<&str>,
    ) -> Result<String, Fault> {
        let Place { chat, thread, .. } = &letter.to.place;
        let mut body = json!({"channel": chat, "text": part, "parse": "none", "link_names": false});
        if let Some(draft) = replaces {
            body["ts"] = draft.into();
            return call(&self.bot, "chat.update", body).await.map(|_| draft.into());
        }
        (body["unfurl_links"], body["unfurl_media"]) = (false.into(), false.into());
        if let Some(thread) = thread {
            body["thread_ts"] = thread.as_str().into();
        }
        expected(&call(&self.bot, "chat.postMessage", body).await?["ts"])
    }

    fn streams(&self) -> bool {
        true
    }
}

/// Most refusals come with the status 200.
async fn call(web: &Web, method: &str, body: Value) -> Result<Value, Fault> {
    let reply = web.post(&format!("/{method}"), &body).await?;
    let retry = match reply.json["error"].text() {
        _ if reply.json["ok"] == true => return Ok(reply.json),
        "ratelimited" | "rate_limited" => Some(Retry::Limited(reply.retry_after())),
        "internal_error" | "fatal_error" | "service_unavailable" | "request_timeout" => {
            Some(Retry::Soon)
        }
        "invalid_auth" | "not_authed" | "token_revoked" | "token_expired" | "account_inactive"
        | "missing_scope" => Some(Retry::Unauthorized),
        _ => None,
    };
    Err(reply.fault(retry, "/error"))
}

fn check(key: &Key, hook: &Hook) -> Result<(), api::Error> {
    let sent = hook.header("x-slack-request-timestamp");
    hook.check_hex(key, "x-slack-signature", "v0=", &format!("v0:{sent}:"))?;
    hook.check_age(seconds(sent), TOLERANCE)
}

fn broken(cause: impl std::fmt::Display) -> Fault {
    Fault::soon(format!("the socket is broken: {cause}"))
}

/// A direct message, or a mention in a room, which is answered in its thread.
fn message(payload: &Value) -> Option<Message> {
    let (it, bot) = (&payload["event"], payload["authorizations"][0]["user_id"].text());
    let is_direct = it["type"] == "message" && it["channel_type"] == "im";
    let is_written = ["", "file_share", "thread_broadcast"].contains(&it["subtype"].text());
    let is_person = it["bot_id"].is_null() && it["user"] != bot;
    if !is_written || !is_person || !is_direct && it["type"] != "app_mention" {
        return None;
    }
    let text = it["text"].text();
    let text = addressed(text, &format!("<@{bot}>")).unwrap_or_else(|| text.into());
    let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let (chat, sent) = (it["channel"].id()?, it["ts"].id());
    let thread = it["thread_ts"].id().or(sent.clone().filter(|_| !is_direct));
    let sender =
        Party { id: it["user"].id()?, name: it["user_profile"]["real_name"].text().into() };
    let room = (!is_direct).then(|| Party { id: chat.clone(), name: String::new() });
    in_chat(sender, room, Place { chat, thread, message: sent }, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example of Slack's "Verifying requests from Slack".
    #[test]
    fn the_published_example_passes_unless_it_is_changed_or_old() {
        const SENT: i64 = 1_531_420_618;
        let body = "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow\
            &channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner\
            &command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands\
            %2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN\
            &trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c";
        let passes = |sent: i64, body, at| {
            let signature = "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503";
            let headers = [
                ("x-slack-request-timestamp", &*sent.to_string()),
                ("x-slack-signature", signature),
            ];
            check(&Key::new("8f742231b10e8888abcd99yyyzzz85a5"), &Hook::example(&headers, body, at))
                .is_ok()
        };
        assert!(passes(SENT, body, SENT));
        assert!(!passes(SENT, &body[1..], SENT) && !passes(SENT + 1, body, SENT));
        assert!(!passes(SENT, body, SENT + 301));
    }
}
