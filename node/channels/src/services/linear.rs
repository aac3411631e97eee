//! Linear's issues.

use async_trait::async_trait;
use jiff::Timestamp;
use node::channels::{Party, Place};
use serde_json::{Value, json};

use super::tracker::{Forge, Writing, issue_text};
use crate::{
    Hook,
    fault::{Fault, Retry},
    hook::{Key, TOLERANCE},
    json::Fields,
    text::{self, Dialect},
    web::{Web, expected},
};

const VIEWER: &str = "query { viewer { id displayName } }";
const COMMENT: &str =
    "mutation($input: CommentCreateInput!) { commentCreate(input: $input) { comment { id } } }";

pub(super) struct Linear(Web);

impl Linear {
    /// A personal key goes as it is, and an OAuth token as a bearer's.
    pub(super) fn new(base: &str, token: &str) -> Result<Self, Fault> {
        let scheme = if token.starts_with("lin_api_") { "" } else { "Bearer " };
        Web::new(base, &[("authorization", &format!("{scheme}{token}"))]).map(Self)
    }

    async fn call(&self, query: &str, variables: Value) -> Result<Value, Fault> {
        let mut reply =
            self.0.post("/graphql", &json!({"query": query, "variables": variables})).await?;
        if reply.status.is_success() && reply.json["errors"].is_null() {
            return Ok(reply.json.get_mut("data").map(Value::take).unwrap_or_default());
        }
        // Linear's SDK goes by the type, and its manual by the code.
        let error = &reply.json["errors"][0]["extensions"];
        let retry = match (error["type"].text(), error["code"].text()) {
            ("ratelimited", _) | (_, "RATELIMITED") => {
                let reset =
                    reply.header("x-ratelimit-requests-reset").and_then(|it| it.parse().ok());
                let left = milliseconds(reset).map(|at| Timestamp::now().duration_until(at));
                Some(Retry::Limited(reply.retry_after().or(left.and_then(|it| it.try_into().ok()))))
            }
            ("authentication error", _) | (_, "AUTHENTICATION_ERROR") => Some(Retry::Unauthorized),
            ("internal error" | "lock timeout" | "network error", _) => Some(Retry::Soon),
            _ => None,
        };
        Err(reply.fault(retry, "/errors/0/message"))
    }
}

#[async_trait]
impl Forge for Linear {
    const DIALECT: Dialect = text::LINEAR;

    async fn account(&self) -> Result<Party, Fault> {
        let viewer = &self.call(VIEWER, json!({})).await?["viewer"];
        Ok(Party { id: expected(&viewer["id"])?, name: expected(&viewer["displayName"])? })
    }

    /// The time of sending is in the body, so that is read after the signature and before all else.
    fn read(&self, key: &Key, hook: &Hook) -> Result<Option<Writing>, api::Error> {
        hook.check_hex(key, "linear-signature", "", "")?;
        let payload = hook.json()?;
        hook.check_age(milliseconds(payload["webhookTimestamp"].as_i64()), TOLERANCE)?;
        Ok(writing(&payload))
    }

    async fn comment(
        &self,
        Place { chat, thread, .. }: &Place,
        body: &str,
    ) -> Result<String, Fault> {
        let input = json!({"input": {"issueId": chat, "parentId": thread, "body": body}});
        expected(&self.call(COMMENT, input).await?["commentCreate"]["comment"]["id"])
    }
}

/// A comment is answered in its thread, which has only one level.
fn writing(payload: &Value) -> Option<Writing> {
    let data = &payload["data"];
    if payload["action"] != "create"
        || payload["actor"]["type"] != "user"
        || !data["botActor"].is_null()
    {
        return None;
    }
    let (issue, comment) = match payload["type"].text() {
        "Issue" => (data, None),
        "Comment" => (&data["issue"], Some(data["body"].text().to_owned())),
        _ => return None,
    };
    let thread = data["parentId"].id().or(data["id"].id()).filter(|_| comment.is_some());
    Some(Writing {
        author: payload["actor"].party("name")?,
        room: Party { id: issue["teamId"].id()?, name: issue["team"]["name"].text().into() },
        // A thread that is synced also shows in another service, such as a public repository.
        is_public: data["syncedWith"].is_object() || !data["syncedWith"].items().is_empty(),
        place: Place { chat: issue["id"].id()?, thread, message: data["id"].id() },
        issue: issue_text(issue, "description"),
        comment,
    })
}

fn milliseconds(since_1970: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_millisecond(since_1970?).ok()
}
