//! The sender's side of a transfer.

use protocol::{BlobHash, Release, VerifiedRelease};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{
    ABSENT, GRANTED, REFUSED,
    request::Request,
    wire::{STALL, Wire, converse},
};
use crate::blobs::{BlobError, Blobs, Reader, TransferError, read::Blob};

/// A receiver sends empty requests while it checks what it has, but may not do so for ever.
const REQUESTS: usize = 128;

impl Blobs {
    /// Serves content of `release` to one receiver, and refuses a request for anything else.
    pub async fn send(
        &self,
        release: &VerifiedRelease,
        stream: impl AsyncRead + AsyncWrite + Unpin,
    ) -> Result<(), TransferError> {
        let (stored, release) = (self.reader().await?, release.clone());
        converse(stream, STALL, move |wire| serve(&stored, &release, wire)).await
    }
}

fn serve(stored: &Reader, release: &Release, wire: &mut Wire) -> Result<(), TransferError> {
    if BlobHash(wire.read_array()?) != release.root {
        return wire.write(&[REFUSED]).and(Err(TransferError::Refused));
    }
    let blobs = match stored.blobs_of(release) {
        Err(BlobError::Missing(_)) => return wire.write(&[ABSENT]).and(Err(TransferError::Absent)),
        blobs => blobs?,
    };
    wire.write(&[GRANTED])?;

    let mut left = 0..blobs.len();
    for _ in 0..REQUESTS {
        let request = Request::read(wire, &mut left)?;
        request.blobs().try_for_each(|(at, skip)| send(stored, blobs[at], skip, wire))?;
        wire.flush()?;
        if request.is_last {
            return Ok(());
        }
    }
    Err(TransferError::Stalled)
}

fn send(stored: &Reader, hash: BlobHash, skip: u64, wire: &mut Wire) -> Result<(), TransferError> {
    let unread = BlobError::reading(&hash);
    match stored.open(hash).map_err(&unread)? {
        Blob::Small(bytes) => {
            wire.write(&(bytes.len() as u64).to_le_bytes())?;
            wire.write(&bytes)
        }
        Blob::Large(large) => {
            wire.write(&large.tree.to_bytes())?;
            let mut piece = Vec::new();
            (skip..large.tree.pieces()).try_for_each(|at| {
                large.piece(at, &mut piece).map_err(&unread)?;
                wire.write(&piece)
            })
        }
    }
}
