//! The Events API, Socket Mode, and `auth.test`, `chat.postMessage` and `chat.update`.

use anyhow::Result;
use serde_json::{Value, json};
use testnet::signing;

use super::{Said, Service, hex_hmac, settings};
use crate::channels::{
    SECRET, TOKEN,
    mock::{LIMIT_SECONDS, Mock, Request, Response, Socket, State, Trouble, reply, text},
};

pub(in crate::channels) struct Slack<const BY_WEBHOOK: bool>(Mock);

impl<const BY_WEBHOOK: bool> Service for Slack<BY_WEBHOOK> {
    const LIMIT: usize = 4_000;

    fn start() -> Result<Self> {
        let mock = Mock::default();
        let socket = mock.sockets(talk)? + "/link/?ticket=1";
        mock.serve(move |mock, request| answer(&mut mock.state(), &socket, &request)).map(Self)
    }

    fn mock(&self) -> &Mock {
        &self.0
    }

    fn settings(&self) -> Value {
        settings("slack", &self.0, &[if BY_WEBHOOK { "secret" } else { "app_token" }])
    }

    fn event(&self, said: &Said) -> Value {
        let event = json!({
            "type": if said.room.is_some() { "app_mention" } else { "message" },
            "channel_type": said.room.is_none().then_some("im"),
            "channel": said.chat().to_string(),
            "user": said.sender.to_string(),
            "bot_id": said.is_bot.then_some("B1"),
            "ts": format!("{}.000100", said.id),
            "text": said.after("<@U1>"),
        });
        json!({"type": "event_callback", "event": event, "authorizations": [{"user_id": "U1", "is_bot": true}]})
    }

    fn sign(&self, secret: &str, body: &str) -> Option<String> {
        let now = signing::now();
        let signature = hex_hmac(secret, &format!("v0:{now}:{body}"));
        BY_WEBHOOK.then(|| {
            format!("X-Slack-Request-Timestamp: {now}\r\nX-Slack-Signature: v0={signature}\r\n")
        })
    }
}

/// A new socket is sent again what was not acknowledged.
fn talk(mock: &Mock, socket: &mut Socket) -> Result<()> {
    socket.send(json!({"type": "hello"}))?;
    let mut next = mock.state().acknowledged;
    loop {
        let (heard, mut state) = (socket.poll()?, mock.state());
        if let Some(id) = heard["envelope_id"].as_str() {
            state.acknowledged = id.parse()?;
        }
        if std::mem::take(&mut state.cuts) {
            return socket.send(json!({"type": "disconnect", "reason": "refresh_requested"}));
        }
        if let Some(event) = state.events.get(next) {
            next += 1;
            socket.send(
                json!({"type": "events_api", "envelope_id": next.to_string(), "payload": event}),
            )?;
        }
    }
}

fn answer(state: &mut State, socket: &str, request: &Request) -> Response {
    let (token, body) =
        (request.header("authorization").trim_start_matches("Bearer "), &request.json);
    match (request.route.trim_start_matches("POST /"), token) {
        ("apps.connections.open", SECRET) => reply(200, json!({"ok": true, "url": socket})),
        ("apps.connections.open", TOKEN) => error("not_allowed_token_type"),
        ("auth.test", TOKEN) => reply(200, json!({"ok": true, "user": "helper", "user_id": "U1"})),
        ("chat.postMessage" | "chat.update", TOKEN) => post(state, body),
        (_, TOKEN) => error("unknown_method"),
        _ => error("invalid_auth"),
    }
}

fn post(state: &mut State, body: &Value) -> Response {
    let words = text(&body["text"]);
    let number = match state.trouble() {
        Some(Trouble::RateLimit) => {
            return (429, format!("retry-after: {LIMIT_SECONDS}\r\n"), error("ratelimited").2);
        }
        Some(Trouble::Outage) => return error("internal_error"),
        Some(Trouble::Refusal) => return error("not_in_channel"),
        None if words.len() > 4_000 => return error("msg_too_long"),
        None if body["ts"].is_null() => Some(state.post(&text(&body["channel"]), &words, body)),
        None => state.edit(&text(&body["ts"]), &words),
    };
    number.map_or(error("message_not_found"), |it| {
        reply(200, json!({"ok": true, "ts": it.to_string()}))
    })
}

fn error(error: &str) -> Response {
    reply(200, json!({"ok": false, "error": error}))
}
