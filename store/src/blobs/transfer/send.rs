//! The sender's side of a transfer.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use protocol::{BlobHash, VerifiedRelease};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{GRANTED, PIECE, REFUSED, parts, wire::Wire};
use crate::blobs::{BlobError, Blobs, Disk, TransferError, load::HashSequence};

/// Blobs that are read while an earlier one is sent. Each may take up to [`PIECE`] of memory.
const READ_AHEAD: usize = 4;

enum Outgoing {
    Whole(Bytes),
    InPieces { hash: BlobHash, size: u64 },
}

impl Blobs {
    /// Serves one request for the content of `release`, and refuses a request for anything else.
    pub async fn send(
        &self,
        release: &VerifiedRelease,
        stream: impl AsyncRead + AsyncWrite + Unpin,
    ) -> Result<(), TransferError> {
        let mut wire = Wire::new(stream);
        if BlobHash(wire.read_array().await?) != release.root {
            wire.write(&[REFUSED]).await?;
            wire.finish().await?;
            return Err(TransferError::Refused);
        }
        let disk = &self.disk().await?;
        let HashSequence { sums, files } =
            HashSequence::parse(&self.root(release).await?, release)?;
        wire.write(&[GRANTED]).await?;

        let mut blobs = stream::iter([release.root, sums].into_iter().chain(files))
            .map(|hash| async move { prepare(disk, hash).await.map_err(BlobError::reading(&hash)) })
            .buffered(READ_AHEAD);
        while let Some(blob) = blobs.try_next().await? {
            match blob {
                Outgoing::Whole(bytes) => wire.write_sized(&bytes).await?,
                Outgoing::InPieces { hash, size } => {
                    wire.write(&size.to_le_bytes()).await?;
                    for part in parts(size) {
                        let piece = disk.piece(hash, part).await;
                        wire.write_sized(&piece.map_err(BlobError::reading(&hash))?).await?;
                    }
                }
            }
        }
        wire.finish().await
    }
}

async fn prepare(disk: &Arc<Disk>, hash: BlobHash) -> io::Result<Outgoing> {
    let reading = disk.read(hash).await?;
    Ok(match reading.size {
        ..=PIECE => Outgoing::Whole(reading.into_bytes().await?),
        size => Outgoing::InPieces { hash, size },
    })
}
