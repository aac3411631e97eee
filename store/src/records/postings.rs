//! Which rows of a numbered table have which terms, so that a filter reads only the rows it gives.

use std::ops::{Bound, Range};

use redb::{ReadableTable, TableDefinition};

use super::{Change, Order, RecordError, View, database, table::Definition};

/// The rows that one bitmap covers. A search skips a whole block that one of its terms lacks.
const BLOCK: u64 = 512;

type Bitmap = [u8; BLOCK as usize / 8];

/// A field with one value. It is hashed, so a value may have any length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term([u8; 16]);

impl Term {
    /// The term of the rows whose `field` is `value`.
    pub fn new(field: &str, value: &str) -> Self {
        let (mut hasher, mut term) = (blake3::Hasher::new(), [0; 16]);
        hasher.update(field.as_bytes()).update(&[0]).update(value.as_bytes());
        hasher.finalize_xof().fill(&mut term);
        Self(term)
    }

    fn key(self, block: u64) -> Vec<u8> {
        [&self.0[..], &block.to_be_bytes()].concat()
    }
}

/// That a row has a term from now on, or no longer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Posting {
    pub term: Term,
    pub row: u64,
    pub has: bool,
}

/// A named index. Each subject declares its own, as a constant.
pub struct Postings(Definition);

impl Postings {
    /// The index of that name.
    pub const fn new(name: &'static str) -> Self {
        Self(TableDefinition::new(name))
    }

    /// Takes in `postings`. Many at once cost far less than each alone.
    pub fn apply(&self, change: &Change, mut postings: Vec<Posting>) -> Result<(), RecordError> {
        postings.sort_unstable();
        let mut table = change.0.open_table(self.0).map_err(database)?;
        for block in postings.chunk_by(|a, b| (a.term, a.row / BLOCK) == (b.term, b.row / BLOCK)) {
            let key = block[0].term.key(block[0].row / BLOCK);
            let stored = table.get(&*key).map_err(database)?;
            let mut bits = stored.map_or(EMPTY, |it| bitmap(it.value()));
            for Posting { row, has, .. } in block {
                let (byte, bit) = place(*row);
                bits[byte] = if *has { bits[byte] | bit } else { bits[byte] & !bit };
            }
            let written =
                if bits == EMPTY { table.remove(&*key) } else { table.insert(&*key, &bits[..]) };
            written.map_err(database)?;
        }
        Ok(())
    }

    /// The first `limit` of `rows`, in `order`, that have all of `terms`.
    pub fn find(
        &self,
        view: &impl View,
        terms: &[Term],
        mut rows: Range<u64>,
        order: Order,
        limit: usize,
    ) -> Result<Vec<u64>, RecordError> {
        let mut found = Vec::new();
        while found.len() < limit
            && !rows.is_empty()
            && let Some((block, bits)) = self.shared_block(view, terms, &rows, order)?
        {
            let part = rows.start.max(block * BLOCK)..rows.end.min((block + 1) * BLOCK);
            let hits = part.clone().filter(|row| bits[place(*row).0] & place(*row).1 != 0);
            let wanted = limit - found.len();
            if order == Order::Rising {
                found.extend(hits.take(wanted));
                rows.start = part.end;
            } else {
                found.extend(hits.rev().take(wanted));
                rows.end = part.start;
            }
        }
        Ok(found)
    }

    /// The first block of `rows` that every term occurs in, and the rows of it that have them all.
    fn shared_block(
        &self,
        view: &impl View,
        terms: &[Term],
        rows: &Range<u64>,
        order: Order,
    ) -> Result<Option<(u64, Bitmap)>, RecordError> {
        let (mut low, mut high) = (rows.start / BLOCK, (rows.end - 1) / BLOCK);
        let (mut shared, mut agreed) = (FULL, 0);
        for term in terms.iter().cycle() {
            let Some((block, bits)) = self.first_block(view, *term, low, high, order)? else {
                return Ok(None);
            };
            let edge = if order == Order::Rising { &mut low } else { &mut high };
            if std::mem::replace(edge, block) != block {
                (shared, agreed) = (FULL, 0);
            }
            shared.iter_mut().zip(bits).for_each(|(all, one)| *all &= one);
            agreed += 1;
            if agreed == terms.len() {
                break;
            }
        }
        Ok(Some((if order == Order::Rising { low } else { high }, shared)))
    }

    fn first_block(
        &self,
        view: &impl View,
        term: Term,
        low: u64,
        high: u64,
        order: Order,
    ) -> Result<Option<(u64, Bitmap)>, RecordError> {
        let (low, high, mut first) = (term.key(low), term.key(high), None);
        let span = (Bound::Included(&low[..]), Bound::Included(&high[..]));
        view.scan(self.0, span, order, &mut |key, bits| {
            first = key.last_chunk().map(|block| (u64::from_be_bytes(*block), bitmap(bits)));
            Ok(false)
        })?;
        Ok(first)
    }
}

const EMPTY: Bitmap = [0; _];
const FULL: Bitmap = [0xff; _];

fn bitmap(stored: &[u8]) -> Bitmap {
    stored.try_into().unwrap_or(EMPTY)
}

fn place(row: u64) -> (usize, u8) {
    ((row % BLOCK / 8) as usize, 1 << (row % 8))
}

#[cfg(test)]
mod tests {
    use super::{super::Records, *};

    const MULTIPLES: Postings = Postings::new("multiples");

    #[test]
    fn it_finds_what_a_scan_of_every_row_finds() {
        let records = Records::in_memory().unwrap();
        let term = |of: &u64| Term::new("multiple of", &of.to_string());
        let postings = |of: u64, step: u64, has| {
            (1..=5_000 / step).map(move |n| Posting { term: term(&of), row: n * step, has })
        };
        let all = [2, 3, 700, 1_100].into_iter().flat_map(|of| postings(of, of, true));
        records.write(|change| MULTIPLES.apply(change, all.collect())).unwrap();
        records.write(|change| MULTIPLES.apply(change, postings(3, 9, false).collect())).unwrap();

        let view = records.read().unwrap();
        let has = |row: u64, of: u64| {
            row.is_multiple_of(of) && of != 7 && (of != 3 || !row.is_multiple_of(9))
        };
        for asked in [&[][..], &[2], &[2, 3], &[3, 700], &[1_100, 2, 3], &[700, 1_100], &[2, 7]] {
            for rows in [1..5_001, 512..1_024, 511..513, 2_101..4_201, 9..9] {
                let terms = Vec::from_iter(asked.iter().map(term));
                let find = |order, limit| MULTIPLES.find(&view, &terms, rows.clone(), order, limit);
                let scan = rows.clone().filter(|row| asked.iter().all(|of| has(*row, *of)));
                assert_eq!(find(Order::Rising, usize::MAX).unwrap(), Vec::from_iter(scan.clone()));
                assert_eq!(
                    find(Order::Falling, 300).unwrap(),
                    Vec::from_iter(scan.rev().take(300))
                );
            }
        }
    }
}
