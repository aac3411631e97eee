//! Taking blobs off the wire and into the store, hashing each on the way.

use std::time::{Duration, Instant};

use protocol::{BlobHash, Digest, Hashes};
use sha2::Digest as _;

use super::{
    partial::{Begun, Partial},
    wire::Wire,
};
use crate::blobs::{BlobError, PIECE, Reader, TransferError, tree::Tree, write::Writer};

/// Whole blobs are saved after this many bytes or this long, so a crash loses no more.
const SAVE_BYTES: u64 = 64 << 20;
const SAVE_TIME: Duration = Duration::from_secs(2);

/// Stores what arrives, and saves its progress as it goes.
pub(super) struct Intake<'a> {
    pub(super) wire: &'a mut Wire,
    stored: &'a Reader,
    partial: &'a Partial,
    writer: Writer,
    buffer: Vec<u8>,
    /// The blobs that have arrived since the last save.
    taken: Vec<BlobHash>,
    unsaved: u64,
    saved_at: Instant,
}

impl<'a> Intake<'a> {
    pub(super) fn new(stored: &'a Reader, partial: &'a Partial, wire: &'a mut Wire) -> Self {
        let (writer, saved_at) = (Writer::new(stored.disk.clone()), Instant::now());
        let (buffer, taken, unsaved) = Default::default();
        Self { wire, stored, partial, writer, buffer, taken, unsaved, saved_at }
    }

    /// Takes the rest of the next blob, which has at most `most` bytes, and shows it to `watch`.
    pub(super) fn take(
        &mut self,
        blob: BlobHash,
        mut begun: Begun,
        most: u64,
        mut watch: impl FnMut(&[u8]),
    ) -> Result<Hashes, TransferError> {
        let size = self.wire.read_size(most)?;
        let skip = begun.pieces;
        let watch = |bytes: &[u8]| {
            begun.sha256.update(bytes);
            watch(bytes);
        };
        match size {
            ..=PIECE => self.take_small(blob, size, watch)?,
            _ => self.take_large(blob, size, skip, watch)?,
        }
        self.taken.push(blob);
        self.unsaved += size;
        self.save_if_due()?;
        Ok(Hashes { size, sha256: Digest(begun.sha256.finalize().into()), blob })
    }

    fn take_small(
        &mut self,
        hash: BlobHash,
        size: u64,
        mut watch: impl FnMut(&[u8]),
    ) -> Result<(), TransferError> {
        self.wire.read(size, &mut self.buffer)?;
        if BlobHash::of(&self.buffer) != hash {
            return Err(TransferError::WrongBytes);
        }
        watch(&self.buffer);
        if !self.stored.has(hash) {
            self.writer.add_small(hash, &self.buffer).map_err(BlobError::Write)?;
        }
        Ok(())
    }

    fn take_large(
        &mut self,
        hash: BlobHash,
        size: u64,
        skip: u64,
        mut watch: impl FnMut(&[u8]),
    ) -> Result<(), TransferError> {
        self.wire.read(Tree::values_size(size), &mut self.buffer)?;
        // Only its last piece proves the size of a blob.
        let tree = Tree::checked(hash, size, &self.buffer).filter(|tree| skip < tree.pieces());
        let tree = tree.ok_or(TransferError::WrongBytes)?;
        // A release may have one file under two names.
        let part = (!self.writer.has_added(hash)).then(|| self.partial.open(hash, &tree));
        let mut part = part.transpose().map_err(BlobError::Write)?;
        for at in skip..tree.pieces() {
            self.save_if_due()?;
            let span = tree.span(at);
            self.wire.read(span.end - span.start, &mut self.buffer)?;
            if !tree.holds(at, &self.buffer) {
                return Err(TransferError::WrongBytes);
            }
            if let Some(part) = &mut part {
                part.write(span.start, &self.buffer).map_err(BlobError::Write)?;
            }
            watch(&self.buffer);
        }
        let Some(part) = part else { return Ok(()) };
        let file = self.partial.data_path(hash);
        let added = part.sync().and_then(|()| self.writer.add_large(hash, tree, &file));
        Ok(added.map_err(BlobError::Write)?)
    }

    fn save_if_due(&mut self) -> Result<(), BlobError> {
        let is_due = self.unsaved >= SAVE_BYTES || self.saved_at.elapsed() >= SAVE_TIME;
        if is_due { self.save() } else { Ok(()) }
    }

    /// Makes what has arrived durable, and only then writes its receipts.
    pub(super) fn save(&mut self) -> Result<(), BlobError> {
        (self.unsaved, self.saved_at) = (0, Instant::now());
        let taken = std::mem::take(&mut self.taken);
        if taken.is_empty() {
            return Ok(());
        }
        let saved = self.writer.commit().and_then(|()| self.partial.add_receipts(&taken));
        saved.map_err(BlobError::Write)
    }

    /// Makes the rest durable. The download is then no longer unfinished.
    pub(super) fn finish(self) -> Result<(), BlobError> {
        self.writer.commit().and_then(|()| self.partial.discard()).map_err(BlobError::Write)
    }
}
