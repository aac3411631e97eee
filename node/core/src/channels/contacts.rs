//! Senders and rooms: unknown until the owner pairs them.

use api::{
    Kind,
    channels::{Contact, Pair, Unpair},
    events::EventKind,
};
use data_encoding::HEXLOWER;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use store::records::{Change, Table, View};

use super::{Address, Id, Party, Place, outbox, settings::Settings, words};
use crate::{Actor, Error, Node, Result, audit::Note, feed, random};

/// By channel, kind, `sender` or `room`, and id.
const CONTACTS: Table<str, Known> = Table::new("channels.contacts");
/// How many may wait in one channel. With [`SURE_OF_PLACE`], it bounds what strangers make the
/// node write and send: so many an hour.
const MOST_WAITING: usize = 50;
/// How long one who waits can't be pushed out by a newcomer.
const SURE_OF_PLACE: SignedDuration = SignedDuration::from_hours(1);
const LONGEST_NAME: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Known {
    pub contact: Contact,
    kind: String,
    /// A sender's direct chat, once they have written there.
    pub direct: Option<Address>,
}

/// How far the sender and the room of one address are known.
pub(super) struct Standing {
    pub sender: Option<Known>,
    pub room: Option<Known>,
    pub may_ask: bool,
    /// A direct chat always is.
    pub is_room_open: bool,
}

impl Known {
    fn key(&self) -> String {
        let Contact { channel, is_room, id, .. } = &self.contact;
        key(channel, &self.kind, *is_room, id)
    }

    fn is_paired(&self) -> bool {
        self.contact.paired_at.is_some()
    }

    /// Notes the direct chat of a sender who had written only in rooms.
    pub(super) fn meet_directly(&self, change: &Change, at: &Address) -> Result<()> {
        Self { direct: direct_chat(at), ..self.clone() }.save(change)
    }

    fn save(&self, change: &Change) -> Result<()> {
        CONTACTS.put(change, &self.key(), self)?;
        feed::record(change, EventKind::ChannelChanged, &self.contact.channel)
    }

    /// The audit log names it by its id, since anyone can take any name.
    fn title(&self) -> String {
        let it = &self.contact;
        format!("the {} {} of {} ({})", it.noun(), it.id, it.channel, it.standing())
    }
}

impl Standing {
    pub(super) fn of(view: &impl View, settings: &Settings, at: &Address) -> Result<Self> {
        let find = |is_room, id: &str| CONTACTS.get(view, &key(&at.channel, &at.kind, is_room, id));
        let (sender, room) = (find(false, &at.sender)?, at.room.as_ref().map(|it| find(true, it)));
        let room = room.transpose()?.flatten();
        let lists = |ids: &[Id], id: &str| ids.iter().any(|it| [id, "*"].contains(&&**it));
        let is_paired = |it: &Option<Known>| it.as_ref().is_some_and(Known::is_paired);
        let is_let_in = settings.service.is_webhook()
            || is_paired(&sender)
            || lists(&settings.rules.allow, &at.sender)
            || room.as_ref().is_some_and(|it| it.contact.everyone);
        let is_room_open =
            is_paired(&room) || at.room.as_ref().is_none_or(|id| lists(&settings.rules.rooms, id));
        Ok(Self { may_ask: is_let_in && at.kind == settings.kind, is_room_open, sender, room })
    }

    pub(super) fn is_answered(&self) -> bool {
        self.may_ask && self.is_room_open
    }

    /// Only in a direct chat, so that no room sees what is held, or is taken for the owner.
    pub(super) fn reviews(&self, at: &Address) -> bool {
        let is_reviewer = self.sender.as_ref().is_some_and(|it| it.contact.reviewer);
        self.may_ask && is_reviewer && at.room.is_none()
    }
}

/// Those of `channel`, the paired ones last.
pub(super) fn all(view: &impl View, channel: &str, kind: &str) -> Result<Vec<Known>> {
    let mut all = CONTACTS.under(view, &format!("{channel}/{kind}/"))?;
    all.sort_by_key(|it| (it.is_paired(), it.contact.seen_at));
    Ok(all)
}

/// The direct chat of every reviewer.
pub(super) fn reviewers(view: &impl View) -> Result<Vec<Address>> {
    let all = CONTACTS.all(view)?.into_iter();
    Ok(all.filter(|it| it.contact.reviewer).filter_map(|it| it.direct).collect())
}

impl Node {
    /// Lists `party` as waiting, and has `greet` tell it its code. If too many wait, nothing is written.
    pub(super) fn add_waiting(
        &self,
        at: &Address,
        party: &Party,
        is_room: bool,
        greet: impl FnOnce(&Change, &str) -> Result<()>,
    ) -> Result<()> {
        let mut waiting = all(&self.ledger.read()?, &at.channel, &at.kind)?;
        waiting.retain(|it| !it.is_paired());
        let (now, in_the_way) =
            (Timestamp::now(), waiting.first().filter(|_| waiting.len() >= MOST_WAITING));
        if in_the_way.is_some_and(|it| now.duration_since(it.contact.seen_at) < SURE_OF_PLACE) {
            return Ok(());
        }
        let name = self.ledger.secrets.redact(&party.name);
        let name = name.chars().filter(|it| !it.is_control() && !pipeline::is_unseen(*it));
        let contact = Contact {
            code: HEXLOWER.encode(&random::<4>()),
            channel: at.channel.clone(),
            is_room,
            id: party.id.clone(),
            name: name.take(LONGEST_NAME).collect(),
            seen_at: now,
            paired_at: None,
            reviewer: false,
            everyone: false,
        };
        self.ledger.change(|change| {
            in_the_way.map(|it| CONTACTS.remove(change, &it.key())).transpose()?;
            greet(change, &contact.code)?;
            Known { contact, kind: at.kind.clone(), direct: direct_chat(at) }.save(change)
        })
    }

    /// Lets a sender ask, or lets the node answer in a room.
    pub async fn pair(&self, actor: &Actor, call: Pair) -> Result<Contact> {
        let Pair { code, reviewer, everyone } = call;
        let _receiving = self.channels.receiving.lock().await;
        let mut known = with_code(&self.ledger.read()?, &code)?;
        let is_chat = self.channel(&known.contact.channel)?.service.is_chat();
        if everyone && !known.contact.is_room {
            return Err(Error::invalid("`everyone` is for a room, and that is a sender's code"));
        }
        if reviewer && !(is_chat && known.direct.is_some()) {
            return Err(Error::invalid("holds are told and decided only in a direct chat").hint(
                "have them write to the node directly on Telegram, Discord, Slack or WhatsApp",
            ));
        }
        let contact = &mut known.contact;
        let is_news = contact.paired_at.is_none() || contact.reviewer != reviewer;
        (contact.reviewer, contact.everyone) = (reviewer, everyone);
        contact.paired_at.get_or_insert_with(Timestamp::now);
        self.ledger.change(|change| {
            self.ledger.audit(change, Note::new(actor.name(), "channel.paired", known.title()))?;
            if let Some(chat) = known.direct.as_ref().filter(|_| is_news && is_chat) {
                outbox::notice(change, chat, &words::paired(reviewer))?;
            }
            known.save(change)
        })?;
        Ok(known.contact)
    }

    /// Makes a sender or a room unknown again.
    pub async fn unpair(&self, actor: &Actor, Unpair { code }: Unpair) -> Result<Contact> {
        let _receiving = self.channels.receiving.lock().await;
        self.ledger.change(|change| {
            let known = with_code(change, &code)?;
            CONTACTS.remove(change, &known.key())?;
            feed::record(change, EventKind::ChannelChanged, &known.contact.channel)?;
            let note = Note::new(actor.name(), "channel.unpaired", known.title());
            self.ledger.audit(change, note).map(|()| known.contact)
        })
    }
}

/// The chat that `at` lies in, unless that is a room.
fn direct_chat(at: &Address) -> Option<Address> {
    let place = Place { chat: at.place.chat.clone(), ..Place::default() };
    at.room.is_none().then(|| Address { place, ..at.clone() })
}

fn with_code(view: &impl View, code: &str) -> Result<Known> {
    let mut all = CONTACTS.all(view)?.into_iter();
    all.find(|it| it.contact.code.eq_ignore_ascii_case(code.trim())).ok_or_else(|| {
        Error::new(Kind::NotFound, "no sender or room has that code")
            .hint("see `bundlefabric channel list`; one is listed once it has written to the node")
    })
}

fn key(channel: &str, kind: &str, is_room: bool, id: &str) -> String {
    format!("{channel}/{kind}/{}/{id}", if is_room { "room" } else { "sender" })
}
