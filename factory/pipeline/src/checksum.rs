//! The zip comment that ends a `.bundle`: the SHA-256 of all bytes before it.
//!
//! The signature covers only the content. This covers the zip's own headers, so that damage
//! anywhere is noticed. It proves nothing about who made the file.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    os::unix::fs::FileExt,
};

use protocol::Digest;
use sha2::{Digest as _, Sha256};

/// Stands in for the comment until the bytes before it are final.
pub(crate) const PLACEHOLDER: [u8; 64] = [b'0'; 64];

/// The bytes of a zip's end record, whose last two give the length of the comment after it.
const END_RECORD: usize = 22;

/// Fills in the comment of a finished archive.
pub(crate) fn write(archive: &File) -> io::Result<()> {
    let (at, checksum) = compute(archive)?;
    archive.write_all_at(checksum.as_bytes(), at)
}

/// Whether an archive ends with its checksum, or with no comment, as another tool's zip does.
pub(crate) fn holds(archive: &File) -> io::Result<bool> {
    if let Some([b'P', b'K', 5, 6, .., 0, 0]) = tail::<END_RECORD>(archive)? {
        return Ok(true);
    }
    match tail::<{ PLACEHOLDER.len() }>(archive)? {
        Some(comment) if comment.iter().all(u8::is_ascii_hexdigit) => {
            Ok(compute(archive)?.1.as_bytes() == comment)
        }
        _ => Ok(false),
    }
}

fn tail<const N: usize>(file: &File) -> io::Result<Option<[u8; N]>> {
    let Some(at) = file.metadata()?.len().checked_sub(N as u64) else { return Ok(None) };
    let mut bytes = [0; N];
    file.read_exact_at(&mut bytes, at)?;
    Ok(Some(bytes))
}

/// Where the comment starts, and what it must be.
fn compute(mut archive: &File) -> io::Result<(u64, String)> {
    let length = archive.metadata()?.len().saturating_sub(PLACEHOLDER.len() as u64);
    archive.rewind()?;
    let mut body = BufReader::with_capacity(1 << 16, archive.take(length));
    let mut hasher = Sha256::new();
    while let bytes @ [_, ..] = body.fill_buf()? {
        hasher.update(bytes);
        let taken = bytes.len();
        body.consume(taken);
    }
    Ok((length, Digest(hasher.finalize().into()).hex()))
}
