//! What becomes of a message: a task, a decision on a hold, a notice, or nothing.

use std::collections::HashMap;

use api::{
    Kind,
    tasks::{CreateTask, Reject, Review},
};
use jiff::Timestamp;
use protocol::Limits;

use super::{
    Address, Place, Service, contacts::Standing, outbox::notice, seen::Mark, settings::Settings,
    words,
};
use crate::{Actor, Error, Node, Result, resolve::check_intent};

/// A message for the node, from a person or a device. Its service has vouched for it.
#[derive(Debug, Clone, Default)]
pub struct Message {
    /// The same each time that it is delivered, and no other message's.
    pub id: String,
    /// The service says that this is its first delivery, though `id` may have been used before.
    pub is_first: bool,
    pub sender: Party,
    /// None if nobody else can read it, or its answer.
    pub room: Option<Party>,
    /// The service says that its room is read outside the owner's team.
    pub is_public: bool,
    pub place: Place,
    /// A sender's messages with the same one run in order, and a model is told the earlier ones.
    pub conversation: Option<String>,
    /// Without the words that address the node.
    pub text: String,
    /// Someone else has written the text.
    pub is_forwarded: bool,
}

/// A sender or a room.
#[derive(Debug, Clone, Default)]
pub struct Party {
    /// The service's own, which lasts and which nobody can choose.
    pub id: String,
    pub name: String,
}

/// How many messages each sender has sent in this minute.
#[derive(Default)]
pub(super) struct Tally {
    minute: i64,
    counts: HashMap<String, u32>,
}

enum Meaning<'a> {
    Intent,
    Help,
    Decision { approves: bool, hold: Option<&'a str>, reason: &'a str },
}

impl Node {
    /// Takes a message in, and gives the id of its task if it has one. Once this returns, the
    /// message may be acknowledged; after an error it must not be.
    pub async fn receive(&self, channel: &str, message: Message) -> Result<Option<String>> {
        let settings = self.channel(channel)?;
        let is_webhook = settings.service.is_webhook();
        if let Err(error) = message.check_ids() {
            return if is_webhook { Err(error) } else { Ok(None) };
        }
        let (at, mark) = (message.address(channel, &settings), Mark::of(channel, &message.id));
        let mut tally = self.channels.receiving.lock().await;
        let standing = Standing::of(&self.ledger.read()?, &settings, &at)?;
        self.meet(&message, &at, &standing)?;
        if !standing.is_answered() {
            return Ok(None);
        }
        if let Some(task) = mark.find(&self.ledger.read()?)?.filter(|_| !message.is_first) {
            return Ok(task);
        }
        let (count, most) = (tally.count(&at), settings.per_minute());
        let meaning =
            if settings.service.is_chat() { read(&message.text) } else { Meaning::Intent };
        let refusal = match meaning {
            // One notice a minute is enough.
            _ if count - 1 > most && !is_webhook => return Ok(None),
            _ if count > most => Error::new(Kind::TooManyRequests, words::too_many(most)),
            Meaning::Help => Error::invalid(words::HELP),
            Meaning::Decision { .. } if !standing.reviews(&at) => {
                Error::invalid(words::NO_REVIEWER)
            }
            Meaning::Decision { .. } if message.is_forwarded => Error::invalid(words::FORWARDED),
            Meaning::Decision { hold: None, .. } => Error::invalid(words::NAME_THE_HOLD),
            Meaning::Decision { approves, hold: Some(hold), reason } => {
                let outcome = self.decide_from(&at, approves, hold, reason).await?;
                return self.reply_with(&at, &mark, &outcome);
            }
            Meaning::Intent if settings.bundles(&at).is_empty() => {
                Error::new(Kind::Conflict, words::NO_BUNDLES)
            }
            Meaning::Intent if message.text.trim().is_empty() && !is_webhook => {
                Error::invalid(words::HELP)
            }
            Meaning::Intent => match self.ask_for(&at, &mark, message).await {
                // Redaction may lengthen it. Unacknowledged, it would come again ahead of all others.
                Err(error) if error.kind() == Kind::TooLarge => error,
                asked => return asked.map(Some),
            },
        };
        // Only a webhook has a caller who reads the reply to its request.
        if is_webhook { Err(refusal) } else { self.reply_with(&at, &mark, &refusal.to_string()) }
    }

    /// Lists a new sender or room for the owner. Each is told so once, and a stranger never in a room.
    fn meet(&self, message: &Message, at: &Address, standing: &Standing) -> Result<()> {
        match &standing.sender {
            None if !standing.may_ask => {
                self.add_waiting(at, &message.sender, false, |change, code| match at.room {
                    None => notice(change, at, &words::unknown_sender(code)),
                    Some(_) => Ok(()),
                })?
            }
            Some(known) if known.direct.is_none() && at.room.is_none() => {
                self.ledger.change(|change| {
                    if !standing.may_ask {
                        notice(change, at, &words::unknown_sender(&known.contact.code))?;
                    }
                    known.meet_directly(change, at)
                })?
            }
            _ => {}
        }
        match &message.room {
            Some(room) if standing.room.is_none() && !standing.is_room_open => {
                self.add_waiting(at, room, true, |change, code| match standing.may_ask {
                    true => notice(change, at, &words::unknown_room(code)),
                    false => Ok(()),
                })
            }
            _ => Ok(()),
        }
    }

    async fn ask_for(&self, at: &Address, mark: &Mark, message: Message) -> Result<String> {
        check_intent(&message.text)?;
        let conversation = message.conversation.map(|name| format!("{}/{name}", at.channel));
        let call = CreateTask { conversation, ..CreateTask::asking(&message.text) };
        let actor = Actor::of_channel(at.clone());
        let task = self
            .create_task_for(&actor, &actor, call, |change, id| mark.keep(change, Some(id)))
            .await?;
        if task.waits_for.is_some() {
            self.ledger.change(|change| notice(change, at, words::BEHIND_A_HOLD))?;
        }
        Ok(task.id)
    }

    /// It names one hold, so a delivery that a crash makes the service repeat decides nothing more.
    async fn decide_from(
        &self,
        at: &Address,
        approves: bool,
        hold: &str,
        reason: &str,
    ) -> Result<String> {
        let reason = if reason.is_empty() { "decided in a direct chat" } else { reason };
        let review =
            Review { task_id: None, hold: Some(hold.to_lowercase()), reason: reason.into() };
        let reviewer = Actor::reviewer_at(at);
        let decided = match approves {
            true => self.release(&reviewer, &review).map(drop),
            false => self.reject(&reviewer, Reject { review }).await.map(drop),
        };
        match decided {
            Ok(()) => Ok(words::decided(approves, hold)),
            Err(error) if error.kind() == Kind::Internal => Err(error),
            Err(_) => Ok(words::no_such_hold(hold)),
        }
    }

    fn reply_with(&self, at: &Address, mark: &Mark, text: &str) -> Result<Option<String>> {
        self.ledger
            .change(|change| mark.keep(change, None).and_then(|()| notice(change, at, text)))?;
        Ok(None)
    }
}

impl Message {
    fn check_ids(&self) -> Result<()> {
        let Place { chat, thread, message } = &self.place;
        let optional = [thread, message, &self.conversation].into_iter().flatten();
        let ids = [&self.sender.id, chat].into_iter().chain(self.room.iter().map(|it| &it.id));
        ids.chain(optional).try_for_each(|id| {
            Limits::CHANNEL_ID.check(id.len())?;
            let is_fit = !id.is_empty() && !id.contains(char::is_control);
            is_fit.then_some(()).ok_or_else(|| Error::invalid("an id is one line, and not empty"))
        })
    }

    fn address(&self, channel: &str, settings: &Settings) -> Address {
        Address {
            channel: channel.into(),
            kind: settings.kind.clone(),
            sender: self.sender.id.clone(),
            room: self.room.as_ref().map(|room| room.id.clone()),
            is_public: self.is_public,
            place: self.place.clone(),
            takes_letters: !matches!(settings.service, Service::Webhook { reply_url: None, .. }),
        }
    }
}

impl Tally {
    fn count(&mut self, at: &Address) -> u32 {
        let minute = Timestamp::now().as_second() / 60;
        if std::mem::replace(&mut self.minute, minute) != minute {
            self.counts = HashMap::new();
        }
        let count = self.counts.entry(format!("{}/{}", at.channel, at.sender)).or_default();
        *count += 1;
        *count
    }
}

/// Slack keeps what starts with a slash for itself, so a decision needs none. "Approve the budget"
/// is an intent all the same.
fn read(text: &str) -> Meaning<'_> {
    let (verb, rest) = first_word(text);
    let (hold, reason) = first_word(rest);
    let hold = Some(hold).filter(|it| it.len() == 10 && it.chars().all(|c| c.is_ascii_hexdigit()));
    let is_meant = hold.is_some() || rest.is_empty() || verb.starts_with('/');
    match verb.to_lowercase().as_str() {
        "/start" | "/help" => Meaning::Help,
        "approve" | "/approve" if is_meant => Meaning::Decision { approves: true, hold, reason },
        "reject" | "/reject" if is_meant => Meaning::Decision { approves: false, hold, reason },
        _ => Meaning::Intent,
    }
}

/// A command that is copied from a notice may come with the marks of its code span.
fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word.trim_matches('`'), rest.trim())
}
