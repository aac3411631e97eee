//! The `Comment` webhook, and `viewer` and `commentCreate` in GraphQL.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Said, Service, hex_hmac, settings};
use crate::channels::{
    TOKEN,
    mock::{LIMIT_SECONDS, Mock, Request, Response, Trouble, reply, text},
};

pub(in crate::channels) struct Linear(Mock);

impl Service for Linear {
    /// Linear names none, so this is the node's own.
    const LIMIT: usize = 50_000;
    const HAS_DIRECT_CHATS: bool = false;

    fn start() -> Result<Self> {
        Mock::default().serve(answer).map(Self)
    }

    fn mock(&self) -> &Mock {
        &self.0
    }

    fn settings(&self) -> Value {
        settings("linear", &self.0, &["secret"])
    }

    fn event(&self, said: &Said) -> Value {
        let (chat, kind) =
            (said.chat().to_string(), if said.is_bot { "integration" } else { "user" });
        let issue = json!({"id": chat, "title": "An issue", "teamId": chat, "team": {"id": chat, "name": "Team"}});
        json!({
            "action": "create",
            "type": "Comment",
            "actor": {"id": said.sender.to_string(), "type": kind, "name": "Sender"},
            "data": {"id": said.id.to_string(), "body": said.after("@helper"), "issueId": chat, "issue": issue},
            "webhookTimestamp": Timestamp::now().as_millisecond(),
        })
    }

    fn sign(&self, secret: &str, body: &str) -> Option<String> {
        Some(format!("Linear-Signature: {}\r\n", hex_hmac(secret, body)))
    }
}

fn answer(mock: &Mock, request: Request) -> Response {
    if request.route != "POST /graphql"
        || request.header("authorization") != format!("Bearer {TOKEN}")
    {
        return error(401, "authentication error", "Authentication required, not authenticated");
    }
    if text(&request.json["query"]).contains("viewer") {
        return reply(200, json!({"data": {"viewer": {"id": "1", "displayName": "helper"}}}));
    }
    let (input, mut state) = (&request.json["variables"]["input"], mock.state());
    match state.trouble() {
        Some(Trouble::RateLimit) => {
            let reset = Timestamp::now().as_millisecond() + 1 + 1_000 * LIMIT_SECONDS.cast_signed();
            let headers = format!("x-ratelimit-requests-reset: {reset}\r\n");
            (400, headers, error(400, "ratelimited", "Rate limit exceeded").2)
        }
        Some(Trouble::Outage) => error(200, "lock timeout", "Lock timeout"),
        Some(Trouble::Refusal) => error(200, "invalid input", "Entity not found: Issue"),
        None => {
            let id = state.post(&text(&input["issueId"]), &text(&input["body"]), input).to_string();
            reply(200, json!({"data": {"commentCreate": {"comment": {"id": id}}}}))
        }
    }
}

fn error(status: u16, kind: &str, message: &str) -> Response {
    reply(status, json!({"errors": [{"message": message, "extensions": {"type": kind}}]}))
}
