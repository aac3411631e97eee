//! How each channel stands, for `channel list`, `status` and `doctor`.

use api::{
    channels::{Channel, ChannelState, ListChannels},
    doctor::{Checkup, Health},
    events::EventKind,
};
use serde_json::Value;

use super::{
    contacts, outbox,
    settings::{Settings, kind_of},
};
use crate::{
    Actor, Node, Result,
    doctor::{amiss, cause},
    lock, page,
};

/// What a channel last said of itself.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Condition {
    /// Who the node is there, or why it hears nothing.
    hearing: Option<Result<String, String>>,
    /// Why the last message did not go out.
    sending: Option<String>,
}

impl Node {
    /// Lists the channels, each with its senders and rooms.
    pub async fn list_channels(&self, _: &Actor, call: ListChannels) -> Result<Vec<Channel>> {
        Ok(page(self.all_channels()?, |it| Some(&it.name) > call.cursor.as_ref(), call.limit))
    }

    /// Notes that a channel starts anew.
    pub fn note_starting(&self, channel: &str) {
        self.note_condition(channel, |it| *it = Condition::default());
    }

    /// Notes who the node is in a channel that is up, or why it is down.
    pub fn note_hearing(&self, channel: &str, hearing: Result<&str, &str>) {
        let hearing = hearing.map(|it| self.fit_to_show(it)).map_err(|it| self.fit_to_show(it));
        if self.note_condition(channel, |it| it.hearing = Some(hearing.clone())) {
            match hearing {
                Ok(who) => tracing::info!("channel {channel} is up: {who}"),
                Err(why) => tracing::warn!("channel {channel} is down: {why}"),
            }
        }
    }

    /// Notes why a channel's service did not take a message, or that it did.
    pub fn note_sending(&self, channel: &str, fault: Option<&str>) {
        let fault = fault.map(|it| self.fit_to_show(it));
        if self.note_condition(channel, |it| it.sending.clone_from(&fault))
            && let Some(why) = fault
        {
            tracing::warn!("channel {channel} can't send: {why}");
        }
    }

    pub(crate) fn all_channels(&self) -> Result<Vec<Channel>> {
        let written = self.home.config()?.channels;
        written.iter().map(|(name, written)| self.describe_channel(name, written)).collect()
    }

    pub(crate) fn check_channels(&self) -> Vec<Checkup> {
        let check = |it: Channel| {
            let (health, summary) = match it.state {
                ChannelState::Down => (Health::Fault, "is down".into()),
                ChannelState::Up if it.warnings.is_empty() => {
                    (Health::Ok, format!("is up: {}", it.detail))
                }
                ChannelState::Up => (Health::Note, format!("is up: {}", it.detail)),
                ChannelState::Off | ChannelState::Starting => (Health::Note, it.detail.clone()),
            };
            let faults = (health == Health::Fault).then_some(it.detail).into_iter();
            let causes = faults.chain(it.warnings).map(|what| cause(what, "see docs/channels.md"));
            amiss(&format!("channel {}", it.name), health, summary, causes)
        };
        self.all_channels().unwrap_or_default().into_iter().map(check).collect()
    }

    fn describe_channel(&self, name: &str, written: &Value) -> Result<Channel> {
        let (viewer, kind, settings) =
            (self.viewer()?, kind_of(written), Settings::read(name, written));
        let condition = lock(&self.channels.conditions).get(name).cloned().unwrap_or_default();
        let (state, detail) = match (&settings, condition.hearing) {
            (Err(fault), _) => (ChannelState::Down, fault.to_string()),
            _ if self.mesh.get().is_none() => (ChannelState::Off, "waits for the daemon".into()),
            (_, None) => (ChannelState::Starting, "is connecting".into()),
            (_, Some(Ok(who))) => (ChannelState::Up, who),
            (_, Some(Err(why))) => (ChannelState::Down, why),
        };
        let contacts = contacts::all(&viewer.view, name, &kind)?.into_iter().map(|it| it.contact);
        let mut channel = Channel {
            name: name.into(),
            state,
            detail,
            bundles: Vec::new(),
            warnings: Vec::from_iter(condition.sending.map(|why| format!("it can't send: {why}"))),
            owed: outbox::owed(&viewer.view, name)?,
            contacts: contacts.collect(),
            kind,
        };
        if let Ok(Settings { service, rules, .. }) = settings {
            let has_rooms = !rules.rooms.is_empty()
                || channel.contacts.iter().any(|it| it.is_room && it.paired_at.is_some());
            if service.is_chat() && has_rooms && rules.room_bundles.is_none() {
                channel.warnings.push(format!(
                    "it answers in no room until `channels.{name}.room_bundles` names a bundle"
                ));
            }
            let mut named = [rules.bundles, rules.room_bundles.unwrap_or_default()].concat();
            named.sort_by(|a, b| str::cmp(a, b));
            named.dedup();
            let (pins, faults) = self.installed(&viewer, &named)?;
            channel.bundles = pins.keys().map(|it| viewer.reference(it)).collect();
            channel.warnings.extend(faults.iter().map(ToString::to_string));
            channel.warnings.extend(named.is_empty().then(|| {
                format!("it answers nothing until `channels.{name}.bundles` names a bundle")
            }));
        }
        let waiting = channel.contacts.iter().filter(|it| it.paired_at.is_none()).count();
        let waiting = (waiting > 0).then(|| format!("waiting to be paired: {waiting}"));
        channel.warnings.extend(waiting);
        Ok(channel)
    }

    /// Says whether `edit` has changed anything.
    fn note_condition(&self, channel: &str, edit: impl FnOnce(&mut Condition)) -> bool {
        let mut conditions = lock(&self.channels.conditions);
        let condition = conditions.entry(channel.into()).or_default();
        let before = condition.clone();
        edit(condition);
        let is_new = *condition != before;
        if is_new {
            self.ledger.feed.mention(EventKind::ChannelChanged, &channel);
        }
        is_new
    }

    /// A service's own words may quote a token, or run on.
    pub(super) fn fit_to_show(&self, text: &str) -> String {
        let text = self.ledger.secrets.redact(text);
        text.chars().map(|it| if it.is_control() { ' ' } else { it }).take(300).collect()
    }
}

/// What `status` warns of.
pub(crate) fn warnings(channel: &Channel) -> impl Iterator<Item = String> {
    let down =
        (channel.state == ChannelState::Down).then(|| format!("it is down: {}", channel.detail));
    let all = down.into_iter().chain(channel.warnings.iter().cloned());
    all.map(|it| format!("channel {}: {it}; see `bundlefabric channel list`", channel.name))
}
