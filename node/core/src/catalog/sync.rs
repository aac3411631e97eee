//! Reading the log in pages: ours for a friend, and a friend's for us.

use std::collections::BTreeSet;

use mesh::{PAGE_BYTES, Page};
use protocol::{Circle, Cursor, Digest, PublicKey, SecretKey, Standing};
use store::records::{Change, Order, Records, Table, View};

use super::{LOG, Logged};
use crate::{Result, random};

const LOG_NAME: Table<str, u64> = Table::new("catalog.name");
/// How far we have read each friend's log, by the friend's key.
const CURSORS: Table<str, Cursor> = Table::new("catalog.cursors");

/// Gives a new log its name, by which friends notice that it is not the one they were reading.
pub(crate) fn name_log(records: &Records) -> Result<()> {
    if LOG_NAME.get(&records.read()?, "log")?.is_none() {
        records.write(|change| LOG_NAME.put(change, "log", &u64::from_le_bytes(random())))?;
    }
    Ok(())
}

/// What a friend may see after `last`. When their circles change, they read from the start again.
pub(crate) fn page(
    view: &impl View,
    key: &SecretKey,
    circles: BTreeSet<Circle>,
    last: Option<Cursor>,
) -> Result<Page> {
    let names: String = circles.iter().map(|circle| format!("{circle} ")).collect();
    // Keyed, or a friend could try names against it and learn which circles they are in.
    let rights = Digest::of(&key.sign(format!("bundlefabric.rights.v1 {names}").as_bytes())).0;
    let (rights, friend) =
        (u64::from_le_bytes(std::array::from_fn(|at| rights[at])), Standing::Friend(circles));
    let (me, end) = (key.public(), LOG.last(view)?);
    let log = LOG_NAME.get(view, "log")?.unwrap_or_default();
    let mut cursor = Cursor::resume(last.filter(|last| last.position <= end), log, rights);
    let (mut statements, mut bytes) = (Vec::new(), 0);
    LOG.walk(
        view,
        cursor.position,
        Order::Rising,
        |position, Logged { signer, audiences, statement }| {
            // Our friend may be a stranger to any other publisher.
            let standing = if signer == me { &friend } else { &Standing::Stranger };
            if audiences.iter().any(|audience| audience.admits(standing)) {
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
