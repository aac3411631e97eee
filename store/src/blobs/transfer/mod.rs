//! Moving the content of one release over a byte stream.
//!
//! The receiver sends the root that it wants. The sender answers with one byte and, if that is the
//! root of a release that it has, with the blobs of each request that follows. A request names blobs by their
//! position in the release, never by hash. It is 1 if it is the last and else 0, a count, and that
//! many runs: a first position, an end, and how many pieces of each blob to leave out.
//!
//! A blob is its size, then its bytes. Between them, one of several pieces has the BLAKE3 chaining
//! value of each piece. So no byte is stored before its hash holds. Numbers are 64 bits, little-endian.

mod intake;
mod partial;
mod receive;
mod request;
mod send;
#[cfg(test)]
mod tests;
mod wire;

const GRANTED: u8 = 1;
const REFUSED: u8 = 0;
const ABSENT: u8 = 2;

/// The position of the first file, after the hash sequence and `SHA256SUMS`.
const FIRST_FILE: usize = 2;
