//! The Cloud API: its `messages` webhook, a phone number, and sending text.

use anyhow::Result;
use serde_json::{Value, json};
use testnet::signing;

use super::{Said, Service, hex_hmac, settings};
use crate::channels::{
    TOKEN, merged,
    mock::{Mock, Request, Response, Trouble, reply, text},
};

pub(in crate::channels) struct WhatsApp(Mock);

impl Service for WhatsApp {
    const LIMIT: usize = 4_096;
    const HAS_ROOMS: bool = false;

    fn start() -> Result<Self> {
        Mock::default().serve(answer).map(Self)
    }

    fn mock(&self) -> &Mock {
        &self.0
    }

    fn settings(&self) -> Value {
        merged(
            settings("whatsapp", &self.0, &["secret", "verify_token"]),
            json!({"phone_number_id": 55}),
        )
    }

    /// No bot writes there. What comes back of the node's own messages is their status.
    fn event(&self, said: &Said) -> Value {
        let (sender, now) = (said.sender.to_string(), signing::now().to_string());
        let message = json!({"from": sender, "id": format!("wamid.{}", said.id), "timestamp": now, "type": "text", "text": {"body": said.text}});
        let mut value = json!({"metadata": {"phone_number_id": "55"}, "contacts": [{"wa_id": sender, "profile": {"name": "Sender"}}]});
        value[if said.is_bot { "statuses" } else { "messages" }] = json!([message]);
        json!({"object": "whatsapp_business_account", "entry": [{"changes": [{"field": "messages", "value": value}]}]})
    }

    fn sign(&self, secret: &str, body: &str) -> Option<String> {
        Some(format!("X-Hub-Signature-256: sha256={}\r\n", hex_hmac(secret, body)))
    }
}

fn answer(mock: &Mock, request: Request) -> Response {
    let (body, mut state) = (&request.json, mock.state());
    match request.route.as_str() {
        _ if request.header("authorization") != format!("Bearer {TOKEN}") => {
            return error(401, 190, "Invalid OAuth access token");
        }
        "GET /55" => return reply(200, json!({"id": "55", "display_phone_number": "+1 555-0100"})),
        "POST /55/messages" if body["messaging_product"] == "whatsapp" => {}
        _ => return error(400, 100, "Unsupported request"),
    }
    let (to, words) = (body.get("to").unwrap_or(&body["recipient"]), text(&body["text"]["body"]));
    match state.trouble() {
        // It does not say for how long.
        Some(Trouble::RateLimit) => error(400, 130_429, "Rate limit hit"),
        Some(Trouble::Outage) => error(500, 131_000, "Something went wrong"),
        Some(Trouble::Refusal) => error(400, 131_047, "Re-engagement message"),
        None if words.chars().count() > 4_096 => error(400, 100, "Invalid parameter"),
        None => reply(
            200,
            json!({"messages": [{"id": format!("wamid.{}", state.post(&text(to), &words, body))}]}),
        ),
    }
}

fn error(status: u16, code: u32, message: &str) -> Response {
    reply(status, json!({"error": {"message": message, "type": "OAuthException", "code": code}}))
}
