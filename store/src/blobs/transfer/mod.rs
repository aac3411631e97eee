//! Moving the content of one release over a byte stream.
//!
//! The receiver sends the root that it wants. The sender answers with one byte and, if that is the
//! root of the release, with every blob: the hash sequence, `SHA256SUMS`, then each file.
//!
//! A blob is its size, then its bytes. One that is larger than [`PIECE`] goes as pieces instead,
//! each a length and then BLAKE3's verified encoding of that part. So no byte is stored before its
//! hash holds. Sizes and lengths are 64 bits, little-endian.

mod receive;
mod send;
#[cfg(test)]
mod tests;
mod wire;

use std::ops::Range;

const GRANTED: u8 = 1;
const REFUSED: u8 = 0;

/// The most content that is held in memory before it is checked.
const PIECE: u64 = 1 << 20;

/// The parts that a blob of this size is sent in.
fn parts(size: u64) -> impl Iterator<Item = Range<u64>> {
    (0..size).step_by(PIECE as usize).map(move |start| start..size.min(start + PIECE))
}
