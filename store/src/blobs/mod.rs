//! The content of bundles, addressed by hash and checked whenever it is read.
//!
//! Bundles share equal files, so finding a release's content here says nothing about who supplied
//! it. Only the node's records say what is installed.
//!
//! A blob of one piece lies in a pack, and a larger one in a file of its own. An index has the
//! place of the first kind and the tree of the second.

mod checkout;
mod disk;
mod error;
mod free;
mod index;
mod load;
mod overlap;
mod packs;
mod put;
mod read;
mod spool;
mod sweep;
mod sync;
#[cfg(test)]
mod tests;
mod transfer;
mod tree;
mod upgrade;
mod write;

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use disk::Disk;
pub use error::{BlobError, TransferError};
pub use free::{Garbage, Idle};
use protocol::BlobHash;
pub use put::Source;
pub use read::Reader;
pub use spool::Spool;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::{OwnedRwLockReadGuard, RwLock},
};

/// The most content that is held in memory before it is checked.
const PIECE: u64 = 1 << 20;
/// Fewer files than this are not worth handing to another thread.
pub const PER_THREAD: usize = 32;

/// The store's folders for checkouts, for unfinished downloads, and for files being copied in.
const CHECKOUTS: &str = "checkouts";
const PARTIAL: &str = "partial";
const TEMP: &str = "temp";

/// While there is one, no content is freed. Hold it from storing content until that is recorded.
#[derive(Debug)]
#[must_use]
pub struct Lease {
    _shared: OwnedRwLockReadGuard<()>,
}

/// The content store of one node. Clones share it.
#[derive(Debug, Clone)]
pub struct Blobs(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    dir: PathBuf,
    /// The index while it is open, and whether it was used since [`Blobs::rest`] last looked.
    disk: Mutex<Option<(Arc<Disk>, bool)>>,
    /// What each [`Spool`] holds.
    spooled: Mutex<HashMap<BlobHash, spool::Spooled>>,
    /// Held by the download that writes to that folder.
    downloading: Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>,
    /// Held while a checkout is written.
    writing_checkout: Mutex<()>,
    /// Shared by the leases. A writer never queues for it, so one lease may be taken under another.
    in_use: Arc<RwLock<()>>,
}

impl Blobs {
    /// Takes `dir` as the store of this process, and makes it if need be.
    ///
    /// Its index opens on first use, so a command that touches no content does not pay for it.
    pub async fn open(dir: &Path) -> Result<Self, BlobError> {
        let prepare = || {
            fs::create_dir_all(dir)?;
            remove(&dir.join(TEMP))?;
            dir.canonicalize()
        };
        let dir = prepare().map_err(|cause| BlobError::Open { dir: dir.into(), cause })?;
        Ok(Self(Arc::new(Shared { dir, ..Shared::default() })))
    }

    /// Keeps all content in place. Each operation of the store does so for as long as it runs.
    pub async fn lease(&self) -> Lease {
        Lease { _shared: self.0.in_use.clone().read_owned().await }
    }

    /// For reading many files. It holds a lease.
    pub async fn reader(&self) -> Result<Reader, BlobError> {
        let lease = self.lease().await;
        // Opening may repair or upgrade the store, which takes long.
        let is_open = self.0.disk.try_lock().is_ok_and(|it| it.is_some());
        let disk = if is_open { self.disk() } else { in_place(|| self.disk()) };
        Reader::new(disk?, Some(lease)).map_err(self.unopened())
    }

    /// Closes the index unless it is in use, so that the next process need not repair it.
    pub async fn close(&self) {
        self.close_if(|_| true);
    }

    /// The same if nothing has used it since the last call, which gives its cache back.
    pub async fn rest(&self) {
        self.close_if(|used| !std::mem::take(used));
    }

    /// Under the lock, since the file can't be opened again until it is closed.
    fn close_if(&self, test: impl Fn(&mut bool) -> bool) {
        let Ok(mut open) = self.0.disk.try_lock() else { return };
        drop(open.take_if(|(disk, used)| test(used) && Arc::strong_count(disk) == 1));
    }

    fn disk(&self) -> Result<Arc<Disk>, BlobError> {
        let mut open = lock(&self.0.disk);
        let disk = match open.take() {
            Some((disk, _)) => disk,
            None => Disk::open(&self.0.dir).map_err(self.unopened())?,
        };
        *open = Some((disk.clone(), true));
        Ok(disk)
    }

    fn unopened(&self) -> impl Fn(io::Error) -> BlobError {
        |cause| BlobError::Open { dir: self.0.dir.clone(), cause }
    }
}

/// Ours guard data that is whole after every step, so a panic does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes a file or a folder, if it is there.
fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

/// Runs file operations off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

/// The same for work that borrows. It holds up its own task, and no other.
fn in_place<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}
