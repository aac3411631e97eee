//! The Bot API: `getMe`, `getUpdates`, webhooks, `sendMessage` and `editMessageText`.

use std::{thread, time::Duration};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Said, Service, settings};
use crate::channels::{
    TOKEN,
    mock::{LIMIT_SECONDS, Mock, Request, Response, State, Trouble, reply, text},
};

pub(in crate::channels) struct Telegram<const BY_WEBHOOK: bool>(Mock);

impl<const BY_WEBHOOK: bool> Service for Telegram<BY_WEBHOOK> {
    const LIMIT: usize = 4_096;

    fn start() -> Result<Self> {
        Mock::default().serve(answer).map(Self)
    }

    fn mock(&self) -> &Mock {
        &self.0
    }

    fn settings(&self) -> Value {
        settings("telegram", &self.0, if BY_WEBHOOK { &["secret"] } else { &[] })
    }

    fn event(&self, said: &Said) -> Value {
        let kind = if said.room.is_some() { "supergroup" } else { "private" };
        let message = json!({
            "message_id": said.id,
            "from": {"id": said.sender, "is_bot": said.is_bot, "first_name": "Sender"},
            "chat": {"id": said.chat(), "type": kind},
            "text": said.after("@helper_bot"),
        });
        json!({"update_id": self.0.state().events.len(), "message": message})
    }

    fn sign(&self, secret: &str, _: &str) -> Option<String> {
        BY_WEBHOOK.then(|| format!("X-Telegram-Bot-Api-Secret-Token: {secret}\r\n"))
    }
}

fn answer(mock: &Mock, Request { route, json: body, .. }: Request) -> Response {
    match route.strip_prefix(&format!("POST /bot{TOKEN}/")) {
        Some("getMe") => ok(json!({"id": 1, "is_bot": true, "username": "helper_bot"})),
        Some("setWebhook" | "deleteWebhook") => {
            mock.state().greetings.push(body);
            ok(true.into())
        }
        Some("getUpdates") => updates(mock, &body),
        Some("sendMessage" | "editMessageText") => post(&mut mock.state(), &body),
        Some(_) => error(404, "Not Found"),
        None => error(401, "Unauthorized"),
    }
}

/// A long poll may end early, and this one does.
fn updates(mock: &Mock, body: &Value) -> Response {
    thread::sleep(Duration::from_millis(20));
    let mut state = mock.state();
    if std::mem::take(&mut state.cuts) {
        return reply(0, Value::Null);
    }
    state.acknowledged = state.acknowledged.max(body["offset"].as_u64().unwrap_or(0) as usize);
    ok(state.events.iter().skip(state.acknowledged).take(100).cloned().collect())
}

fn post(state: &mut State, body: &Value) -> Response {
    let html = text(&body["text"]);
    let Some(shown) = parsed(&html).filter(|_| body["parse_mode"] == "HTML") else {
        return error(400, "Bad Request: can't parse entities");
    };
    let number = match state.trouble() {
        Some(Trouble::RateLimit) => {
            let mut limited = error(429, "Too Many Requests: retry after 2");
            limited.2["parameters"] = json!({"retry_after": LIMIT_SECONDS});
            return limited;
        }
        Some(Trouble::Outage) => return error(502, "Bad Gateway"),
        Some(Trouble::Refusal) => return error(403, "Forbidden: bot was blocked by the user"),
        None if !(1..=4_096).contains(&shown.encode_utf16().count()) => {
            return error(400, "Bad Request: message is too long");
        }
        None if body["message_id"].is_null() => {
            Some(state.post(&text(&body["chat_id"]), &html, body))
        }
        None => state.edit(&text(&body["message_id"]), &html),
    };
    number.map_or(error(400, "Bad Request: message to edit not found"), |it| {
        ok(json!({"message_id": it}))
    })
}

/// The text without its tags, if each is known and closed.
fn parsed(html: &str) -> Option<String> {
    let mut text = html.to_owned();
    for tag in ["b", "code", "pre"] {
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        (text.matches(&open).count() == text.matches(&close).count()).then_some(())?;
        text = text.replace(&open, "").replace(&close, "");
    }
    (!text.contains(['<', '>'])).then_some(text)
}

fn ok(result: Value) -> Response {
    reply(200, json!({"ok": true, "result": result}))
}

fn error(status: u16, description: &str) -> Response {
    reply(status, json!({"ok": false, "error_code": status, "description": description}))
}
