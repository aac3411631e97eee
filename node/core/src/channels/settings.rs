//! `channels:` in the config. Each is read by itself, so that a fault in one stops nothing else.

use std::{num::NonZeroU32, ops::Deref};

use api::Kind;
use secrets::Reference;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::Address;
use crate::{Error, Node, Result, home::outline::discreet};

const LONGEST_NAME: usize = 64;
const PER_MINUTE: u32 = 60;

pub(super) struct Settings {
    pub kind: String,
    pub service: Service,
    pub rules: Rules,
}

/// The keys that every kind has.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Rules {
    pub bundles: Vec<Id>,
    /// In place of `bundles`, where others can read along.
    pub room_bundles: Option<Vec<Id>>,
    /// Senders that need no pairing. `*` is anyone.
    pub allow: Vec<Id>,
    /// Rooms that need none.
    pub rooms: Vec<Id>,
    per_minute: Option<NonZeroU32>,
}

/// How a channel reaches its service.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Service {
    Webhook {
        secret: Reference,
        reply_url: Option<WebUrl>,
    },
    /// With a `secret` it takes a webhook, and otherwise it polls.
    Telegram {
        token: Reference,
        secret: Option<Reference>,
        webhook_url: Option<WebUrl>,
        base_url: Option<WebUrl>,
    },
    Discord {
        token: Reference,
        base_url: Option<WebUrl>,
    },
    /// An `app_token` is for Socket Mode, and a `secret` for events over HTTP.
    Slack {
        token: Reference,
        app_token: Option<Reference>,
        secret: Option<Reference>,
        base_url: Option<WebUrl>,
    },
    WhatsApp {
        token: Reference,
        secret: Reference,
        verify_token: Reference,
        phone_number_id: Id,
        base_url: Option<WebUrl>,
    },
    Mqtt {
        url: Url,
        username: Option<String>,
        password: Option<Reference>,
        topic: Option<String>,
    },
    GitHub {
        token: Reference,
        secret: Reference,
        mention: Option<String>,
        base_url: Option<WebUrl>,
    },
    Linear {
        token: Reference,
        secret: Reference,
        mention: Option<String>,
        base_url: Option<WebUrl>,
    },
}

/// An id, which YAML may have taken for a number.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Id(String);

/// An HTTP or HTTPS address with no credentials in it.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Url")]
pub struct WebUrl(Url);

impl Settings {
    pub(super) fn read(name: &str, written: &Value) -> Result<Self> {
        Self::parse(name, written).map_err(|fault| {
            Error::invalid(discreet(&fault, &written.to_string()))
                .about(format_args!("`channels.{name}` in config.yaml"))
                .hint("see docs/channels.md")
        })
    }

    fn parse(name: &str, written: &Value) -> Result<Self, String> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
        if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_plain) {
            return Err("a channel's name has up to 64 letters, digits, `-` and `_`".into());
        }
        let mut keys = written.as_object().cloned().ok_or("it needs keys, such as `kind`")?;
        let shared = ["bundles", "room_bundles", "allow", "rooms", "per_minute"];
        let shared = shared.iter().filter_map(|key| keys.remove_entry(*key));
        let shared = Map::from_iter(shared.filter_map(|(key, value)| match value {
            Value::Null => None,
            // A list of one needs no brackets.
            one if !one.is_array() && key != "per_minute" => Some((key, vec![one].into())),
            value => Some((key, value)),
        }));
        let rules = serde_path_to_error::deserialize(shared).map_err(|it| it.to_string())?;
        let service = Service::deserialize(keys).map_err(|it| it.to_string())?;
        service.check()?;
        Ok(Self { kind: kind_of(written), service, rules })
    }

    /// How many messages one sender may send. A webhook's is the owner's own program.
    pub(super) fn per_minute(&self) -> u32 {
        let usual = if self.service.is_webhook() { u32::MAX } else { PER_MINUTE };
        self.rules.per_minute.map_or(usual, NonZeroU32::get)
    }

    /// `bundles` are never for a chat's rooms, or for the public. A tracker has nothing but rooms,
    /// so there they are for the private ones.
    pub(super) fn bundles(&self, at: &Address) -> &[Id] {
        match &self.rules.room_bundles {
            _ if at.room.is_none() => &self.rules.bundles,
            Some(named) => named,
            None if self.service.is_chat() || at.is_public => &[],
            None => &self.rules.bundles,
        }
    }
}

pub(super) fn kind_of(written: &Value) -> String {
    discreet(written["kind"].as_str().unwrap_or_default(), &written.to_string())
}

impl Service {
    fn check(&self) -> Result<(), &'static str> {
        Err(match self {
            Self::Slack { app_token: None, secret: None, .. } => {
                "it needs `app_token` for Socket Mode, or `secret` for events over HTTP"
            }
            Self::Telegram { webhook_url: Some(_), secret: None, .. } => {
                "`webhook_url` needs a `secret`"
            }
            Self::Mqtt { url, .. } if !["mqtt", "mqtts"].contains(&url.scheme()) => {
                "`url` starts with mqtt:// or mqtts://"
            }
            Self::Mqtt { url, .. } if has_credentials(url) => {
                "`url` holds no credentials; use `username` and `password`"
            }
            Self::Mqtt { username: None, password: Some(_), .. } => "`password` needs a `username`",
            Self::Mqtt { topic: Some(topic), .. } if topic.contains(['+', '#']) => {
                "`topic` is a prefix, with no `+` or `#`"
            }
            _ => return Ok(()),
        })
    }

    /// Whoever has a webhook's secret has it from the owner, and needs no pairing.
    pub(super) fn is_webhook(&self) -> bool {
        matches!(self, Self::Webhook { .. })
    }

    /// Whether people can write to the node there with nobody reading along.
    pub(super) fn is_chat(&self) -> bool {
        use Service::*;
        matches!(self, Telegram { .. } | Discord { .. } | Slack { .. } | WhatsApp { .. })
    }
}

impl Node {
    pub(super) fn channel(&self, name: &str) -> Result<Settings> {
        let gone = || Error::new(Kind::NotFound, format!("the config has no channel {name:?}"));
        Settings::read(name, self.home.config()?.channels.get(name).ok_or_else(gone)?)
    }

    /// What is wrong with the channel that a dotted `key` of the config lies in.
    pub(crate) fn channel_fault(&self, key: &str) -> Option<String> {
        let name = key.strip_prefix("channels.")?.split('.').next()?;
        let fault = self.channel(name).err().filter(|it| it.kind() == Kind::Invalid)?;
        Some(fault.in_full())
    }
}

fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

impl TryFrom<Value> for Id {
    type Error = &'static str;

    fn try_from(written: Value) -> Result<Self, Self::Error> {
        match written {
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            _ => Err("an id is text or a whole number"),
        }
    }
}

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl TryFrom<Url> for WebUrl {
    type Error = &'static str;

    fn try_from(url: Url) -> Result<Self, Self::Error> {
        let is_fit = ["http", "https"].contains(&url.scheme()) && !has_credentials(&url);
        is_fit.then_some(Self(url)).ok_or("a URL starts with https:// or http://, and has no login")
    }
}

impl Deref for WebUrl {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_str()
    }
}
