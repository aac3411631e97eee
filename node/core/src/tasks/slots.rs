//! The embedded queue: how many tasks run at once in this process, and which is next.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use api::tasks::Priority;
use async_trait::async_trait;
use tokio::sync::oneshot;

use super::{
    record::Record,
    seat::{Queue, Seat},
};
use crate::{Node, Result, lock};

#[derive(Clone, Default)]
pub(super) struct Slots(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    taken: usize,
    waiting: Waiting<oneshot::Sender<Slot>>,
}

/// Tasks by their priority and number: the most urgent first, and of those the oldest.
pub(super) struct Waiting<T>(pub BTreeMap<(Reverse<Priority>, u64), T>);

impl<T> Default for Waiting<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Waiting<T> {
    pub(super) fn reorder(&mut self, task: u64, from: Priority, to: Priority) {
        if let Some(waiter) = self.0.remove(&(Reverse(from), task)) {
            self.0.insert((Reverse(to), task), waiter);
        }
    }
}

/// The right to run. Dropping it passes it on.
pub(super) struct Slot(Option<Slots>);

impl Slots {
    /// Waits until fewer than `most` tasks run, and none that is before `task` waits.
    pub(super) async fn take(&self, task: u64, priority: Priority, most: usize) -> Option<Slot> {
        let (give, given) = oneshot::channel();
        {
            let mut state = lock(&self.0);
            if state.taken < most {
                state.taken += 1;
                return Some(Slot(Some(self.clone())));
            }
            state.waiting.0.insert((Reverse(priority), task), give);
        }
        given.await.ok()
    }
}

#[async_trait]
impl Queue for Slots {
    async fn seat(&self, node: &Node, record: &Record) -> Result<Seat> {
        let most = node.home.config()?.tasks.at_once.get();
        Ok(Seat::Here { _slot: self.take(record.number, record.task.priority, most).await })
    }

    fn reorder(&self, task: u64, from: Priority, to: Priority) {
        lock(&self.0).waiting.reorder(task, from, to);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Some(slots) = self.0.take() else { return };
        loop {
            let mut state = lock(&slots.0);
            let Some((_, give)) = state.waiting.0.pop_first() else { return state.taken -= 1 };
            drop(state);
            match give.send(Self(Some(slots.clone()))) {
                Ok(()) => return,
                // That task was cancelled.
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn the_most_urgent_task_is_next_and_then_the_oldest() {
        use Priority::*;
        let slots = Slots::default();
        let mut running = slots.take(0, Low, 1).now_or_never();
        let asked = [(1, Low), (2, Medium), (3, High), (4, Medium), (5, High), (6, Low)];
        let mut waiting =
            Vec::from_iter(asked.map(|(task, it)| (task, slots.take(task, it, 1).boxed())));
        assert!(waiting.iter_mut().all(|(_, slot)| slot.now_or_never().is_none()));
        waiting.retain(|(task, _)| *task != 3);
        slots.reorder(6, Low, High);

        let mut order = Vec::new();
        while let Some(slot) = running.take() {
            drop(slot);
            waiting.retain_mut(|(task, slot)| match slot.now_or_never() {
                None => true,
                given => {
                    (running, order) = (given, [&order[..], &[*task]].concat());
                    false
                }
            });
        }
        assert_eq!((order, lock(&slots.0).taken), (vec![5, 6, 2, 4, 1], 0));
    }
}
