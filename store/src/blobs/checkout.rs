//! A bundle's content as a folder, for commands to run from.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use protocol::{Content, Entry, FileHasher, Listing, VerifiedRelease};
use tokio::runtime::Handle;

use super::{BlobError, Blobs, CHECKOUTS, blocking, remove};

impl Blobs {
    /// A folder with exactly the content of a release. It is checked on every call, and written
    /// anew if anything in it differs.
    ///
    /// The files are read-only. The folders are not, so that the owner can delete a home.
    pub async fn checkout(&self, release: &VerifiedRelease) -> Result<PathBuf, BlobError> {
        let lease = self.lease().await;
        let dir = self.0.dir.join(CHECKOUTS).join(release.digest.hex());
        let listing = Arc::new(self.contents(release).await?.listing);
        if !is_intact(&dir, &listing).await {
            let bundle = self.load(release).await?;
            let (blobs, target) = (self.clone(), dir.clone());
            // The locks are held by the thread that writes, which outlives a caller that gives up.
            let rewrite = move || {
                let _locks = (lease, blobs.0.writing_checkout.blocking_lock());
                match matches(&target, &listing) {
                    Ok(true) => Ok(()),
                    _ => blobs.replace(&target, bundle.content()),
                }
            };
            blocking(rewrite).await.map_err(failure(&dir))??;
        }
        Ok(dir)
    }

    /// Writes beside `dir`, then renames, so that `dir` is never half written.
    fn replace(&self, dir: &Path, content: &Content) -> Result<(), BlobError> {
        let (draft, failed) = (dir.with_extension("new"), failure(dir));
        remove(&draft).map_err(&failed)?;
        for file in content.files() {
            let path = draft.join(file.path.as_str());
            let mut out = create(&path, file.executable).map_err(&failed)?;
            Handle::current().block_on(self.write_to(file, &mut out))?;
        }
        remove(dir).and_then(|()| fs::rename(&draft, dir)).map_err(failed)
    }
}

fn failure(dir: &Path) -> impl Fn(io::Error) -> BlobError {
    move |cause| BlobError::Checkout { dir: dir.into(), cause }
}

fn mode(executable: bool) -> u32 {
    if executable { 0o555 } else { 0o444 }
}

fn create(path: &Path, executable: bool) -> io::Result<fs::File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = fs::File::create_new(path)?;
    file.set_permissions(fs::Permissions::from_mode(mode(executable)))?;
    Ok(file)
}

async fn is_intact(dir: &Path, listing: &Arc<Listing>) -> bool {
    let (dir, listing) = (dir.to_owned(), listing.clone());
    matches!(blocking(move || matches(&dir, &listing)).await, Ok(Ok(true)))
}

/// Whether `dir` holds the listed files and nothing else.
fn matches(dir: &Path, listing: &Listing) -> io::Result<bool> {
    if count_files(dir)? != Some(listing.entries().len()) {
        return Ok(false);
    }
    for Entry { path, executable, sha256 } in listing.entries() {
        let (mut file, mut hasher) =
            (fs::File::open(dir.join(path.as_str()))?, FileHasher::default());
        io::copy(&mut file, &mut hasher)?;
        let permissions = file.metadata()?.permissions().mode() & 0o7777;
        if hasher.finish().sha256 != *sha256 || permissions != mode(*executable) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `None` if there is something that no bundle has: a link, a device or an empty folder.
fn count_files(dir: &Path) -> io::Result<Option<usize>> {
    let (mut files, mut unseen) = (0, vec![(fs::symlink_metadata(dir)?.file_type(), dir.into())]);
    while let Some((kind, path)) = unseen.pop() {
        if kind.is_file() {
            files += 1;
            continue;
        }
        let before = unseen.len();
        if kind.is_dir() {
            for entry in fs::read_dir::<PathBuf>(path)? {
                let entry = entry?;
                unseen.push((entry.file_type()?, entry.path()));
            }
        }
        if unseen.len() == before {
            return Ok(None);
        }
    }
    Ok(Some(files))
}
