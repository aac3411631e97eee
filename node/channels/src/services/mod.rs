//! One module for each kind of channel.

mod discord;
mod github;
mod linear;
mod mqtt;
mod slack;
mod telegram;
mod tracker;
mod webhook;
mod whatsapp;

use std::sync::Arc;

use node::channels::{Message, Party, Place, Service, WebUrl};

use self::{
    discord::Discord, github::GitHub, linear::Linear, mqtt::Mqtt, slack::Slack, telegram::Telegram,
    tracker::Tracker, webhook::Webhook, whatsapp::WhatsApp,
};
use crate::{
    channel::{Channel, Inbox},
    fault::Fault,
};

/// Reads the secrets and makes the client. Nothing is dialled yet.
pub(crate) fn open(
    Inbox { node, name }: &Inbox,
    service: &Service,
) -> Result<Arc<dyn Channel>, Fault> {
    let reveal = |reference| node.channel_secret(reference);
    let maybe = |reference: Option<_>| reference.map(reveal).transpose();
    let base = |url: &Option<WebUrl>, usual: &str| url.as_deref().unwrap_or(usual).to_owned();
    Ok(match service {
        Service::Webhook { secret, reply_url } => {
            Arc::new(Webhook::new(&reveal(secret)?, reply_url.as_deref())?)
        }
        Service::Telegram { token, secret, webhook_url, base_url } => Arc::new(Telegram::new(
            &base(base_url, "https://api.telegram.org"),
            &reveal(token)?,
            maybe(secret.as_ref())?,
            webhook_url.as_deref(),
        )?),
        Service::Discord { token, base_url } => {
            Arc::new(Discord::new(&base(base_url, "https://discord.com/api/v10"), reveal(token)?)?)
        }
        Service::Slack { token, app_token, secret, base_url } => Arc::new(Slack::new(
            &base(base_url, "https://slack.com/api"),
            &reveal(token)?,
            maybe(app_token.as_ref())?,
            maybe(secret.as_ref())?,
        )?),
        Service::WhatsApp { token, secret, verify_token, phone_number_id, base_url } => {
            Arc::new(WhatsApp::new(
                &base(base_url, "https://graph.facebook.com/v24.0"),
                &reveal(token)?,
                &reveal(secret)?,
                reveal(verify_token)?,
                phone_number_id,
            )?)
        }
        Service::Mqtt { url, username, password, topic } => Arc::new(Mqtt::new(
            url,
            node.channel_client(name),
            username.clone().zip(Some(maybe(password.as_ref())?)),
            topic.clone().unwrap_or_else(|| format!("bundlefabric/{name}")),
        )?),
        Service::GitHub { token, secret, mention, base_url } => {
            let forge = GitHub::new(&base(base_url, "https://api.github.com"), &reveal(token)?)?;
            Arc::new(Tracker::new(forge, &reveal(secret)?, mention.as_deref()))
        }
        Service::Linear { token, secret, mention, base_url } => {
            let forge = Linear::new(&base(base_url, "https://api.linear.app"), &reveal(token)?)?;
            Arc::new(Tracker::new(forge, &reveal(secret)?, mention.as_deref()))
        }
    })
}

/// A message whose id is unique within its chat. The chat, or its thread, is the conversation.
fn in_chat(sender: Party, room: Option<Party>, place: Place, text: String) -> Option<Message> {
    let thread = place.thread.as_ref().map(|thread| format!("/{thread}")).unwrap_or_default();
    let conversation = Some(format!("{}{thread}", place.chat));
    let id = format!("{}/{}", place.chat, place.message.as_ref()?);
    Some(Message { id, sender, room, place, conversation, text, ..Message::default() })
}
