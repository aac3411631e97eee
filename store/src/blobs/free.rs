//! Giving disk space back.

use std::{collections::HashSet, fs, io, path::Path, time::Duration};

use protocol::{BlobHash, VerifiedRelease};
use tokio::sync::OwnedRwLockWriteGuard;

use super::{BlobError, Blobs, CHECKOUTS, PARTIAL, Reader, blocking, remove, sweep::sweep};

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
    pub async fn free(
        self,
        garbage: Garbage,
        keep: Vec<VerifiedRelease>,
    ) -> Result<u64, BlobError> {
        // It moves to the thread, so that a caller who gives up does not unlock the store too soon.
        blocking(move || self.free_now(&garbage, &keep)).await.map_err(BlobError::Free)?
    }

    fn free_now(&self, garbage: &Garbage, keep: &[VerifiedRelease]) -> Result<u64, BlobError> {
        let (blobs, mut kept) = (&self.blobs, HashSet::new());
        let disk = blobs.disk()?;
        let stored = Reader::new(disk.clone(), None).map_err(BlobError::Free)?;
        for release in keep {
            match stored.blobs_of(release) {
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
                    paths.extend([blobs.partial_path(release), checkout(release)]);
                    only.extend(stored.blobs_of(release).unwrap_or_default());
                }
            }
        }
        let kept_paths: HashSet<_> = keep.iter().map(checkout).collect();
        paths.retain(|path| !kept_paths.contains(path));
        let is_garbage = |hash: &BlobHash| {
            !kept.contains(hash) && only.as_ref().is_none_or(|only| only.contains(hash))
        };

        drop(stored);
        let delete = |path: &Path| size(path).and_then(|size| remove(path).map(|()| size));
        let freed: io::Result<u64> = paths.iter().map(|path| delete(path)).sum();
        freed.and_then(|freed| Ok(freed + sweep(&disk, is_garbage)?)).map_err(BlobError::Free)
    }
}

fn size(path: &Path) -> io::Result<u64> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::read_dir(path)?.map(|it| size(&it?.path())).sum(),
        Ok(found) => Ok(found.len()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        Err(error) => Err(error),
    }
}
