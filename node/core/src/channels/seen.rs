//! The messages that were taken in, so that one which is delivered again does nothing.

use protocol::Digest;
use store::records::{Change, Table, View};

use crate::Result;

/// By a hash of the channel and the message's id: its place in [`ORDER`], and its task.
const SEEN: Table<str, (u64, Option<String>)> = Table::new("channels.seen");
const ORDER: Table<u64, String> = Table::new("channels.seen.order");
/// No stranger's message is among them, so none can push another's out.
const KEPT: u64 = 100_000;

/// What a message is known by.
pub(super) struct Mark(String);

impl Mark {
    pub(super) fn of(channel: &str, id: &str) -> Self {
        Self(Digest::of(format!("{channel}/{id}").as_bytes()).hex()[..32].into())
    }

    /// If the message is known, the task that it became, if any.
    pub(super) fn find(&self, view: &impl View) -> Result<Option<Option<String>>> {
        Ok(SEEN.get(view, &self.0)?.map(|(_, task)| task))
    }

    pub(super) fn keep(&self, change: &Change, task: Option<&str>) -> Result<()> {
        self.keep_among(KEPT, change, task)
    }

    fn keep_among(&self, most: u64, change: &Change, task: Option<&str>) -> Result<()> {
        let number = ORDER.append(change, &self.0)?;
        SEEN.put(change, &self.0, &(number, task.map(Into::into)))?;
        let oldest = number.saturating_sub(most);
        if let Some(key) = ORDER.get(change, &oldest)? {
            ORDER.remove(change, &oldest)?;
            // MQTT uses its ids again.
            if SEEN.get(change, &key)?.is_some_and(|(latest, _)| latest == oldest) {
                SEEN.remove(change, &key)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use store::records::Records;

    use super::*;

    #[test]
    fn only_the_latest_are_kept_and_an_id_that_is_used_again_counts_as_new() {
        let records = Records::in_memory().unwrap();
        for id in ["a", "b", "c", "a", "d", "e"] {
            records.write(|change| Mark::of("chat", id).keep_among(3, change, Some(id))).unwrap();
        }
        let view = records.read().unwrap();
        let kept = ["a", "b", "c", "d", "e"].map(|id| Mark::of("chat", id).find(&view).unwrap());
        assert_eq!(Vec::from_iter(kept.into_iter().flatten().flatten()), ["a", "d", "e"]);
        assert_eq!((SEEN.all(&view).unwrap().len(), ORDER.all(&view).unwrap().len()), (3, 3));
    }
}
