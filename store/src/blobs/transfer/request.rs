//! What a receiver asks for.

use std::ops::Range;

use super::wire::Wire;
use crate::blobs::{PIECE, TransferError};

/// Blobs of a release by position: the hash sequence is 0, `SHA256SUMS` is 1, and the files follow.
#[derive(Debug, Default)]
pub(super) struct Request {
    pub(super) runs: Vec<Run>,
    pub(super) is_last: bool,
}

/// Neighbouring blobs.
#[derive(Debug)]
pub(super) struct Run {
    pub(super) blobs: Range<usize>,
    /// How many pieces to leave out at the start of each.
    pub(super) skip: u64,
}

impl Request {
    pub(super) fn of(blobs: Range<usize>, is_last: bool) -> Self {
        Self { runs: vec![Run { blobs, skip: 0 }], is_last }
    }

    /// Adds a blob that comes after all the others.
    pub(super) fn push(&mut self, at: usize, skip: u64) {
        match self.runs.last_mut() {
            Some(run) if (run.blobs.end, run.skip) == (at, skip) => run.blobs.end += 1,
            _ => self.runs.push(Run { blobs: at..at + 1, skip }),
        }
    }

    /// Each position, with the pieces to leave out.
    pub(super) fn blobs(&self) -> impl Iterator<Item = (usize, u64)> {
        self.runs.iter().flat_map(|run| run.blobs.clone().map(|at| (at, run.skip)))
    }

    pub(super) fn write(&self, wire: &mut Wire) -> Result<(), TransferError> {
        let runs =
            self.runs.iter().flat_map(|it| [it.blobs.start as u64, it.blobs.end as u64, it.skip]);
        let numbers = [self.is_last.into(), self.runs.len() as u64].into_iter().chain(runs);
        let bytes: Vec<_> = numbers.flat_map(u64::to_le_bytes).collect();
        wire.write(&bytes)?;
        if self.is_last { wire.finish() } else { wire.flush() }
    }

    /// Takes only rising positions out of `left`, so nothing else is served, and nothing twice.
    pub(super) fn read(wire: &mut Wire, left: &mut Range<usize>) -> Result<Self, TransferError> {
        let mut number = |allowed: Range<usize>| {
            let number = usize::try_from(u64::from_le_bytes(wire.read_array()?));
            number.ok().filter(|it| allowed.contains(it)).ok_or(TransferError::Refused)
        };
        let mut request = Self { is_last: number(0..2)? == 1, runs: Vec::new() };
        for _ in 0..number(0..left.len() + 1)? {
            let start = number(left.clone())?;
            left.start = number(start + 1..left.end + 1)?;
            let skip = number(0..(u64::MAX / PIECE) as usize)? as u64;
            request.runs.push(Run { blobs: start..left.start, skip });
        }
        Ok(request)
    }
}
