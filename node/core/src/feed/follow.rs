//! One receiver's way through the feed.

use std::{collections::VecDeque, time::Duration};

use api::events::{Event, EventKind};
use futures::{Stream, stream};
use store::records::Order;
use tokio::sync::{broadcast, watch};

use super::{FEED, Item};
use crate::{Actor, Node, Result, bundles::Viewer, tasks};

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
    passing: broadcast::Receiver<Item>,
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
        let follower =
            Follower { node, actor, at: first.id, ready: [first].into(), durable, passing };
        stream::unfold(follower, |mut follower| async move {
            let next = follower.next().await;
            let next = next.inspect_err(|error| tracing::warn!("a stream of events ends: {error}"));
            Some((next.ok()??, follower))
        })
    }
}

impl Follower {
    async fn next(&mut self) -> Result<Option<Event>> {
        let mut passed = None;
        loop {
            if self.node.stopping.is_cancelled() || self.node.still_admits(&self.actor).is_err() {
                return Ok(None);
            }
            if let Some(event) = self.ready.pop_front() {
                return Ok(Some(event));
            }
            let durable = *self.durable.borrow_and_update();
            if let Some(item) = passed.take() {
                self.offer(vec![(self.at, item)])?;
            } else if self.at < durable {
                self.read_up_to(durable)?;
                // A long run of others' events must not keep the thread.
                tokio::task::yield_now().await;
            } else {
                tokio::select! {
                    biased;
                    () = self.node.stopping.cancelled() => {}
                    _ = self.durable.changed() => {}
                    item = self.passing.recv() => passed = item.ok(),
                    () = tokio::time::sleep(CHECK_ACTOR) => {}
                }
            }
        }
    }

    fn read_up_to(&mut self, durable: u64) -> Result<()> {
        let mut items = Vec::new();
        FEED.walk(&self.node.ledger.read()?, self.at, Order::Rising, |id, item| {
            items.push((id, item));
            id < durable && items.len() < BATCH
        })?;
        if items.first().is_none_or(|(id, _)| *id != self.at + 1) {
            self.ready.push_back(reset(durable, self.at, "is too old"));
            self.at = durable;
            return Ok(());
        }
        self.at += items.len() as u64;
        self.offer(items)
    }

    /// Queues those of `items` whose subject the actor may read now.
    fn offer(&mut self, items: Vec<(u64, Item)>) -> Result<()> {
        use EventKind::*;
        let (view, actor, mut viewer) = (self.node.ledger.read()?, &self.actor, None);
        for (id, Item { kind, subject }) in items {
            let subject = match kind {
                TaskCreated | TaskChanged | TaskHeld | TaskEnded | TaskProgress => {
                    tasks::is_seen_by(&view, &subject, actor)?.then_some(subject)
                }
                BundleAnnounced | BundleInstalled | BundleRevoked | BundleRemoved => {
                    self.reference(&mut viewer, &subject)?
                }
                _ if !actor.is_owner() => None,
                TransferStarted | TransferProgress | TransferFinished | TransferFailed => {
                    self.reference(&mut viewer, &subject)?
                }
                _ => Some(subject),
            };
            self.ready.extend(subject.map(|subject| Event { id, kind, subject }));
        }
        Ok(())
    }

    /// What the actor calls the bundle with that key, if it may see it.
    fn reference(&self, viewer: &mut Option<Viewer>, key: &str) -> Result<Option<String>> {
        let viewer = match viewer {
            Some(viewer) => viewer,
            none => none.insert(self.node.viewer()?),
        };
        Ok(key.parse().ok().map(|bundle| viewer.reference(&bundle)))
    }
}

fn reset(now: u64, asked: u64, fault: &str) -> Event {
    let subject = format!("the event id {asked} {fault}, so events are missing; read all anew");
    Event { id: now, kind: EventKind::Reset, subject }
}
