//! Writing blobs: their bytes, then a sync, and only then the index.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    mem::take,
    os::unix::fs::FileExt,
    path::Path,
    sync::{Arc, Mutex},
};

use protocol::BlobHash;

use super::{
    Disk,
    index::Edit,
    lock,
    packs::Place,
    sync::{Syncing, sync_folder},
    tree::Tree,
};

/// Small blobs are written once they are this much together.
const BUFFER: usize = 96 << 10;
/// A large blob's sync starts after this much.
const SYNC_AFTER: usize = 8 << 20;

/// Adds blobs whose hashes the caller has checked. Its calls block, and threads may share it.
pub(super) struct Writer {
    disk: Arc<Disk>,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    added: HashSet<BlobHash>,
    /// Small blobs that are not written yet, and the size of each.
    buffer: Vec<u8>,
    buffered: Vec<(BlobHash, u32)>,
    /// The pack that was written to last. The sync of any before it has started.
    pack: Option<(u32, File)>,
    syncing: Syncing,
    edit: Edit,
}

/// The file of a large blob, while it is written.
pub(super) struct Part {
    file: File,
    syncing: Syncing,
    unsynced: usize,
}

impl Writer {
    pub(super) fn new(disk: Arc<Disk>) -> Self {
        Self { disk, pending: Mutex::default() }
    }

    pub(super) fn has_added(&self, hash: BlobHash) -> bool {
        lock(&self.pending).added.contains(&hash)
    }

    pub(super) fn add_small(&self, hash: BlobHash, bytes: &[u8]) -> io::Result<()> {
        let mut pending = lock(&self.pending);
        if pending.added.insert(hash) {
            pending.buffer.extend_from_slice(bytes);
            pending.buffered.push((hash, bytes.len() as u32));
        }
        if pending.buffer.len() >= BUFFER { pending.write(&self.disk) } else { Ok(()) }
    }

    /// Moves in a file that is synced, over any copy that is there.
    pub(super) fn add_large(&self, hash: BlobHash, tree: Tree, file: &Path) -> io::Result<()> {
        fs::rename(file, self.disk.data_path(hash))?;
        let mut pending = lock(&self.pending);
        pending.added.insert(hash);
        pending.edit.large.push((hash, tree));
        Ok(())
    }

    /// Makes all that was added so far durable, and visible to later readers.
    pub(super) fn commit(&self) -> io::Result<()> {
        let mut pending = lock(&self.pending);
        pending.write(&self.disk)?;
        let edit = take(&mut pending.edit);
        pending.pack.take().map_or(Ok(()), |(_, pack)| pack.sync_data())?;
        pending.syncing.wait()?;
        if !edit.large.is_empty() {
            sync_folder(&self.disk.data)?;
        }
        self.disk.index.apply(edit)
    }
}

impl Pending {
    /// If it fails, the buffer stays, so that no commit can succeed without it.
    fn write(&mut self, disk: &Disk) -> io::Result<()> {
        if self.buffered.is_empty() {
            return Ok(());
        }
        let Place { pack, mut offset, .. } = disk.packs.reserve(self.buffer.len() as u32)?;
        if let Some((_, full)) = self.pack.take_if(|(open, _)| *open != pack) {
            self.syncing.start(full);
        }
        let (_, file) = match &mut self.pack {
            Some(open) => open,
            none => none.insert((pack, File::options().write(true).open(disk.packs.path(pack))?)),
        };
        file.write_all_at(&self.buffer, offset.into())?;
        self.buffer.clear();
        for (hash, size) in self.buffered.drain(..) {
            self.edit.small.push((hash, Place { pack, offset, size }));
            offset += size;
        }
        Ok(())
    }
}

impl Part {
    pub(super) fn new(file: File) -> Self {
        Self { file, syncing: Syncing::default(), unsynced: 0 }
    }

    pub(super) fn write(&mut self, offset: u64, piece: &[u8]) -> io::Result<()> {
        self.file.write_all_at(piece, offset)?;
        self.unsynced += piece.len();
        if self.unsynced >= SYNC_AFTER && !self.syncing.is_busy() {
            self.syncing.start(self.file.try_clone()?);
            self.unsynced = 0;
        }
        Ok(())
    }

    pub(super) fn sync(mut self) -> io::Result<()> {
        self.file.sync_data().and(self.syncing.wait())
    }
}
