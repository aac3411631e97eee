//! How far one node has read another's log.

use serde::{Deserialize, Serialize};

/// A place in a friend's log of statements. The friend makes it; we store it and hand it back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// Names the log. A node that lost its records has a new one.
    pub log: u64,
    /// A hash of what the reader was allowed to see. When that changes, skipped entries may be due.
    pub rights: u64,
    /// The last position read.
    pub position: u64,
}

impl Cursor {
    /// Where a reader goes on: at `last` if that still means the same, else at the start.
    pub fn resume(last: Option<Self>, log: u64, rights: u64) -> Self {
        last.filter(|last| (last.log, last.rights) == (log, rights)).unwrap_or(Self {
            log,
            rights,
            position: 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_restarts_when_the_log_or_the_rights_change() {
        let last = Some(Cursor { log: 1, rights: 2, position: 40 });
        assert_eq!(Cursor::resume(last, 1, 2).position, 40);
        assert_eq!(Cursor::resume(last, 9, 2).position, 0);
        assert_eq!(Cursor::resume(last, 1, 9).position, 0);
    }
}
