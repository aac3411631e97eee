//! Channels: who may ask through one, what it sees, and what is owed to it.
//!
//! All that is decided about a message is decided here. The crate `channels` only speaks to the
//! services.

mod contacts;
mod health;
mod outbox;
mod reach;
mod receive;
mod seen;
mod settings;
mod words;

use std::{collections::BTreeMap, sync::Mutex};

use secrets::Reference;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;

use self::{health::Condition, receive::Tally, settings::Settings};
pub(crate) use self::{health::warnings, outbox::announce};
pub use self::{
    outbox::Letter,
    receive::{Message, Party},
    settings::{Id, Service, WebUrl},
    words::{Word, code_block},
};
use crate::{Error, Node, Result, blocking, lock};

/// What this process knows of the channels, beside the records.
#[derive(Default)]
pub(crate) struct Channels {
    /// The config's `channels` as they were last seen, and how often the vault has changed.
    known: watch::Sender<(BTreeMap<String, Value>, u64)>,
    conditions: Mutex<BTreeMap<String, Condition>>,
    /// Held from looking whether a message is known until it is stored.
    receiving: tokio::sync::Mutex<Tally>,
}

/// Who asked through a channel, and where the answer goes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub channel: String,
    /// That of the channel then. An id means nothing to another service that takes over the name.
    kind: String,
    pub sender: String,
    /// None in a direct chat.
    room: Option<String>,
    /// As in [`Message`].
    #[serde(default)]
    is_public: bool,
    pub place: Place,
    /// A webhook with no `reply_url` is sent nothing.
    takes_letters: bool,
}

/// A spot in a service, in that service's own terms.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// A chat, an issue or a topic. What is sent to one arrives in order.
    pub chat: String,
    pub thread: Option<String>,
    /// The message that is answered.
    pub message: Option<String>,
}

/// All that a connection depends on. It is made anew when this changes.
#[derive(Debug, Clone, PartialEq)]
pub struct Setup {
    pub service: Service,
    vault: u64,
}

impl Address {
    /// The same sender in another room is another actor, so no conversation or lesson crosses over.
    pub(crate) fn who(&self) -> String {
        let room = self.room.as_ref().map(|room| format!("@{room}")).unwrap_or_default();
        format!("{}/{}{room}", self.channel, self.sender)
    }
}

impl Channels {
    /// Has every channel read its secrets again.
    pub(crate) fn forget_keys(&self) {
        self.known.send_modify(|(_, vault)| *vault += 1);
    }
}

impl Node {
    /// The channels whose settings are valid, by name.
    pub fn channel_setups(&self) -> Result<BTreeMap<String, Setup>> {
        let (written, vault) = (self.home.config()?.channels, self.channels.known.borrow().1);
        let setup = |(name, written): (String, Value)| {
            let service = Settings::read(&name, &written).ok()?.service;
            Some((name, Setup { service, vault }))
        };
        Ok(written.into_iter().filter_map(setup).collect())
    }

    /// Returns each time that [`Self::channel_setups`] may have changed.
    pub fn channel_changes(&self) -> impl futures::Stream<Item = ()> + use<> {
        futures::stream::unfold(self.channels.known.subscribe(), |mut known| async {
            known.changed().await.ok().map(|()| ((), known))
        })
    }

    /// A secret that a channel's settings refer to. From now on it is redacted.
    pub fn channel_secret(&self, reference: &Reference) -> Result<String> {
        blocking(|| self.keyring.reveal(reference)).map_err(Error::invalid)
    }

    /// A name for this node's end of `channel` that lasts, and that no other node has.
    pub fn channel_client(&self, channel: &str) -> String {
        format!("bundlefabric-{}-{channel}", &self.me().hex()[..8])
    }

    /// Looks whether the owner has edited `channels`. While the config is invalid, they stay as they are.
    pub(crate) fn notice_channels(&self) {
        let Ok(now) = self.home.config().map(|config| config.channels) else { return };
        lock(&self.channels.conditions).retain(|name, _| now.contains_key(name));
        self.channels
            .known
            .send_if_modified(|(known, _)| std::mem::replace(known, now.clone()) != now);
    }
}
