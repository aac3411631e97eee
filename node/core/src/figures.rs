//! A node in numbers, for monitoring. None of them names anyone or anything.

use std::{sync::Mutex, time::Duration};

use api::{access::Rank, stats::Day, trust::Presence};
use jiff::Timestamp;

use crate::{Actor, Node, Result, blocking, library, lock, tasks};

/// How a node stands.
pub struct Figures {
    /// Each day that has had a task.
    pub days: Vec<Day>,
    pub holds: usize,
    /// Zero if there is none.
    pub oldest_hold: Duration,
    pub friends: Friends,
    pub bundles: Bundles,
    pub transfers: Transfers,
}

/// How many friends there are.
pub struct Friends {
    pub connected: u64,
    pub offline: u64,
}

/// How many releases are here.
pub struct Bundles {
    pub installed: u64,
    pub mirrored: u64,
}

/// The downloads from other nodes since the daemon started.
#[derive(Clone, Default)]
pub struct Transfers {
    pub running: u64,
    pub done: u64,
    pub failed: u64,
    /// The size of the releases that are done.
    pub bytes: u64,
}

#[derive(Default)]
pub(crate) struct Tally(Mutex<Transfers>);

impl Tally {
    /// Counts the download of a release of `size` bytes. One that is given up has not failed.
    pub(crate) async fn count<T, E>(
        &self,
        size: u64,
        download: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        lock(&self.0).running += 1;
        let _running = Running(self);
        let result = download.await;
        let mut transfers = lock(&self.0);
        if result.is_ok() {
            transfers.done += 1;
            transfers.bytes += size;
        } else {
            transfers.failed += 1;
        }
        result
    }
}

struct Running<'a>(&'a Tally);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        lock(&self.0.0).running -= 1;
    }
}

impl Node {
    /// Reads the figures. Its time does not grow with the number of tasks that have ended.
    pub fn figures(&self, actor: &Actor) -> Result<Figures> {
        actor.may(Rank::Read)?;
        blocking(|| {
            let (view, friends) = (self.ledger.read()?, self.friends()?);
            let friends = |state| friends.iter().filter(|it| it.state == state).count() as u64;
            let held = tasks::held_since(&view)?;
            let oldest = held.iter().copied().min();
            let waited =
                oldest.and_then(|since| Timestamp::now().duration_since(since).try_into().ok());
            Ok(Figures {
                days: tasks::all_days(&view)?,
                holds: held.len(),
                oldest_hold: waited.unwrap_or_default(),
                friends: Friends {
                    connected: friends(Presence::Connected),
                    offline: friends(Presence::Offline),
                },
                bundles: Bundles {
                    installed: library::bundles(&view, |_| true)?.len() as u64,
                    mirrored: library::all_mirrored(&view)?.len() as u64,
                },
                transfers: lock(&self.transfers.0).clone(),
            })
        })
    }
}
