//! What one unfinished download has received.
//!
//! Its folder has a receipt for each blob that is in the store, and the tree and first pieces of the
//! large one that was arriving. All that is checked when it is used, and losing any of it costs only
//! time, so none of it has to be synced.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use protocol::{BlobHash, Digest, VerifiedRelease};
use sha2::{Digest as _, Sha256};
use tempfile::TempDir;
use tokio::{sync::OwnedMutexGuard, time::timeout};

use crate::blobs::{
    Blobs, PARTIAL, disk::named_by, lock, read::Large, remove, tree::Tree, write::Part,
};

const RECEIPTS: &str = "receipts";
/// Long enough for a download that was given up to save what it has.
const TURN: Duration = Duration::from_secs(5);

pub(super) struct Partial {
    dir: PathBuf,
    _owner: Result<OwnedMutexGuard<()>, TempDir>,
}

/// The first pieces of a large blob.
#[derive(Default)]
pub(super) struct Begun {
    pub(super) pieces: u64,
    pub(super) sha256: Sha256,
}

impl Blobs {
    /// Named by publisher and id too, so that no download is credited with another's bytes.
    pub(in crate::blobs) fn partial_path(&self, release: &VerifiedRelease) -> PathBuf {
        self.0.dir.join(PARTIAL).join(Digest::of(release.key().to_string().as_bytes()).hex())
    }

    /// The folder of a release has one writer. A second download of it starts from nothing.
    pub(super) async fn partial(&self, release: &VerifiedRelease) -> io::Result<Partial> {
        let dir = self.partial_path(release);
        let turn = {
            let mut turns = lock(&self.0.downloading);
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(&dir).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(dir.clone(), Arc::downgrade(&turn));
            turn
        };
        if let Ok(turn) = timeout(TURN, turn.lock_owned()).await {
            return Ok(Partial { dir, _owner: Ok(turn) });
        }
        let all = self.0.dir.join(PARTIAL);
        let own = fs::create_dir_all(&all).and_then(|()| TempDir::new_in(all))?;
        Ok(Partial { dir: own.path().into(), _owner: Err(own) })
    }
}

impl Partial {
    /// The blobs that earlier tries have stored.
    pub(super) fn received(&self) -> HashSet<BlobHash> {
        let receipts = fs::read(self.dir.join(RECEIPTS)).unwrap_or_default();
        receipts.as_chunks().0.iter().copied().map(BlobHash).collect()
    }

    pub(super) fn begun_blobs(&self) -> HashSet<BlobHash> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries.filter_map(|entry| named_by(&entry.path())).collect()
    }

    pub(super) fn add_receipts(&self, blobs: &[BlobHash]) -> io::Result<()> {
        fs::create_dir_all(&self.dir)?;
        let mut file = File::options().create(true).append(true).open(self.dir.join(RECEIPTS))?;
        // A crash may have left part of a receipt.
        let size = file.metadata()?.len();
        file.set_len(size - size % size_of::<BlobHash>() as u64)?;
        file.write_all(&Vec::from_iter(blobs.iter().flat_map(|hash| hash.0)))
    }

    /// The pieces that still verify. The last is never among them, since it proves the size.
    pub(super) fn begun(&self, hash: BlobHash) -> Option<Begun> {
        let tree = Tree::parse(hash, &fs::read(self.path(hash, "tree")).ok()?)?;
        let large = Large { file: File::open(self.data_path(hash)).ok()?, tree };
        let (mut begun, mut piece) = (Begun::default(), Vec::new());
        while begun.pieces + 1 < large.tree.pieces()
            && large.piece(begun.pieces, &mut piece).is_ok()
        {
            begun.sha256.update(&piece);
            begun.pieces += 1;
        }
        Some(begun)
    }

    /// Starts a large blob, or goes on with it.
    pub(super) fn open(&self, hash: BlobHash, tree: &Tree) -> io::Result<Part> {
        fs::create_dir_all(&self.dir)?;
        fs::write(self.path(hash, "tree"), tree.to_bytes())?;
        let file =
            File::options().write(true).create(true).truncate(false).open(self.data_path(hash));
        file.map(Part::new)
    }

    pub(super) fn data_path(&self, hash: BlobHash) -> PathBuf {
        self.path(hash, "data")
    }

    pub(super) fn discard(&self) -> io::Result<()> {
        remove(&self.dir)
    }

    fn path(&self, hash: BlobHash, extension: &str) -> PathBuf {
        self.dir.join(hash.hex()).with_extension(extension)
    }
}
