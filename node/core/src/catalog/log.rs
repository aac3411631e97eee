//! The statements in the order they were admitted, which is the order peers read them in.

use jiff::Timestamp;
use protocol::{Carriage, Cohort, PublicKey, Slot, Statement};
use serde::{Deserialize, Serialize};
use store::records::{Change, Rows, Table, View};

use crate::Result;

pub(super) const LOG: Table<u64, Logged> = Table::new("catalog.log");
/// Where in the log each slot's statement is.
const SLOTS: Table<str, Filed> = Table::new("catalog.slots");
/// The key of every release. Cards have the same keys, on five times the pages.
pub(crate) const RELEASES: Rows = SLOTS.rows("release/");

#[derive(Serialize, Deserialize)]
pub(super) struct Logged {
    pub signer: PublicKey,
    #[serde(default)]
    pub carriage: Carriage,
    /// Who may be sent it.
    pub audiences: Vec<Cohort>,
    /// The run of the peer that it was read from, which need not be told it again.
    #[serde(default)]
    pub source: Option<u64>,
    pub statement: Statement,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Filed {
    position: u64,
    pub sequence: u64,
}

pub(super) fn filed(view: &impl View, slot: &Slot) -> Result<Option<Filed>> {
    Ok(SLOTS.get(view, &name(slot))?)
}

/// Puts a statement at the end of the log, and drops the one that was in its slot.
pub(super) fn file(
    change: &Change,
    (slot, sequence): (&Slot, u64),
    logged: &Logged,
    forerunner: Option<&Filed>,
) -> Result<()> {
    // It follows the clock, so that a home that was copied back reuses none that a friend has read.
    let clock = u64::try_from(Timestamp::now().as_microsecond()).unwrap_or_default();
    let position = clock.max(LOG.last(change)? + 1);
    LOG.put(change, &position, logged)?;
    SLOTS.put(change, &name(slot), &Filed { position, sequence })?;
    Ok(forerunner.map_or(Ok(()), |it| LOG.remove(change, &it.position))?)
}

/// It rises with every statement that is admitted.
pub(crate) fn position(view: &impl View) -> Result<u64> {
    Ok(LOG.last(view)?)
}

/// The statement in `slot`, as it was signed.
pub(crate) fn statement(view: &impl View, slot: &Slot) -> Result<Option<Statement>> {
    let Some(filed) = filed(view, slot)? else { return Ok(None) };
    Ok(LOG.get(view, &filed.position)?.map(|logged| logged.statement))
}

fn name(slot: &Slot) -> String {
    match slot {
        Slot::Release(key) => format!("release/{key}"),
        Slot::Revocation(key) => format!("revocation/{key}"),
        Slot::Address(key) => format!("address/{}", key.hex()),
        Slot::Grant { publisher, audience, member } => {
            format!("grant/{}/{audience}/{}", publisher.hex(), member.hex())
        }
        Slot::Renewal(publisher, audience) => format!("renewal/{}/{audience}", publisher.hex()),
        Slot::Retirement(key) => format!("retirement/{}", key.hex()),
    }
}
