//! Copying a large file in while it is hashed, so that it is read only once.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read},
    path::Path,
    sync::{Mutex, OnceLock},
};

use protocol::{BlobHash, Digest, Hashes, Limits};
use sha2::{Digest as _, Sha256};
use tempfile::{NamedTempFile, TempPath};

use super::{Blobs, PIECE, TEMP, lock, overlap::overlap, tree::Tree, write::Part};

/// Holds copies of files until [`Blobs::put`] takes them. The rest go when it does.
pub struct Spool {
    blobs: Blobs,
    held: Mutex<Vec<BlobHash>>,
    stored_sizes: OnceLock<HashSet<u64>>,
}

/// A synced copy of a large blob, not yet in the store.
#[derive(Debug)]
pub(super) struct Spooled {
    pub(super) hash: BlobHash,
    pub(super) tree: Tree,
    pub(super) path: TempPath,
}

impl Blobs {
    /// For the files of bundles that are about to be stored.
    pub fn spool(&self) -> Spool {
        Spool { blobs: self.clone(), held: Mutex::default(), stored_sizes: OnceLock::new() }
    }

    /// Copies a large blob, and shows each piece to `also`. `None` if it turns out to be small.
    pub(super) fn copy_large(
        &self,
        source: impl Read + Send,
        mut also: impl FnMut(&[u8]),
    ) -> io::Result<Option<Spooled>> {
        let temp = self.0.dir.join(TEMP);
        fs::create_dir_all(&temp)?;
        let (file, path) = NamedTempFile::new_in(temp)?.into_parts();
        let (mut part, mut tree) = (Part::new(file), Tree::default());
        let mut source = source.take(Limits::BUNDLE_SIZE.max() + 1);
        let next = |piece: &mut Vec<u8>| {
            piece.clear();
            piece.reserve(PIECE as usize);
            // A short piece was the last, even if the file has grown since.
            if tree.size() % PIECE > 0 || source.by_ref().take(PIECE).read_to_end(piece)? == 0 {
                return Ok(false);
            }
            part.write(tree.size(), piece)?;
            tree.grow(piece);
            io::Result::Ok(true)
        };
        overlap(next, |piece| {
            also(piece);
            Ok(())
        })?;
        part.sync()?;
        Ok(tree.root().map(|hash| Spooled { hash, tree, path }))
    }
}

impl Spool {
    /// Hashes a file of `size` and keeps a copy. It blocks. `None` if the file is better just hashed:
    /// it is small, it may be stored already, or the copy failed, which storing it will explain.
    pub fn hash(&self, file: &Path, size: u64) -> Option<Hashes> {
        if size <= PIECE || self.stored_sizes.get_or_init(|| self.stored_sizes()).contains(&size) {
            return None;
        }
        let mut sha256 = Sha256::new();
        let copy = self.blobs.copy_large(File::open(file).ok()?, |it| sha256.update(it)).ok()??;
        let (blob, size) = (copy.hash, copy.tree.size());
        lock(&self.held).push(blob);
        lock(&self.blobs.0.spooled).insert(blob, copy);
        Some(Hashes { size, sha256: Digest(sha256.finalize().into()), blob })
    }

    fn stored_sizes(&self) -> HashSet<u64> {
        let large = self.blobs.disk().ok().and_then(|it| it.index.lookup().ok()?.all_large().ok());
        large.into_iter().flatten().filter_map(|(_, size)| size).collect()
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        for hash in lock(&self.held).iter() {
            lock(&self.blobs.0.spooled).remove(hash);
        }
    }
}
