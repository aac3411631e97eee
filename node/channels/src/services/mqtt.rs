//! MQTT 3.1.1. A device publishes to `TOPIC/ask/DEVICE`, and is answered on `TOPIC/answer/DEVICE`.

use async_trait::async_trait;
use node::channels::{Letter, Message, Party, Place};
use protocol::{Digest, Limits};
use rumqttc::{
    AckMode, AsyncClient, Event, EventLoop, Incoming, MqttOptions, Publish, PublishOptions, QoS,
    SubscribeReasonCode, Transport,
};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use super::webhook::as_json;
use crate::{
    channel::{Channel, Inbox},
    fault::{Fault, Retry},
    json::Fields,
};

/// The most that MQTT allows. A packet that is refused can't be acknowledged, and so would come
/// again on every connection, ahead of all others.
const LARGEST_PACKET: usize = 268_435_455;
/// As many as a broker can have unacknowledged, so that there is always room to acknowledge.
const REQUESTS: usize = 1 << 17;

pub(super) struct Mqtt {
    client: AsyncClient,
    connection: Mutex<EventLoop>,
    topic: String,
}

impl Mqtt {
    /// The session lasts, so the broker keeps what comes while the node is off.
    pub(super) fn new(
        url: &Url,
        client: String,
        login: Option<(String, Option<String>)>,
        topic: String,
    ) -> Result<Self, Fault> {
        let (host, is_secure) = (url.host_str().unwrap_or_default(), url.scheme() == "mqtts");
        let port = url.port().unwrap_or(if is_secure { 8883 } else { 1883 });
        let mut options = MqttOptions::new(client, (host, port));
        options.set_keep_alive(30).set_clean_session(false).set_ack_mode(AckMode::Manual);
        options.set_max_packet_size(LARGEST_PACKET, LARGEST_PACKET);
        match login {
            Some((name, Some(password))) => options.set_credentials(name, password),
            Some((name, None)) => options.set_username(name),
            None => &mut options,
        };
        if is_secure {
            models::prepare_tls();
            options.set_transport(Transport::try_tls_with_default_config().map_err(Fault::soon)?);
        }
        let (client, connection) = AsyncClient::builder(options).capacity(REQUESTS).build();
        Ok(Self {
            client,
            connection: connection.into(),
            topic: topic.trim_end_matches('/').into(),
        })
    }

    async fn take(&self, inbox: &Inbox, packet: Incoming) -> Result<(), Fault> {
        let asks = format!("{}/ask/+", self.topic);
        match packet {
            Incoming::ConnAck(_) => {
                self.client.try_subscribe(asks, QoS::AtLeastOnce).map_err(Fault::soon)
            }
            Incoming::SubAck(it) if it.return_codes.contains(&SubscribeReasonCode::Failure) => Err(
                Fault::new(Retry::Unauthorized, format!("the broker does not let it read {asks}")),
            ),
            Incoming::SubAck(_) => {
                inbox.up(&format!("subscribed to {asks}"));
                Ok(())
            }
            Incoming::Publish(publish) => {
                inbox.store(self.message(&publish)).await?;
                self.client.try_ack(&publish).map_err(Fault::soon)
            }
            _ => Ok(()),
        }
    }

    /// A retained message would be asked again on every connection.
    fn message(&self, publish: &Publish) -> Option<Message> {
        let topic = str::from_utf8(&publish.topic).ok().filter(|_| !publish.retain)?;
        let device = topic.strip_prefix(&self.topic)?.strip_prefix("/ask/")?;
        // What is cut off is past the limit of an intent too, and the device is told so.
        let payload = &publish.payload[..publish.payload.len().min(Limits::WEBHOOK.max() as usize)];
        let json: Value = serde_json::from_slice(payload).unwrap_or_default();
        let text =
            json["text"].as_str().map_or_else(|| String::from_utf8_lossy(payload), Into::into);
        let (own_id, thread) = (json["id"].id(), json["conversation"].id());
        // A packet's id is used again, so it names a message only if the broker says that it repeats one.
        let by_packet = || format!("{}/{}", publish.pkid, Digest::of(payload));
        Some(Message {
            id: format!("{device}/{}", own_id.clone().unwrap_or_else(by_packet)),
            is_first: own_id.is_none() && !publish.dup,
            sender: Party { id: device.into(), name: String::new() },
            conversation: Some(thread.clone().unwrap_or_else(|| device.into())),
            place: Place { chat: device.into(), thread, message: own_id },
            text: text.into(),
            ..Message::default()
        })
    }
}

#[async_trait]
impl Channel for Mqtt {
    async fn listen(&self, inbox: &Inbox) -> Result<(), Fault> {
        let mut connection = self.connection.lock().await;
        loop {
            let event = connection.poll().await.map_err(|cause| {
                Fault::soon(format!("no connection to the broker: {}", models::root_of(&cause)))
            })?;
            if let Event::Incoming(packet) = event {
                // Only on a new connection does the broker send again what was not acknowledged.
                self.take(inbox, packet).await.inspect_err(|_| connection.clean())?;
            }
        }
    }

    fn parts(&self, letter: &Letter) -> Vec<String> {
        vec![as_json(letter)]
    }

    /// It returns when the broker has the message, however many connections that takes.
    async fn send(&self, letter: &Letter, part: &str, _: Option<&str>) -> Result<String, Fault> {
        let topic = format!("{}/answer/{}", self.topic, letter.to.place.chat);
        let sent = self.client.publish_tracked(
            topic,
            part.to_owned(),
            PublishOptions::new(QoS::AtLeastOnce),
        );
        sent.await.map_err(Fault::soon)?.wait_completion_async().await.map_err(Fault::soon)?;
        Ok(letter.id.clone())
    }
}
