//! Reading the log in pages: ours for a friend, and a friend's for us.

use mesh::{PAGE_BYTES, Page};
use protocol::{Cursor, PublicKey, Standing};
use store::records::{Change, Order, Records, Table, View};

use super::{LOG, Logged};
use crate::{Result, random};

const LOG_NAME: Table<str, u64> = Table::new("catalog.name");
/// How far we have read each friend's log, by the friend's key.
const CURSORS: Table<str, Cursor> = Table::new("catalog.cursors");

/// Only friends sync, and every friend may see the same.
const FRIEND_RIGHTS: u64 = 1;

/// Gives a new log its name, by which friends notice that it is not the one they were reading.
pub(crate) fn name_log(records: &Records) -> Result<()> {
    if LOG_NAME.get(&records.read()?, "log")?.is_none() {
        records.write(|change| LOG_NAME.put(change, "log", &u64::from_le_bytes(random())))?;
    }
    Ok(())
}

/// What a friend may see after `last`.
pub(crate) fn page(view: &impl View, me: PublicKey, last: Option<Cursor>) -> Result<Page> {
    let end = LOG.last(view)?;
    let log = LOG_NAME.get(view, "log")?.unwrap_or_default();
    let mut cursor = Cursor::resume(last.filter(|last| last.position <= end), log, FRIEND_RIGHTS);
    let (mut statements, mut bytes) = (Vec::new(), 0);
    LOG.walk(
        view,
        cursor.position,
        Order::Rising,
        |position, Logged { signer, audience, statement }| {
            // Our friend may be a stranger to any other publisher.
            if audience.admits(if signer == me { Standing::Friend } else { Standing::Stranger }) {
                bytes += statement.as_bytes().len();
                if bytes > PAGE_BYTES {
                    return false;
                }
                statements.push(statement);
            }
            cursor.position = position;
            true
        },
    )?;
    Ok(Page { statements, cursor, more: cursor.position < end })
}

pub(crate) fn cursor(view: &impl View, friend: PublicKey) -> Result<Option<Cursor>> {
    Ok(CURSORS.get(view, &friend.hex())?)
}

/// Call it in the change that admits the page.
pub(crate) fn advance(change: &Change, friend: PublicKey, cursor: Cursor) -> Result<()> {
    Ok(CURSORS.put(change, &friend.hex(), &cursor)?)
}
