//! The gateway, with heartbeats and resuming, and the routes that create and edit a message.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Said, Service, settings};
use crate::channels::{
    TOKEN,
    mock::{LIMIT_SECONDS, Mock, Request, Response, Socket, State, Trouble, reply, text},
};

const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;

pub(in crate::channels) struct Discord(Mock);

impl Service for Discord {
    const LIMIT: usize = 2_000;

    fn start() -> Result<Self> {
        let mock = Mock::default();
        let gateway = mock.sockets(talk)?;
        mock.state().greetings.push(gateway.into());
        mock.serve(answer).map(Self)
    }

    fn mock(&self) -> &Mock {
        &self.0
    }

    fn settings(&self) -> Value {
        settings("discord", &self.0, &[])
    }

    fn event(&self, said: &Said) -> Value {
        json!({
            "id": said.id.to_string(),
            "type": 0,
            "channel_id": said.chat().to_string(),
            "guild_id": said.room.map(|_| "9"),
            "author": {"id": said.sender.to_string(), "username": "sender", "bot": said.is_bot},
            "mentions": Vec::from_iter(said.room.map(|_| json!({"id": "1"}))),
            "content": said.after("<@1>"),
        })
    }
}

/// `READY` has the sequence number 1, and each event 2 more than its place. The nearest thing to
/// an acknowledgement is the number in a heartbeat.
fn talk(mock: &Mock, socket: &mut Socket) -> Result<()> {
    socket.send(json!({"op": 10, "d": {"heartbeat_interval": 41_250}}))?;
    let mut next = None;
    loop {
        let (heard, mut state) = (socket.poll()?, mock.state());
        let seen = |number: &Value| number.as_u64().unwrap_or(1) as usize - 1;
        match heard["op"].as_u64() {
            Some(HEARTBEAT) => {
                state.acknowledged = state.acknowledged.max(seen(&heard["d"]));
                socket.send(json!({"op": 11}))?;
            }
            Some(op @ (IDENTIFY | RESUME)) => {
                ensure!(text(&heard["d"]["token"]).ends_with(TOKEN));
                let user = json!({"id": "1", "username": "helper"});
                let ready = json!({"user": user, "session_id": "s", "resume_gateway_url": state.greetings[0]});
                let (kind, from) = match op {
                    IDENTIFY => ("READY", state.events.len()),
                    _ => ("RESUMED", seen(&heard["d"]["seq"])),
                };
                socket.send(json!({"op": 0, "t": kind, "s": from + 1, "d": ready}))?;
                state.greetings.push(heard);
                (next, state.acknowledged) = (Some(from), from);
            }
            _ if std::mem::take(&mut state.cuts) => return Ok(()),
            _ => {}
        }
        if let Some((at, event)) = next.and_then(|at| Some((at, state.events.get(at)?))) {
            socket.send(json!({"op": 0, "t": "MESSAGE_CREATE", "s": at + 2, "d": event}))?;
            socket.send(json!({"op": HEARTBEAT, "d": null}))?;
            next = Some(at + 1);
        }
    }
}

fn answer(mock: &Mock, request: Request) -> Response {
    if request.header("authorization") != format!("Bot {TOKEN}") {
        return error(401, 0, "401: Unauthorized");
    }
    if !request.header("user-agent").starts_with("DiscordBot (") {
        return error(403, 40_333, "internal network error");
    }
    let mut state = mock.state();
    match Vec::from_iter(request.route.split('/'))[..] {
        ["GET ", "gateway", "bot"] => reply(200, json!({"url": state.greetings[0], "shards": 1})),
        ["POST ", "channels", chat, "messages"] => post(&mut state, chat, None, &request.json),
        ["PATCH ", "channels", chat, "messages", id] => {
            post(&mut state, chat, Some(id), &request.json)
        }
        _ => error(404, 0, "404: Not Found"),
    }
}

fn post(state: &mut State, chat: &str, edited: Option<&str>, body: &Value) -> Response {
    let content = text(&body["content"]);
    let number = match (state.trouble(), edited) {
        (Some(Trouble::RateLimit), _) => {
            let wait = LIMIT_SECONDS as f64;
            let body = json!({"message": "You are being rate limited.", "retry_after": wait, "global": false});
            return (429, format!("retry-after: {LIMIT_SECONDS}\r\n"), body);
        }
        (Some(Trouble::Outage), _) => return reply(0, Value::Null),
        (Some(Trouble::Refusal), _) => return error(403, 50_013, "Missing Permissions"),
        _ if content.chars().count() > 2_000 || text(&body["nonce"]).len() > 25 => {
            return error(400, 50_035, "Invalid Form Body");
        }
        (None, None) => Some(state.post(chat, &content, body)),
        (None, Some(id)) => state.edit(id, &content),
    };
    number.map_or(error(404, 10_008, "Unknown Message"), |it| {
        reply(200, json!({"id": it.to_string()}))
    })
}

fn error(status: u16, code: u32, message: &str) -> Response {
    reply(status, json!({"code": code, "message": message}))
}
