//! The `issue_comment` webhook, `GET /user`, and creating an issue's comment.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use testnet::signing;

use super::{Said, Service, hex_hmac, settings};
use crate::channels::{
    TOKEN,
    mock::{LIMIT_SECONDS, Mock, Request, Response, Trouble, reply, text},
};

pub(in crate::channels) struct GitHub(Mock);

impl Service for GitHub {
    const LIMIT: usize = 65_536;
    const HAS_DIRECT_CHATS: bool = false;

    fn start() -> Result<Self> {
        Mock::default().serve(answer).map(Self)
    }

    fn mock(&self) -> &Mock {
        &self.0
    }

    fn settings(&self) -> Value {
        settings("github", &self.0, &["secret"])
    }

    fn event(&self, said: &Said) -> Value {
        let user = json!({"id": said.sender, "login": "sender", "type": if said.is_bot { "Bot" } else { "User" }});
        let now = Timestamp::now();
        json!({
            "action": "created",
            "repository": {"id": said.chat(), "full_name": "example/repository", "private": true},
            "issue": {"id": 5, "number": said.chat(), "title": "An issue", "body": null, "user": user, "created_at": now},
            "comment": {"id": said.id, "body": said.after("@helper"), "user": user, "created_at": now},
        })
    }

    fn sign(&self, secret: &str, body: &str) -> Option<String> {
        Some(format!("X-Hub-Signature-256: sha256={}\r\n", hex_hmac(secret, body)))
    }
}

fn answer(mock: &Mock, request: Request) -> Response {
    let issue = match Vec::from_iter(request.route.split('/'))[..] {
        _ if request.header("user-agent").is_empty() => return error(403, "Request forbidden"),
        _ if request.header("authorization") != format!("Bearer {TOKEN}") => {
            return error(401, "Bad credentials");
        }
        ["GET ", "user"] => return reply(200, json!({"id": 1, "login": "helper"})),
        ["POST ", "repos", "example", "repository", "issues", number, "comments"] => number,
        _ => return error(404, "Not Found"),
    };
    let (words, mut state) = (text(&request.json["body"]), mock.state());
    match state.trouble() {
        Some(Trouble::RateLimit) => {
            let reset = signing::now() + LIMIT_SECONDS + 1;
            let headers = format!("x-ratelimit-remaining: 0\r\nx-ratelimit-reset: {reset}\r\n");
            (403, headers, json!({"message": "API rate limit exceeded"}))
        }
        Some(Trouble::Outage) => error(502, "Server Error"),
        Some(Trouble::Refusal) => error(403, "Resource not accessible by personal access token"),
        None if words.chars().count() > 65_536 => error(422, "Validation Failed"),
        None => reply(201, json!({"id": state.post(issue, &words, &request.json)})),
    }
}

fn error(status: u16, message: &str) -> Response {
    reply(status, json!({"message": message}))
}
