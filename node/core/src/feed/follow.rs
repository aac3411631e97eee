//! One receiver's way through the feed.

use std::{collections::VecDeque, time::Duration};

use api::events::{Event, EventKind};
use futures::{Stream, stream};
use store::records::Order;
use tokio::sync::{broadcast, watch};

use super::{FEED, Item};
use crate::{Actor, Node, Result, tasks};

/// The most events that are held in memory for one receiver.
const BATCH: usize = 128;
/// A session can run out without anything being written.
const CHECK_ACTOR: Duration = Duration::from_secs(5);

struct Follower {
    node: Node,
    actor: Actor,
    /// The last item that was looked at.
    at: u64,
    ready: VecDeque<Event>,
    durable: watch::Receiver<u64>,
    passing: broadcast::Receiver<(u64, Item)>,
    /// The next passing item, until the stored ones before it are sent.
    passed: Option<(u64, Item)>,
}

impl Node {
    /// The events that `actor` may see: those after the id `after`, or else from now on. It ends
    /// when the actor's token or session does, and when the node stops.
    pub fn events(&self, actor: &Actor, after: Option<u64>) -> impl Stream<Item = Event> + use<> {
        let feed = &self.ledger.feed;
        let (durable, passing) = (feed.durable.subscribe(), feed.passing.subscribe());
        let now = *durable.borrow();
        let first = match after {
            Some(unknown) if unknown > now => reset(now, unknown, "is not one of this node"),
            _ => Event { id: after.unwrap_or(now), kind: EventKind::Opened, subject: "".into() },
        };
        let (node, actor) = (self.clone(), actor.clone());
        let follower = Follower {
            node,
            actor,
            at: first.id,
            ready: [first].into(),
            durable,
            passing,
            passed: None,
        };
        stream::unfold(follower, |mut follower| async move {
            let next = follower.next().await;
            let next = next.inspect_err(|error| tracing::warn!("a stream of events ends: {error}"));
            Some((next.ok()??, follower))
        })
    }
}

impl Follower {
    async fn next(&mut self) -> Result<Option<Event>> {
        loop {
            if self.node.stopping.is_cancelled() || self.node.still_admits(&self.actor).is_err() {
                return Ok(None);
            }
            if let Some(event) = self.ready.pop_front() {
                return Ok(Some(event));
            }
            let durable = *self.durable.borrow_and_update();
            self.passed = self.passed.take().or_else(|| self.passing.try_recv().ok());
            let end = self.passed.as_ref().map_or(durable, |(after, _)| *after);
            if let Some((_, item)) = self.passed.take_if(|(after, _)| *after <= self.at) {
                self.offer(vec![(self.at, item)])?;
            } else if self.at < end {
                self.read_up_to(end)?;
                // A long run of others' events must not keep the thread.
                tokio::task::yield_now().await;
            } else {
                tokio::select! {
                    biased;
                    () = self.node.stopping.cancelled() => {}
                    item = self.passing.recv() => self.passed = item.ok(),
                    _ = self.durable.changed() => {}
                    () = tokio::time::sleep(CHECK_ACTOR) => {}
                }
            }
        }
    }

    fn read_up_to(&mut self, end: u64) -> Result<()> {
        let mut items = Vec::new();
        FEED.walk(&self.node.ledger.read()?, self.at, Order::Rising, |id, item| {
            items.push((id, item));
            id < end && items.len() < BATCH
        })?;
        if items.first().is_none_or(|(id, _)| *id != self.at + 1) {
            self.ready.push_back(reset(end, self.at, "is too old"));
            self.at = end;
            return Ok(());
        }
        self.at += items.len() as u64;
        self.offer(items)
    }

    /// Queues those of `items` whose subject the actor may read now.
    fn offer(&mut self, items: Vec<(u64, Item)>) -> Result<()> {
        use EventKind::*;
        let (view, actor) = (self.node.ledger.read()?, &self.actor);
        for (id, Item { kind, subject, open_to }) in items {
            let subject = match kind {
                TaskCreated | TaskChanged | TaskHeld | TaskEnded | TaskProgress => {
                    tasks::is_seen_by(&view, &subject, actor)?.then_some(subject)
                }
                BundleAnnounced | BundleInstalled | BundleChanged | BundleRevoked
                | BundleRemoved => {
                    let is_open = actor.needs_open().is_none_or(|least| open_to >= least);
                    if is_open { self.reference(&subject) } else { None }
                }
                _ if !actor.supervises() => None,
                TransferStarted | TransferProgress | TransferFinished | TransferFailed => {
                    self.reference(&subject)
                }
                _ => Some(subject),
            };
            self.ready.extend(subject.map(|subject| Event { id, kind, subject }));
        }
        Ok(())
    }

    /// The `ref` of the bundle with that key.
    fn reference(&self, key: &str) -> Option<String> {
        key.parse().ok().map(|bundle| self.node.trust.roster().reference(self.node.me(), &bundle))
    }
}

fn reset(now: u64, asked: u64, fault: &str) -> Event {
    let subject = format!("the event id {asked} {fault}, so events are missing; read all anew");
    Event { id: now, kind: EventKind::Reset, subject }
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;

    use super::{super::*, *};
    use crate::Home;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_reader_that_falls_too_far_behind_is_told_so_and_goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let claim = Home::at(Some(folder.path())).unwrap().claim().unwrap().unwrap();
        let node = Node::open(claim).await.unwrap();
        let owner = node.authenticate(&node.identity.token).unwrap();
        let append = |count| {
            let one = |change: &Change, at| record(change, EventKind::AuditAppended, &at);
            node.ledger
                .change(|change| (0..count).try_for_each(|at: u64| one(change, at)))
                .unwrap();
        };
        let slow = node.events(&owner, None);
        append(KEPT + DROPPED);

        let all = node.events(&owner, Some(DROPPED)).skip(1).take(KEPT as usize).map(|it| it.id);
        assert_eq!(all.collect::<Vec<_>>().await, Vec::from_iter(DROPPED + 1..=KEPT + DROPPED));
        let mut slow = Box::pin(slow.skip(1));
        let reset = slow.next().await.unwrap();
        assert_eq!((reset.kind, reset.id), (EventKind::Reset, KEPT + DROPPED));
        assert!(reset.subject.contains("0 is too old"));
        append(1);
        assert_eq!(slow.next().await.unwrap().id, reset.id + 1);
        node.close().await;
    }
}
