//! WhatsApp's Cloud API.

use async_trait::async_trait;
use jiff::SignedDuration;
use node::channels::{Letter, Message, Party, Place};
use serde_json::{Value, json};

use super::in_chat;
use crate::{
    Hook,
    channel::{Arrival, Channel, Inbox},
    fault::{Fault, Retry},
    hook::{Key, is_same, require, seconds},
    json::Fields,
    text::WHATSAPP,
    web::{Reply, Web, expected},
};

/// Meta signs no time of sending, and delivers a message again for as long as this.
const REDELIVERY: SignedDuration = SignedDuration::from_hours(7 * 24);

pub(super) struct WhatsApp {
    web: Web,
    key: Key,
    verify_token: String,
    number: String,
}

impl WhatsApp {
    pub(super) fn new(
        base: &str,
        token: &str,
        secret: &str,
        verify_token: String,
        number: &str,
    ) -> Result<Self, Fault> {
        let web = Web::new(base, &[("authorization", &format!("Bearer {token}"))])?;
        Ok(Self { web, key: Key::new(secret), verify_token, number: number.into() })
    }
}

#[async_trait]
impl Channel for WhatsApp {
    async fn listen(&self, inbox: &Inbox) -> Result<(), Fault> {
        let number = success(self.web.get(&format!("/{}", self.number)).await?)?;
        inbox.up_for_hooks(&expected(&number["display_phone_number"])?).await
    }

    async fn read(&self, hook: &Hook) -> Result<Arrival, api::Error> {
        if hook.is_get() {
            let shown = hook.query("hub.verify_token");
            require(is_same(shown.as_bytes(), self.verify_token.as_bytes()), "hub.verify_token")?;
            return Ok(Arrival::Challenge(hook.query("hub.challenge")));
        }
        hook.check_hex(&self.key, "x-hub-signature-256", "sha256=", "")?;
        let (payload, mut messages) = (hook.json()?, Vec::new());
        for change in payload["entry"].items().iter().flat_map(|it| it["changes"].items()) {
            let value = &change["value"];
            let is_due = |it: &&Value| {
                // One app's webhook gets the messages of all its numbers.
                value["metadata"]["phone_number_id"] == self.number
                    && hook.check_age(seconds(it["timestamp"].text()), REDELIVERY).is_ok()
            };
            let due = value["messages"].items().iter().filter(is_due);
            messages.extend(due.filter_map(|it| message(it, value["contacts"].items())));
        }
        Ok(Arrival::Messages(messages))
    }

    fn parts(&self, letter: &Letter) -> Vec<String> {
        WHATSAPP.parts(&letter.word.text)
    }

    async fn send(&self, letter: &Letter, part: &str, _: Option<&str>) -> Result<String, Fault> {
        let mut body = json!({
            "messaging_product": "whatsapp",
            "recipient_type": "individual",
            "type": "text",
            "text": {"body": part, "preview_url": false},
        });
        // A user id, such as `US.1349…`, would be taken for a phone number in `to`.
        let chat = letter.to.place.chat.as_str();
        body[if chat.contains('.') { "recipient" } else { "to" }] = chat.into();
        let sent = success(self.web.post(&format!("/{}/messages", self.number), &body).await?)?;
        expected(&sent["messages"][0]["id"])
    }
}

/// The code in the body says more than the status, which is mostly 400.
fn success(reply: Reply) -> Result<Value, Fault> {
    let retry = match reply.json["error"]["code"].as_u64() {
        Some(4 | 80_007 | 130_429 | 131_056) => Retry::Limited(reply.retry_after()),
        Some(1 | 2 | 131_000 | 131_016 | 133_004) => Retry::Soon,
        Some(0 | 190) => Retry::Unauthorized,
        _ => return reply.success("/error/message"),
    };
    Err(reply.fault(Some(retry), "/error/message"))
}

/// The user id comes first: a phone number may be hidden, or pass to someone else.
fn message(it: &Value, contacts: &[Value]) -> Option<Message> {
    if ["reaction", "system"].contains(&it["type"].text()) || !it["group_id"].is_null() {
        return None;
    }
    let (user, phone) = (it["from_user_id"].id(), it["from"].id());
    let is_theirs = |it: &&Value| it["user_id"].id() == user && it["wa_id"].id() == phone;
    let name = contacts.iter().find(is_theirs).map_or("", |it| it["profile"]["name"].text()).into();
    let id = user.or(phone)?;
    let place = Place { chat: id.clone(), thread: None, message: it["id"].id() };
    let message = in_chat(Party { id, name }, None, place, it["text"]["body"].text().into())?;
    let is_forwarded =
        ["forwarded", "frequently_forwarded"].iter().any(|key| it["context"][key] == true);
    Some(Message { is_forwarded, ..message })
}
