//! The record of why search goes by words alone.

use api::resolve::{Embedding, GetEmbedder};
use jiff::{SignedDuration, Timestamp};
use models::Choice;
use serde::{Deserialize, Serialize};
use store::records::Table;

use super::space::Setting;
use crate::{Actor, Node, Result};

/// The last failure of each setting, by its name. It is on record so that the next command knows.
const FAULTS: Table<str, Fault> = Table::new("meaning.faults");

#[derive(Serialize, Deserialize)]
struct Fault {
    message: String,
    /// Searches don't try again before this.
    until: Timestamp,
}

impl Node {
    /// Says what makes the vectors, and whether it or their store has failed.
    pub async fn embedder(&self, actor: &Actor, _: GetEmbedder) -> Result<Embedding> {
        let Some(setting) = self.meanings.setting()? else {
            return Ok(Embedding { embedder: Choice::None.name(), fault: None });
        };
        if !self.has_fault(&setting)? {
            self.note_failure(&setting, self.meanings.reach(&setting).await).ok();
        }
        let fault = self.fault(&setting)?.map(|it| {
            let cause = if actor.is_guest() { "an admin can see why" } else { it.message.as_str() };
            format!("search goes by words alone for now: {cause}")
        });
        Ok(Embedding { embedder: setting.choice.name(), fault })
    }

    pub(super) fn has_fault(&self, setting: &Setting) -> Result<bool> {
        Ok(self.fault(setting)?.is_some())
    }

    /// Whether it has failed too recently to be tried again.
    pub(super) fn is_pausing(&self, setting: &Setting) -> Result<bool> {
        Ok(self.fault(setting)?.is_some_and(|it| it.until > Timestamp::now()))
    }

    /// Keeps the record in step with how a use of the embedder and the store ended.
    pub(super) fn note_outcome<T>(&self, setting: &Setting, outcome: Result<T>) -> Result<T> {
        if outcome.is_ok() && self.has_fault(setting)? {
            self.ledger.change(|change| Ok(FAULTS.remove(change, &setting.name())?))?;
        }
        self.note_failure(setting, outcome)
    }

    /// For a use of the store alone, whose success says nothing of the embedder.
    pub(super) fn note_failure<T>(&self, setting: &Setting, outcome: Result<T>) -> Result<T> {
        if let Err(error) = &outcome {
            self.meanings.disconnect();
            // A machine that is offline should not stall at every command.
            let pause = if self.lacks_model(&setting.choice) { 300 } else { 10 };
            let fault = Fault {
                message: error.to_string(),
                until: Timestamp::now() + SignedDuration::from_secs(pause),
            };
            self.ledger.change(|change| Ok(FAULTS.put(change, &setting.name(), &fault)?))?;
        }
        outcome
    }

    fn fault(&self, setting: &Setting) -> Result<Option<Fault>> {
        Ok(FAULTS.get(&self.ledger.read()?, &setting.name())?)
    }
}
