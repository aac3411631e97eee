//! The content of bundles, addressed by hash and checked whenever it is read.
//!
//! Bundles share equal files, so finding a release's content here says nothing about who supplied
//! it. Only the node's records say what is installed.

mod checkout;
mod disk;
mod error;
mod free;
mod load;
mod put;
#[cfg(test)]
mod tests;
mod transfer;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use disk::Disk;
pub use error::{BlobError, TransferError};
pub use free::{Garbage, Idle};
pub use put::Source;
use tokio::sync::{Mutex, OwnedRwLockReadGuard, RwLock};

/// Files of one bundle that are read or written side by side.
const AT_ONCE: usize = 16;

/// The store's folders for checkouts and for unfinished downloads.
const CHECKOUTS: &str = "checkouts";
const PARTIAL: &str = "partial";

/// While there is one, no content is freed. Hold it from storing content until that is recorded.
#[derive(Debug)]
#[must_use]
pub struct Lease {
    _shared: OwnedRwLockReadGuard<()>,
}

/// The content store of one node. Clones share it.
#[derive(Debug, Clone)]
pub struct Blobs(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    dir: PathBuf,
    /// The database while it is open, and whether it was used since [`Blobs::rest`] last looked.
    disk: Mutex<Option<(Arc<Disk>, bool)>>,
    /// Held while a checkout is written.
    writing_checkout: Mutex<()>,
    /// Shared by the leases. A writer never queues for it, so one lease may be taken under another.
    in_use: Arc<RwLock<()>>,
}

impl Blobs {
    /// Takes `dir` as the store, and makes it if need be.
    ///
    /// Its database opens on first use, so a command that touches no content does not pay for it.
    pub async fn open(dir: &Path) -> Result<Self, BlobError> {
        let prepare = || fs::create_dir_all(dir).and_then(|()| dir.canonicalize());
        let dir = prepare().map_err(|cause| BlobError::Open { dir: dir.into(), cause })?;
        let (disk, writing_checkout, in_use) = Default::default();
        Ok(Self(Arc::new(Shared { dir, disk, writing_checkout, in_use })))
    }

    /// Keeps all content in place. Each operation of the store does so for as long as it runs.
    pub async fn lease(&self) -> Lease {
        Lease { _shared: self.0.in_use.clone().read_owned().await }
    }

    /// Closes the database, so that another process can open it and need not repair it.
    pub async fn close(&self) {
        if let Some((disk, _)) = &*self.0.disk.lock().await {
            disk.close().await;
        }
    }

    /// Closes the database if nothing has used it since the last call. Its cache grows with all
    /// that is read and can't be bounded, so this is how an idle node gets that memory back.
    pub async fn rest(&self) {
        let mut open = self.0.disk.lock().await;
        let is_idle = |(disk, used): &mut (Arc<Disk>, bool)| {
            !std::mem::take(used) && Arc::strong_count(disk) == 1
        };
        if let Some((disk, _)) = open.take_if(is_idle) {
            disk.close().await;
        }
    }

    async fn disk(&self) -> Result<Arc<Disk>, BlobError> {
        let (dir, mut open) = (&self.0.dir, self.0.disk.lock().await);
        let disk = match open.take() {
            Some((disk, _)) => disk,
            None => Arc::new(
                Disk::open(dir)
                    .await
                    .map_err(|cause| BlobError::Open { dir: dir.clone(), cause })?,
            ),
        };
        *open = Some((disk.clone(), true));
        Ok(disk)
    }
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
