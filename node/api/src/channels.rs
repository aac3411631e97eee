//! Channels, and who is paired with them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

calls! {
    GET "/api/channels" ListChannels => Vec<Channel>, for Admin;
    POST "/api/channels/pair" Pair => Contact;
    POST "/api/channels/unpair" Unpair => Contact, for Admin;
}

/// The route of every channel's webhook. A signature takes the place of a token there.
pub const HOOKS: &str = "/hooks/{name}";

/// A chat, a broker, a tracker or a webhook, as the config names it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Channel {
    pub name: String,
    pub kind: String,
    pub state: ChannelState,
    /// Who the node is there, or why the channel is not up.
    pub detail: String,
    /// The `ref` of each bundle that answers in it.
    pub bundles: Vec<String>,
    /// What needs the owner although it is up.
    pub warnings: Vec<String>,
    /// Messages that are yet to be delivered.
    pub owed: usize,
    pub contacts: Vec<Contact>,
}

/// Whether a channel works.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChannelState {
    /// The daemon is not running.
    Off,
    Starting,
    Up,
    /// Its settings are wrong, or its service can't be reached.
    Down,
}

/// A sender or a room that is paired with a channel, or waits to be.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Contact {
    /// What the owner pairs it by. A sender who writes directly is told theirs.
    pub code: String,
    pub channel: String,
    pub is_room: bool,
    /// The service's id for it.
    pub id: String,
    /// What it calls itself, which proves nothing.
    pub name: String,
    #[schema(value_type = String, format = DateTime)]
    pub seen_at: Timestamp,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub paired_at: Option<Timestamp>,
    /// Whether this sender is told of holds, and may decide on them.
    pub reviewer: bool,
    /// Whether all in this room may ask, paired or not.
    pub everyone: bool,
}

impl Contact {
    /// `sender` or `room`.
    pub fn noun(&self) -> &'static str {
        if self.is_room { "room" } else { "sender" }
    }

    /// What it may do, in a word or two.
    pub fn standing(&self) -> &'static str {
        match self {
            Self { paired_at: None, .. } => "waiting",
            Self { reviewer: true, .. } => "reviewer",
            Self { everyone: true, .. } => "for everyone",
            _ => "paired",
        }
    }
}

/// List the channels by name, each with its senders and rooms.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListChannels {
    pub limit: Option<usize>,
    /// The `name` of the last channel of the page before.
    pub cursor: Option<String>,
}

/// Let a sender ask, or let the node answer in a room. Pairing again replaces the rights.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pair {
    pub code: String,
    /// For a sender: tell them of every hold of this node, and let them decide.
    #[serde(default)]
    pub reviewer: bool,
    /// For a room: answer all who are in it.
    #[serde(default)]
    pub everyone: bool,
}

/// Make a sender or a room unknown again. What is owed to it is not delivered.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Unpair {
    pub code: String,
}
