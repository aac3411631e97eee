//! Plain webhooks, signed both ways as Standard Webhooks.

use api::Kind;
use async_trait::async_trait;
use data_encoding::{BASE64, BASE64_NOPAD};
use http::Method;
use jiff::Timestamp;
use node::channels::{Letter, Message, Party, Place};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Hook,
    channel::{Arrival, Channel, Inbox},
    fault::{Fault, Retry},
    hook::{Key, TOLERANCE, is_same, require, seconds},
    web::Web,
};

pub(super) struct Webhook {
    /// The first one signs.
    keys: Vec<Key>,
    replies: Option<Web>,
}

/// Other fields are left alone, so a sender may have its own. An answer has a `type`.
#[derive(Deserialize)]
struct Body {
    text: String,
    sender: Option<String>,
    conversation: Option<String>,
    r#type: Option<String>,
}

const ANSWER: &str = "bundlefabric.answer";

impl Webhook {
    /// The key is the secret's Base64. Without `whsec_` before it, senders also use it as it is.
    pub(super) fn new(secret: &str, reply_url: Option<&str>) -> Result<Self, Fault> {
        let encoded = secret.strip_prefix("whsec_");
        let decoded =
            BASE64_NOPAD.decode(encoded.unwrap_or(secret).trim_end_matches('=').as_bytes());
        let decoded = decoded.ok().filter(|key| !key.is_empty()).map(Key::new);
        let keys =
            Vec::from_iter(decoded.into_iter().chain(encoded.is_none().then(|| Key::new(secret))));
        if keys.is_empty() {
            return Err(Fault::new(
                Retry::Never,
                "what follows `whsec_` in its secret is not Base64",
            ));
        }
        Ok(Self { keys, replies: reply_url.map(|url| Web::new(url, &[])).transpose()? })
    }

    /// A sender that is changing its key shows several signatures.
    fn check(&self, hook: &Hook) -> Result<(), api::Error> {
        let (id, sent) = (hook.header("webhook-id"), hook.header("webhook-timestamp"));
        require(!id.is_empty(), "webhook-id")?;
        let is_shown = |key| {
            let right = signature(key, id, sent, &hook.body);
            hook.header("webhook-signature")
                .split(' ')
                .any(|it| is_same(it.as_bytes(), right.as_bytes()))
        };
        require(self.keys.iter().any(is_shown), "webhook-signature")?;
        hook.check_age(seconds(sent), TOLERANCE)
    }
}

#[async_trait]
impl Channel for Webhook {
    async fn listen(&self, inbox: &Inbox) -> Result<(), Fault> {
        inbox.up_for_hooks("signed webhooks").await
    }

    async fn read(&self, hook: &Hook) -> Result<Arrival, api::Error> {
        self.check(hook)?;
        let body = Body::deserialize(hook.json()?).map_err(|cause| {
            Kind::Invalid
                .error(format!("the body is not valid: {cause}"))
                .hint(r#"send {"text": "…"}"#)
        })?;
        // A `reply_url` that leads back here would have the node answer itself for ever.
        if body.r#type.as_deref() == Some(ANSWER) {
            return Ok(None.into());
        }
        let (id, sender) = (hook.header("webhook-id"), body.sender.unwrap_or("webhook".into()));
        let message = Message {
            id: id.into(),
            place: Place {
                // An answer that the receiver refuses then holds up only its own conversation.
                chat: body.conversation.clone().unwrap_or_else(|| id.into()),
                thread: body.conversation.clone(),
                message: Some(id.into()),
            },
            sender: Party { id: sender, name: String::new() },
            conversation: body.conversation,
            text: body.text,
            ..Message::default()
        };
        Ok(Arrival::Request { message: message.into(), waits: hook.query("wait") == "true" })
    }

    fn parts(&self, letter: &Letter) -> Vec<String> {
        vec![as_json(letter)]
    }

    async fn send(&self, letter: &Letter, part: &str, _: Option<&str>) -> Result<String, Fault> {
        let replies = self.replies.as_ref();
        let replies = replies.ok_or_else(|| Fault::new(Retry::Never, "it has no `reply_url`"))?;
        let (id, now) = (format!("msg_{}", letter.id), Timestamp::now().as_second().to_string());
        let signature = signature(&self.keys[0], &id, &now, part.as_bytes());
        let headers =
            [("webhook-id", &*id), ("webhook-timestamp", &now), ("webhook-signature", &signature)];
        let reply = replies.send(Method::POST, "", &headers, Some(part.into())).await?;
        match reply.status.as_u16() {
            200..300 => Ok(id),
            408 | 410 | 429 | 500.. => Err(reply.fault(None, "/error")),
            // The specification has any other failure tried again, too.
            _ => Err(reply.fault(Some(Retry::Soon), "/error")),
        }
    }
}

/// A letter for a program, here and on MQTT.
pub(super) fn as_json(Letter { to, word, .. }: &Letter) -> String {
    let letter = json!({
        "type": ANSWER,
        "reply_to": to.place.message,
        "sender": to.sender,
        "conversation": to.place.thread,
        "task": word.task,
        "outcome": word.outcome,
        "text": word.text,
    });
    letter.to_string()
}

fn signature(key: &Key, id: &str, sent: &str, body: &[u8]) -> String {
    format!("v1,{}", BASE64.encode(key.sign(&[format!("{id}.{sent}.").as_bytes(), body]).as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example of the Standard Webhooks libraries.
    #[test]
    fn the_published_example_passes_unless_it_is_changed_or_old() {
        const SENT: i64 = 1_614_265_330;
        const RIGHT: &str = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";
        let channel =
            Webhook::new(&["whsec", "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"].join("_"), None).unwrap();
        let passes = |signature: &str, body, at| {
            let headers = [
                ("webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
                ("webhook-timestamp", "1614265330"),
                ("webhook-signature", signature),
            ];
            channel.check(&Hook::example(&headers, body, at)).is_ok()
        };
        let body = r#"{"test": 2432232314}"#;
        assert!(passes(RIGHT, body, SENT) && passes(&format!("v1,old= {RIGHT}"), body, SENT + 300));
        assert!(!passes(RIGHT, r#"{"test":2432232314}"#, SENT));
        assert!(!passes(RIGHT, body, SENT + 301) && !passes(RIGHT, body, SENT - 301));
        assert!(!passes("", body, SENT) && !passes(&RIGHT.replace("v1", "v2"), body, SENT));
    }
}
