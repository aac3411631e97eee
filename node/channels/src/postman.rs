//! Delivers one channel's letters: in order within a chat, chats side by side, and again after a fault.

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use node::channels::Letter;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    channel::{Channel, Inbox},
    fault::{Backoff, Fault, Retry},
};

const AT_ONCE: usize = 32;
/// Chat services take about one message or edit a second in one chat.
const BETWEEN_DRAFTS: Duration = Duration::from_secs(1);
/// After the node could not say what is owed.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

pub(crate) struct Postman<'a> {
    channel: &'a dyn Channel,
    inbox: &'a Inbox,
    /// A rate limit may be the whole account's, so nothing is sent before it ends.
    quiet_until: Mutex<Instant>,
}

impl<'a> Postman<'a> {
    pub(crate) fn new(channel: &'a dyn Channel, inbox: &'a Inbox) -> Self {
        Self { channel, inbox, quiet_until: Instant::now().into() }
    }

    /// Until it is dropped. News can break off, as when the records can't be read for a moment.
    pub(crate) async fn work(&self) {
        loop {
            self.follow_news().await;
            sleep(LOOK_AGAIN).await;
        }
    }

    async fn follow_news(&self) {
        let Inbox { node, name } = self.inbox;
        let mut news = pin!(node.channel_news().ready_chunks(256));
        let (mut busy, mut growing) = (HashSet::<String>::new(), HashSet::<String>::new());
        let (mut rounds, mut failing) =
            (FuturesUnordered::new(), HashMap::<String, Backoff>::new());
        loop {
            let letters = node.letters(name);
            let is_unknown = letters.is_err();
            let mut due = letters.unwrap_or_default();
            growing.retain(|task| {
                let Ok(Some(draft)) = node.draft_letter(name, task) else { return false };
                let chat = &draft.to.place.chat;
                let must_wait =
                    busy.contains(chat) || due.iter().any(|it| it.to.place.chat == *chat);
                due.push(draft);
                must_wait
            });
            // Chats that keep failing must not take every turn.
            failing.retain(|chat, _| due.iter().any(|it| it.to.place.chat == *chat));
            due.sort_by_key(|it| failing.get(&it.to.place.chat).copied());
            for letter in due {
                let chat = &letter.to.place.chat;
                if busy.len() < AT_ONCE && busy.insert(chat.clone()) {
                    let backoff = failing.remove(chat).unwrap_or_default();
                    rounds.push(self.round(letter, backoff));
                }
            }
            tokio::select! {
                Some((chat, backoff)) = rounds.next() => {
                    busy.remove(&chat);
                    failing.extend(backoff.map(|it| (chat, it)));
                }
                tasks = news.next() => match tasks {
                    Some(tasks) if self.channel.streams() => growing.extend(tasks.into_iter().flatten()),
                    Some(_) => {}
                    None => return,
                },
                () = sleep(LOOK_AGAIN), if is_unknown => {}
            }
        }
    }

    /// One try, and the pause after it. The node is asked anew before the next, since the receiver
    /// may have been unpaired. It gives the chat, with its backoff if that is still failing.
    async fn round(&self, mut letter: Letter, mut backoff: Backoff) -> (String, Option<Backoff>) {
        let Inbox { node, name } = self.inbox;
        let (chat, delivered) = (letter.to.place.chat.clone(), self.deliver(&mut letter).await);
        let fault = match delivered {
            Ok(()) | Err(Fault { retry: Retry::Never, .. }) if letter.is_draft() => {
                sleep(BETWEEN_DRAFTS).await;
                return (chat, None);
            }
            Ok(()) => {
                node.note_sending(name, None);
                return (chat, None);
            }
            Err(fault) => fault,
        };
        node.note_sending(name, Some(&fault.why));
        if fault.retry == Retry::Never && node.give_up(&letter, &fault.why).is_ok() {
            return (chat, None);
        }
        let until = Instant::now() + backoff.after(fault.retry);
        if let Retry::Limited(Some(_)) = fault.retry {
            let mut quiet_until = self.quiet_until();
            *quiet_until = until.max(*quiet_until);
        }
        sleep_until(until).await;
        (chat, Some(backoff))
    }

    async fn deliver(&self, letter: &mut Letter) -> Result<(), Fault> {
        let mut parts = self.channel.parts(letter);
        if letter.is_draft() {
            parts.truncate(1);
        }
        if parts.len() <= letter.sent {
            return Err(Fault::new(Retry::Never, "it has no text that can be shown"));
        }
        for part in &parts[letter.sent..] {
            let quiet_until = *self.quiet_until();
            sleep_until(quiet_until).await;
            let draft = letter.replaces.as_deref().filter(|_| letter.sent == 0);
            let message = match self.channel.send(letter, part, draft).await {
                // Someone has deleted the draft.
                Err(Fault { retry: Retry::Never, .. }) if draft.is_some() => {
                    self.channel.send(letter, part, None).await
                }
                sent => sent,
            };
            self.inbox.node.note_sent(letter, &message?, parts.len())?;
        }
        Ok(())
    }

    fn quiet_until(&self) -> MutexGuard<'_, Instant> {
        self.quiet_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
