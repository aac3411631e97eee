//! The receiver's side of a transfer.

use std::{io, num::NonZeroU64};

use bytes::Bytes;
use protocol::{BlobHash, VerifiedBundle, VerifiedRelease};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    task::JoinSet,
};

use super::{GRANTED, PIECE, parts, wire::Wire};
use crate::blobs::{
    AT_ONCE, BlobError, Blobs, Source, TransferError,
    load::{HashSequence, largest_sums},
};

/// More than the proof of any piece takes.
const PROOF: u64 = 16 << 10;

impl Blobs {
    /// Fetches the content of `release`, makes it durable, and checks it as [`Self::load`] does.
    /// `progress` is told how many of the release's `size` bytes have arrived.
    ///
    /// The sender must supply every byte. If what the store holds were skipped, a publisher could
    /// learn of another's private files, or gain them, by naming their hashes.
    pub async fn receive(
        &self,
        release: &VerifiedRelease,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        progress: impl Fn(u64),
    ) -> Result<VerifiedBundle, TransferError> {
        self.receive_over(Wire::new(stream), release, progress).await
    }

    pub(super) async fn receive_over(
        &self,
        mut wire: Wire<impl AsyncRead + AsyncWrite + Unpin>,
        release: &VerifiedRelease,
        progress: impl Fn(u64),
    ) -> Result<VerifiedBundle, TransferError> {
        wire.write(&release.root.0).await?;
        wire.finish().await?;
        if wire.read_array().await? != [GRANTED] {
            return Err(TransferError::Refused);
        }
        let mut intake = Intake { blobs: self, wire, storing: JoinSet::new(), taken: Vec::new() };

        intake.take(release.root, HashSequence::size(release), |_| ()).await?;
        intake.store_until(0).await?;
        let sequence = HashSequence::parse(&self.root(release).await?, release)?;
        intake.take(sequence.sums, largest_sums(release), |_| ()).await?;
        let mut done = 0;
        for file in sequence.files {
            let report = |bytes| progress(done + bytes);
            done += intake.take(file, release.size - done, report).await?;
        }
        intake.store_until(0).await?;

        let disk = &self.disk().await?;
        let (durable, bundle) = tokio::join!(disk.make_durable(intake.taken), self.load(release));
        durable.map_err(BlobError::Write)?;
        Ok(bundle?)
    }
}

/// Takes blobs off the wire, and stores the small ones while later ones arrive.
struct Intake<'a, S> {
    blobs: &'a Blobs,
    wire: Wire<S>,
    storing: JoinSet<Result<BlobHash, BlobError>>,
    taken: Vec<(BlobHash, u64)>,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Intake<'_, S> {
    /// Takes the next blob, which may have up to `most` bytes, and returns its size.
    async fn take(
        &mut self,
        hash: BlobHash,
        most: u64,
        progress: impl Fn(u64),
    ) -> Result<u64, TransferError> {
        let size = self.wire.read_size(most).await?;
        match NonZeroU64::new(size) {
            Some(large) if size > PIECE => self.take_pieces(hash, large, progress).await?,
            _ => {
                let bytes = self.wire.read(size).await?;
                self.store_whole(hash, bytes).await?;
                progress(size);
            }
        }
        self.taken.push((hash, size));
        Ok(size)
    }

    async fn store_whole(&mut self, hash: BlobHash, bytes: Bytes) -> Result<(), TransferError> {
        if BlobHash::of(&bytes) != hash {
            return Err(TransferError::WrongBytes);
        }
        self.store_until(AT_ONCE - 1).await?;
        let blobs = self.blobs.clone();
        self.storing.spawn(async move {
            blobs.disk().await?.add(Source::Bytes(bytes)).await.map_err(BlobError::Write)
        });
        Ok(())
    }

    async fn take_pieces(
        &mut self,
        hash: BlobHash,
        size: NonZeroU64,
        progress: impl Fn(u64),
    ) -> Result<(), TransferError> {
        let disk = &self.blobs.disk().await?;
        let _open = disk.expect_pieces(hash, size).await.map_err(BlobError::Write)?;
        for part in parts(size.get()) {
            let length = self.wire.read_size(PIECE + PROOF).await?;
            let piece = self.wire.read(length).await?;
            // A piece starts with the size that its proof is for.
            if !piece.starts_with(&size.get().to_le_bytes()) {
                return Err(TransferError::WrongBytes);
            }
            disk.add_piece(hash, part.clone(), piece).await.map_err(|error| {
                match error.kind() {
                    io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
                        TransferError::WrongBytes
                    }
                    _ => BlobError::Write(error).into(),
                }
            })?;
            progress(part.end);
        }
        Ok(())
    }

    /// Waits until at most `left` blobs are still being stored.
    async fn store_until(&mut self, left: usize) -> Result<(), BlobError> {
        while self.storing.len() > left
            && let Some(stored) = self.storing.join_next().await
        {
            stored.map_err(|panic| BlobError::Write(panic.into()))??;
        }
        Ok(())
    }
}
