//! Taking blobs off the wire and into the store.

use std::{
    fs, io,
    num::NonZeroU64,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use protocol::BlobHash;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    task::JoinSet,
};

use super::{PIECE, parts, receipts::Receipts, wire::Wire};
use crate::blobs::{AT_ONCE, BlobError, Blobs, Disk, PARTIAL, Source, TransferError};

/// More than the proof of any piece takes.
const PROOF: u64 = 16 << 10;
/// What has arrived is saved after this many bytes or this long, so a crash loses no more.
const SAVE_BYTES: u64 = 8 << 20;
const SAVE_TIME: Duration = Duration::from_secs(2);

/// Stores small blobs while later ones arrive, and saves its progress as it goes.
pub(super) struct Intake<'a, S> {
    pub(super) wire: Wire<S>,
    blobs: &'a Blobs,
    disk: Arc<Disk>,
    receipts: &'a Receipts,
    storing: JoinSet<io::Result<BlobHash>>,
    /// The whole blobs that have arrived since the last save, with their sizes.
    taken: Vec<(BlobHash, u64)>,
    /// The blob that is arriving in pieces, and how far it is.
    begun: Option<(BlobHash, u64)>,
    unsaved: u64,
    saved_at: Instant,
}

impl<'a, S: AsyncRead + AsyncWrite + Unpin> Intake<'a, S> {
    pub(super) fn new(
        blobs: &'a Blobs,
        disk: Arc<Disk>,
        receipts: &'a Receipts,
        wire: Wire<S>,
    ) -> Self {
        let (storing, taken, saved_at) = (JoinSet::new(), Vec::new(), Instant::now());
        Self { wire, blobs, disk, receipts, storing, taken, begun: None, unsaved: 0, saved_at }
    }

    /// Takes the next blob but for its first `skip` pieces, and returns its size, at most `most`.
    pub(super) async fn take(
        &mut self,
        hash: BlobHash,
        skip: u64,
        most: u64,
        progress: impl Fn(u64),
    ) -> Result<u64, TransferError> {
        let size = self.wire.read_size(most).await?;
        match NonZeroU64::new(size).filter(|_| size > PIECE) {
            // Only its last piece proves the size of a blob.
            Some(_) if skip * PIECE >= size => return Err(TransferError::WrongBytes),
            Some(size) if self.disk.is_damaged(hash).await => {
                self.mend(hash, size, progress).await?;
            }
            Some(size) => self.take_pieces(&self.disk.clone(), hash, size, skip, progress).await?,
            None => {
                let bytes = self.wire.read(size).await?;
                self.store_whole(hash, bytes).await?;
                progress(size);
            }
        }
        self.begun = None;
        self.taken.push((hash, size));
        self.save_if_due().await?;
        Ok(size)
    }

    async fn store_whole(&mut self, hash: BlobHash, bytes: Bytes) -> Result<(), TransferError> {
        if BlobHash::of(&bytes) != hash {
            return Err(TransferError::WrongBytes);
        }
        self.store_until(AT_ONCE - 1).await?;
        self.unsaved += bytes.len() as u64;
        let disk = self.disk.clone();
        self.storing.spawn(async move { disk.add(Source::Bytes(bytes)).await });
        Ok(())
    }

    /// The store ignores pieces of a blob that it takes for whole, so they are gathered in another.
    async fn mend(
        &mut self,
        hash: BlobHash,
        size: NonZeroU64,
        progress: impl Fn(u64),
    ) -> Result<(), TransferError> {
        let partial = self.blobs.0.dir.join(PARTIAL);
        let dir = fs::create_dir_all(&partial).and_then(|()| tempfile::tempdir_in(partial));
        let dir = dir.map_err(BlobError::Write)?;
        let scratch = Disk::open(dir.path()).await.map_err(BlobError::Write)?;
        let taken = self.take_pieces(&scratch, hash, size, 0, progress).await;
        scratch.close().await;
        taken?;
        self.disk.add(Source::Path(scratch.data_path(hash))).await.map_err(BlobError::Write)?;
        Ok(())
    }

    async fn take_pieces(
        &mut self,
        disk: &Disk,
        hash: BlobHash,
        size: NonZeroU64,
        skip: u64,
        progress: impl Fn(u64),
    ) -> Result<(), TransferError> {
        let _open = disk.expect_pieces(hash, size).await.map_err(BlobError::Write)?;
        for part in parts(size.get(), skip) {
            self.save_if_due().await?;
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
            (self.begun, self.unsaved) = (Some((hash, part.end)), self.unsaved + length);
            progress(part.end);
        }
        Ok(())
    }

    /// Waits until at most `left` blobs are still being stored.
    pub(super) async fn store_until(&mut self, left: usize) -> Result<(), BlobError> {
        while self.storing.len() > left
            && let Some(stored) = self.storing.join_next().await
        {
            stored.unwrap_or_else(|panic| Err(panic.into())).map_err(BlobError::Write)?;
        }
        Ok(())
    }

    async fn save_if_due(&mut self) -> Result<(), BlobError> {
        let is_due = self.unsaved >= SAVE_BYTES || self.saved_at.elapsed() >= SAVE_TIME;
        if is_due { self.save().await } else { Ok(()) }
    }

    /// Makes what has arrived durable, and only then writes its receipts.
    pub(super) async fn save(&mut self) -> Result<(), BlobError> {
        self.store_until(0).await?;
        let mut taken = std::mem::take(&mut self.taken);
        if let Some((hash, _)) = self.begun {
            self.disk.sync_pieces(hash).await.map_err(BlobError::Write)?;
        }
        self.disk.make_durable(taken.clone()).await.map_err(BlobError::Write)?;
        taken.extend(self.begun);
        (self.unsaved, self.saved_at) = (0, Instant::now());
        self.receipts.append(&taken).await.map_err(BlobError::Write)
    }

    /// The blobs that are not yet durable.
    pub(super) fn finish(self) -> Vec<(BlobHash, u64)> {
        self.taken
    }
}
