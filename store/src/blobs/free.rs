//! Giving disk space back.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use protocol::{BlobHash, VerifiedRelease};
use tokio::sync::OwnedRwLockWriteGuard;

use super::{
    BlobError, Blobs, CHECKOUTS, Disk, PARTIAL, blocking, remove, transfer::receipts::Receipts,
};

const RETRY: Duration = Duration::from_millis(5);

/// The store while nothing else uses it, and nothing can start to.
#[derive(Debug)]
pub struct Idle {
    blobs: Blobs,
    _alone: OwnedRwLockWriteGuard<()>,
}

/// What may be freed, unless it is kept.
#[derive(Debug)]
pub enum Garbage {
    Everything,
    Of(Vec<VerifiedRelease>),
}

impl Blobs {
    /// Waits for a moment with no [`Lease`](super::Lease). The wait holds nobody up.
    pub async fn idle(&self) -> Idle {
        loop {
            match self.0.in_use.clone().try_write_owned() {
                Ok(_alone) => return Idle { blobs: self.clone(), _alone },
                Err(_) => tokio::time::sleep(RETRY).await,
            }
        }
    }
}

impl Idle {
    /// Deletes the content, checkouts and unfinished downloads of `garbage`, but for all that
    /// `keep` needs, and says how many bytes those were.
    ///
    /// Blobs of up to 16 KiB are in the database, which reuses their space and does not shrink.
    pub async fn free(
        self,
        garbage: Garbage,
        keep: Vec<VerifiedRelease>,
    ) -> Result<u64, BlobError> {
        // A task of its own, so that a caller who gives up does not unlock the store too soon.
        let freed = tokio::spawn(async move { self.free_now(&garbage, &keep).await }).await;
        freed.map_err(|panic| BlobError::Free(panic.into()))?
    }

    async fn free_now(
        &self,
        garbage: &Garbage,
        keep: &[VerifiedRelease],
    ) -> Result<u64, BlobError> {
        let (blobs, mut kept) = (&self.blobs, HashSet::new());
        for release in keep {
            match blobs.blobs_of(release).await {
                Ok(all) => kept.extend(all),
                Err(BlobError::Missing(_)) => {}
                Err(cause) => {
                    let release = format!("{} {}", release.id, release.version);
                    return Err(BlobError::Unlisted { release, cause: cause.into() });
                }
            }
        }
        let (checkouts, partial) = (blobs.0.dir.join(CHECKOUTS), blobs.0.dir.join(PARTIAL));
        let checkout = |release: &VerifiedRelease| checkouts.join(release.digest.hex());
        let (mut paths, mut only) = (Vec::new(), None::<HashSet<BlobHash>>);
        match garbage {
            Garbage::Everything => {
                paths.push(partial);
                paths.extend(
                    fs::read_dir(&checkouts).into_iter().flatten().flatten().map(|it| it.path()),
                );
            }
            Garbage::Of(releases) => {
                let only = only.insert(releases.iter().map(|it| it.root).collect());
                for release in releases {
                    paths.extend([Receipts::of(blobs, release).path, checkout(release)]);
                    only.extend(blobs.blobs_of(release).await.unwrap_or_default());
                }
            }
        }
        let kept_paths: HashSet<_> = keep.iter().map(checkout).collect();
        paths.retain(|path| !kept_paths.contains(path));
        let is_garbage = |hash: &BlobHash| {
            !kept.contains(hash) && only.as_ref().is_none_or(|only| only.contains(hash))
        };

        let disk = blobs.disk().await?;
        let sweep = async {
            let mut freed = delete_all(paths).await?;
            let found = disk.find(is_garbage).await?;
            freed += found.bytes;
            if found.is_in_database {
                let mut open = blobs.0.disk.lock().await;
                open.take();
                disk.close().await;
                Disk::retain(&blobs.0.dir, found.others).await?;
            }
            // A crash can leave files that the database does not know of.
            delete_all(found.files).await.map(|_| freed)
        };
        sweep.await.map_err(BlobError::Free)
    }
}

/// Deletes those that are there, and gives their size.
async fn delete_all(paths: Vec<PathBuf>) -> io::Result<u64> {
    let delete = |path: &Path| size(path).and_then(|size| remove(path).map(|()| size));
    blocking(move || paths.iter().map(|path| delete(path)).sum()).await?
}

fn size(path: &Path) -> io::Result<u64> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::read_dir(path)?.map(|it| size(&it?.path())).sum(),
        Ok(found) => Ok(found.len()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        Err(error) => Err(error),
    }
}
