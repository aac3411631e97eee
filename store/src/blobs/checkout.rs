//! A bundle's content as a folder, for commands to run from.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use protocol::{Content, Entry, Hashes, Listing, VerifiedRelease};
use rayon::prelude::*;

use super::{BlobError, Blobs, CHECKOUTS, PER_THREAD, Reader, blocking, lock, remove};

impl Blobs {
    /// A folder with exactly the content of a release. It is checked on every call, and written
    /// anew if anything in it differs.
    ///
    /// The files are read-only. The folders are not, so that the owner can delete a home.
    pub async fn checkout(&self, release: &VerifiedRelease) -> Result<PathBuf, BlobError> {
        let (blobs, stored, release) = (self.clone(), self.reader().await?, release.clone());
        let dir = self.0.dir.join(CHECKOUTS).join(release.digest.hex());
        let target = dir.clone();
        // The locks are held by the thread that writes, which outlives a caller that gives up.
        let refresh = move || {
            let listing = stored.contents(&release)?.listing;
            let is_intact = || matches(&target, &listing).unwrap_or(false);
            if is_intact() {
                return Ok(());
            }
            let bundle = stored.load(&release)?;
            let _writing = lock(&blobs.0.writing_checkout);
            if is_intact() { Ok(()) } else { replace(&stored, &target, bundle.content()) }
        };
        blocking(refresh).await.map_err(failure(&dir))??;
        Ok(dir)
    }
}

/// Writes beside `dir`, then renames, so that `dir` is never half written.
fn replace(stored: &Reader, dir: &Path, content: &Content) -> Result<(), BlobError> {
    let (draft, failed) = (dir.with_extension("new"), failure(dir));
    remove(&draft).map_err(&failed)?;
    content.files().par_iter().with_min_len(PER_THREAD).try_for_each(|file| {
        let path = draft.join(file.path.as_str());
        stored.write_to(file, &mut create(&path, file.executable).map_err(&failed)?)
    })?;
    remove(dir).and_then(|()| fs::rename(&draft, dir)).map_err(failed)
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

/// Whether `dir` holds the listed files and nothing else.
fn matches(dir: &Path, listing: &Listing) -> io::Result<bool> {
    if count_files(dir)? != Some(listing.entries().len()) {
        return Ok(false);
    }
    let is_listed = |Entry { path, executable, sha256 }: &Entry| {
        let file = fs::File::open(dir.join(path.as_str()))?;
        let permissions = file.metadata()?.permissions().mode() & 0o7777;
        io::Result::Ok(permissions == mode(*executable) && Hashes::read(file)?.sha256 == *sha256)
    };
    let entries = listing.entries().par_iter().with_min_len(PER_THREAD);
    Ok(entries.all(|entry| is_listed(entry).unwrap_or(false)))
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
