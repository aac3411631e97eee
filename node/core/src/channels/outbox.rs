//! What is owed to channels. A letter is written in the transaction that gives cause for it, and
//! stays until its service has taken it.

use std::collections::HashSet;

use api::{
    events::EventKind,
    tasks::{GetTask, Outcome, Task, WatchTask},
};
use futures::{FutureExt, Stream, StreamExt};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use store::records::{Change, Order, Table, View};

use super::{
    Address, Word,
    contacts::{Standing, reviewers},
    settings::Settings,
    words,
};
use crate::{Actor, Node, Result, audit::Note, feed, random, tasks};

/// By channel, then in the order written. The key ends in the chat.
const LETTERS: Table<str, Letter> = Table::new("channels.letters");
/// The message that shows a task's answer as it grows, by the task's id.
const DRAFTS: Table<str, String> = Table::new("channels.drafts");
/// How long a letter is tried.
const PATIENCE: SignedDuration = SignedDuration::from_hours(72);
/// The most that are read at once.
const BATCH: usize = 256;

/// Something to say in a channel.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Letter {
    /// The same for every try, so that a service can tell when it has the letter already.
    pub id: String,
    pub to: Address,
    pub word: Word,
    /// How many of its parts have arrived.
    pub sent: usize,
    /// The draft that its first part takes the place of.
    #[serde(skip)]
    pub replaces: Option<String>,
    /// None for a draft, which is not stored and is tried only once.
    number: Option<u64>,
    needs: Needs,
    written_at: Timestamp,
}

/// What its receiver must still be when it is sent.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Needs {
    Nothing,
    Asker,
    Reviewer,
}

impl Letter {
    fn new(to: &Address, needs: Needs, word: Word) -> Self {
        let id = data_encoding::HEXLOWER.encode(&random::<10>());
        let (to, written_at) = (to.clone(), Timestamp::now());
        Self { id, to, word, sent: 0, replaces: None, number: None, needs, written_at }
    }

    /// Whether it is the start of an answer, which a later letter replaces.
    pub fn is_draft(&self) -> bool {
        self.number.is_none()
    }

    fn key(&self) -> String {
        let Address { channel, place, .. } = &self.to;
        format!("{channel}/{:020}/{}", self.number.unwrap_or_default(), place.chat)
    }

    fn is_stale(&self) -> bool {
        Timestamp::now().duration_since(self.written_at) > PATIENCE
    }

    fn may_be_sent(&self, view: &impl View, settings: &Settings) -> Result<bool> {
        let standing = Standing::of(view, settings, &self.to)?;
        Ok(match self.needs {
            Needs::Nothing => self.to.kind == settings.kind,
            Needs::Asker => standing.is_answered(),
            Needs::Reviewer => standing.reviews(&self.to),
        })
    }

    fn post(mut self, change: &Change) -> Result<()> {
        if !self.to.takes_letters {
            return Ok(());
        }
        // Nobody else comes by the letters of a channel that has left the config.
        let oldest = first(change, &self.to.channel, Order::Rising, 2)?;
        oldest.iter().filter(|it| it.is_stale()).try_for_each(|it| it.remove(change))?;
        let last = first(change, &self.to.channel, Order::Falling, 1)?.pop();
        // The clock keeps a number from being used again while its letter is still on its way.
        let now = self.written_at.as_microsecond().cast_unsigned();
        self.number = Some(last.and_then(|it| it.number).map_or(now, |last| now.max(last + 1)));
        Ok(LETTERS.put(change, &self.key(), &self)?)
    }

    fn remove(&self, change: &Change) -> Result<()> {
        LETTERS.remove(change, &self.key())?;
        self.word.task.iter().try_for_each(|task| Ok(DRAFTS.remove(change, task)?))
    }

    fn with_draft(self, view: &impl View) -> Result<Self> {
        let draft = self.word.task.as_ref().map(|task| DRAFTS.get(view, task)).transpose()?;
        Ok(Self { replaces: draft.flatten(), ..self })
    }
}

/// Owes `to` some words of the node's own.
pub(super) fn notice(change: &Change, to: &Address, text: &str) -> Result<()> {
    Letter::new(to, Needs::Nothing, Word::notice(text.into())).post(change)?;
    feed::record(change, EventKind::ChannelChanged, &to.channel)
}

/// Owes word of a task that has just ended or been held: to whoever asked through a channel, and of
/// any hold to every reviewer.
pub(crate) fn announce(change: &Change, asker: &Actor, task: &Task) -> Result<()> {
    if let Some(at) = asker.channel() {
        Letter::new(at, Needs::Asker, Word::of(task)).post(change)?;
    }
    if task.outcome == Some(Outcome::Held) {
        for at in reviewers(change)? {
            let word = Word::notice(words::for_reviewer(asker, task));
            Letter::new(&at, Needs::Reviewer, word).post(change)?;
        }
    }
    Ok(())
}

pub(super) fn owed(view: &impl View, channel: &str) -> Result<usize> {
    Ok(keys(view, channel)?.len())
}

fn keys(view: &impl View, channel: &str) -> Result<Vec<String>> {
    Ok(LETTERS.keys(view, |key| key.split('/').next() == Some(channel))?)
}

fn first(view: &impl View, channel: &str, order: Order, limit: usize) -> Result<Vec<Letter>> {
    Ok(LETTERS.some_under(view, &format!("{channel}/"), order, limit)?)
}

impl Node {
    /// Has an item whenever there may be a new letter, with a task's id if its draft may have grown.
    pub fn channel_news(&self) -> impl Stream<Item = Option<String>> + use<> {
        use EventKind::*;
        self.events(&Actor::standing_consent(), None).filter_map(async |event| match event.kind {
            TaskProgress => Some(Some(event.subject)),
            TaskHeld | TaskEnded | ChannelChanged | Reset => Some(None),
            _ => None,
        })
    }

    /// The oldest letter of each chat of `channel`, so that no chat's backlog hides another's.
    /// Those that may no longer be sent are given up, which is news.
    pub fn letters(&self, channel: &str) -> Result<Vec<Letter>> {
        let view = self.ledger.read()?;
        let (settings, mut due) = (self.channel(channel)?, Vec::new());
        let (keys, mut chats) = (keys(&view, channel)?, HashSet::new());
        for key in keys.iter().filter(|key| chats.insert(key.splitn(3, '/').last())).take(BATCH) {
            let Some(letter) = LETTERS.get(&view, key)? else { continue };
            if letter.is_stale() {
                self.give_up(&letter, "it could not be delivered for three days")?;
            } else if !letter.may_be_sent(&view, &settings)? {
                self.give_up(&letter, "its receiver is no longer paired for it")?;
            } else {
                due.push(letter.with_draft(&view)?);
            }
        }
        Ok(due)
    }

    /// The paragraphs of a running task's answer in which the gate has found nothing, if the task
    /// came through `channel`.
    pub fn draft_letter(&self, channel: &str, task: &str) -> Result<Option<Letter>> {
        let view = self.ledger.read()?;
        let asker = tasks::author(&view, task)?;
        let Some(at) = asker.channel().filter(|at| at.channel == channel) else { return Ok(None) };
        let now = self.watch_task(&asker, WatchTask { id: task.into(), after: 0 }).now_or_never();
        let Some(now) = now.transpose()?.filter(|it| !it.text.is_empty()) else { return Ok(None) };
        let word = Word { task: Some(task.into()), outcome: None, text: now.text + "\n\n…" };
        let draft = Letter::new(at, Needs::Asker, word).with_draft(&view)?;
        Ok(draft.may_be_sent(&view, &self.channel(channel)?)?.then_some(draft))
    }

    /// What the asker may know of a task: now, or with `wait` once it has ended or is held.
    pub async fn word_of(&self, task: &str, wait: bool) -> Result<Word> {
        let asker = tasks::author(&self.ledger.read()?, task)?;
        Ok(Word::of(&self.task(&asker, GetTask { id: task.into(), wait }).await?))
    }

    /// Notes that the next of the letter's `parts` has arrived, as the service's `message`.
    pub fn note_sent(&self, letter: &mut Letter, message: &str, parts: usize) -> Result<()> {
        letter.sent += 1;
        if letter.is_draft() && letter.replaces.as_deref() == Some(message) {
            return Ok(());
        }
        self.ledger.change(|change| match &letter.word.task {
            Some(task) if letter.is_draft() => Ok(DRAFTS.put(change, task, &message.into())?),
            _ if letter.sent < parts => Ok(LETTERS.put(change, &letter.key(), letter)?),
            _ => letter.remove(change),
        })
    }

    /// Drops a letter, and says why in the audit log. A task keeps its answer.
    pub fn give_up(&self, letter: &Letter, why: &str) -> Result<()> {
        let (actor, why) = (Actor::of_channel(letter.to.clone()), self.fit_to_show(why));
        self.ledger.change(|change| {
            letter.remove(change)?;
            feed::record(change, EventKind::ChannelChanged, &letter.to.channel)?;
            // A stranger must not be able to lengthen the log.
            if let Needs::Nothing = letter.needs {
                return Ok(());
            }
            tracing::warn!("a message to {} is dropped: {why}", actor.name());
            let note = Note::new(actor.name(), "channel.undelivered", why);
            self.ledger.audit(change, Note { task: letter.word.task.as_deref(), ..note })
        })
    }
}
