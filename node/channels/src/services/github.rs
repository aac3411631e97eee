//! GitHub's issues and pull requests.

use std::time::Duration;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use node::channels::{Party, Place};
use serde_json::{Value, json};

use super::tracker::{Forge, Writing, issue_text};
use crate::{
    Hook,
    fault::{Fault, Retry},
    hook::{Key, seconds},
    json::Fields,
    text::{self, Dialect},
    web::{Reply, Web, expected},
};

/// GitHub signs no time of sending, and lets a delivery be repeated for as long as this.
const REDELIVERY: SignedDuration = SignedDuration::from_hours(3 * 24);
/// What it asks for after a secondary rate limit that names no time.
const SECONDARY: Duration = Duration::from_secs(60);

pub(super) struct GitHub(Web);

impl GitHub {
    pub(super) fn new(base: &str, token: &str) -> Result<Self, Fault> {
        let headers = [
            ("authorization", &*format!("Bearer {token}")),
            ("accept", "application/vnd.github+json"),
            ("x-github-api-version", "2022-11-28"),
        ];
        Web::new(base, &headers).map(Self)
    }
}

#[async_trait]
impl Forge for GitHub {
    const DIALECT: Dialect = text::GITHUB;

    async fn account(&self) -> Result<Party, Fault> {
        let user = success(self.0.get("/user").await?)?;
        Ok(Party { id: expected(&user["id"])?, name: expected(&user["login"])? })
    }

    /// Only the body is signed, so neither the event's kind nor its id is taken from a header.
    fn read(&self, key: &Key, hook: &Hook) -> Result<Option<Writing>, api::Error> {
        check(key, hook)?;
        let payload = hook.json()?;
        let issue = payload.get("issue").unwrap_or(&payload["pull_request"]);
        let (new, comment) = match payload["action"].text() {
            "opened" => (issue, None),
            "created" if payload["issue"].is_object() => {
                (&payload["comment"], Some(payload["comment"]["body"].text().into()))
            }
            _ => return Ok(None),
        };
        if new["user"]["type"] != "User" {
            return Ok(None);
        }
        hook.check_age(new["created_at"].text().parse().ok(), REDELIVERY)?;
        let writing = || {
            let room = payload["repository"].party("full_name")?;
            let chat = format!("{}/issues/{}", room.name, issue["number"].as_u64()?);
            let place = Place { chat, thread: None, message: new["id"].id() };
            let (author, issue) = (new["user"].party("login")?, issue_text(issue, "body"));
            let is_public = payload["repository"]["private"] != true;
            Some(Writing { author, room, is_public, place, issue, comment })
        };
        Ok(writing())
    }

    async fn comment(&self, place: &Place, body: &str) -> Result<String, Fault> {
        let path = format!("/repos/{}/comments", place.chat);
        expected(&success(self.0.post(&path, &json!({"body": body})).await?)?["id"])
    }
}

fn check(key: &Key, hook: &Hook) -> Result<(), api::Error> {
    hook.check_hex(key, "x-hub-signature-256", "sha256=", "")
}

/// A rate limit may come as a 403, like a lack of rights.
fn success(reply: Reply) -> Result<Value, Fault> {
    let reset = reply.header("x-ratelimit-reset").and_then(seconds);
    let reset = reset.filter(|_| reply.header("x-ratelimit-remaining") == Some("0"));
    let reset = reset.map(|at| Timestamp::now().duration_until(at).try_into().unwrap_or_default());
    let secondary = reply.json["message"].text().contains("rate limit").then_some(SECONDARY);
    match reply.retry_after().or(reset).or(secondary) {
        Some(wait) if [403, 429].contains(&reply.status.as_u16()) => {
            Err(reply.fault(Some(Retry::Limited(Some(wait))), "/message"))
        }
        _ => reply.success("/message"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example of GitHub's "Validating webhook deliveries".
    #[test]
    fn the_published_example_passes_unless_it_is_changed() {
        const RIGHT: &str =
            "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        let passes = |signature: &str, body| {
            let hook = Hook::example(&[("x-hub-signature-256", signature)], body, 0);
            check(&Key::new("It's a Secret to Everybody"), &hook).is_ok()
        };
        assert!(passes(RIGHT, "Hello, World!"));
        assert!(!passes(RIGHT, "Hello, World!\n") && !passes(&RIGHT[..39], "Hello, World!"));
        assert!(!passes("sha256=", "Hello, World!") && !passes(&RIGHT[7..], "Hello, World!"));
    }
}
