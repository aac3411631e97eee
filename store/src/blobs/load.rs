//! Reading stored content, checked from the release down.

use std::{
    io::Write,
    sync::atomic::{AtomicU64, Ordering},
};

use bytes::Bytes;
use protocol::{
    BlobHash, Content, Digest, Entry, File, Hashes, Limit, LimitExceeded, Limits, Listing,
    Mismatch, Release, VerifiedBundle, VerifiedRelease, layout,
};
use rayon::prelude::*;

use super::{BlobError, Blobs, PER_THREAD, PIECE, Reader, blocking, in_place};

/// What the root of a release is called in an error.
const HASH_SEQUENCE: &str = "the hash sequence";

/// The blobs that the root of a release names.
pub(super) struct HashSequence {
    pub(super) sums: BlobHash,
    pub(super) files: Vec<BlobHash>,
}

impl HashSequence {
    /// Its size in bytes, which follows from the number of files.
    pub(super) fn size(release: &Release) -> u64 {
        (release.files + 1) * size_of::<BlobHash>() as u64
    }

    pub(super) fn parse(bytes: &[u8], release: &Release) -> Result<Self, BlobError> {
        match bytes.as_chunks() {
            ([sums, files @ ..], []) if files.len() as u64 == release.files => {
                let files = files.iter().copied().map(BlobHash).collect();
                Ok(Self { sums: BlobHash(*sums), files })
            }
            _ => Err(Mismatch("number of files").into()),
        }
    }
}

/// The most bytes that the `SHA256SUMS` of a release can have.
pub(super) fn largest_sums(release: &Release) -> u64 {
    release.files * (Listing::LINE_OVERHEAD + Limits::PATH.max())
}

/// The listing of a release, with the blob of each line.
pub(super) struct Contents {
    pub(super) listing: Listing,
    blobs: Vec<BlobHash>,
}

impl Contents {
    fn find(&self, path: &str) -> Option<(&Entry, BlobHash)> {
        let entries = self.listing.entries();
        let at = entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok()?;
        Some((&entries[at], self.blobs[at]))
    }
}

impl Blobs {
    /// Reads and hashes all that is stored for a release, and checks it against the release.
    pub async fn load(&self, release: &VerifiedRelease) -> Result<VerifiedBundle, BlobError> {
        let stored = self.reader().await?;
        if release.size <= PIECE && release.files < PER_THREAD as u64 {
            return stored.load(release);
        }
        let own = release.clone();
        blocking(move || stored.load(&own)).await.map_err(BlobError::reading(&release.id))?
    }

    /// The files of a release that was checked when it came in, without reading them through.
    /// Each is still checked against the release whenever it is read.
    pub async fn recall(&self, release: &VerifiedRelease) -> Result<VerifiedBundle, BlobError> {
        let stored = self.reader().await?;
        let recall = || {
            let contents = stored.contents(release)?;
            let hashes = |(Entry { path, sha256, .. }, &blob): (&Entry, _)| {
                let size = stored.size(blob).map_err(BlobError::reading(path))?;
                Ok(Hashes { size, sha256: *sha256, blob })
            };
            let files = contents.listing.entries().iter().zip(&contents.blobs);
            let hashes = files.map(hashes).collect::<Result<_, BlobError>>()?;
            stored.check(release, contents, hashes)
        };
        sized(largest_sums(release), recall)
    }

    /// The bytes of one file.
    pub async fn read(&self, file: &File) -> Result<Bytes, BlobError> {
        let stored = self.reader().await?;
        sized(file.hashes.size, || stored.read(file)).map(Into::into)
    }

    /// Streams one file to `out`. After an error, `out` may hold part of it.
    pub async fn write_to(&self, file: &File, out: &mut impl Write) -> Result<(), BlobError> {
        let stored = self.reader().await?;
        sized(file.hashes.size, || stored.write_to(file, out))
    }

    /// One file within `limit`, if the release has it. No other file is read.
    pub async fn read_path(
        &self,
        release: &VerifiedRelease,
        path: &str,
        limit: Limit,
    ) -> Result<Option<Bytes>, BlobError> {
        let stored = self.reader().await?;
        let read = || stored.small_file(&stored.contents(release)?, path, limit);
        Ok(sized(release.size, read)?.map(Into::into))
    }
}

/// Reading one piece takes less time than moving the runtime's other tasks out of its way.
fn sized<T>(size: u64, read: impl FnOnce() -> T) -> T {
    if size <= PIECE { read() } else { in_place(read) }
}

impl Reader {
    /// As [`Blobs::load`].
    pub fn load(&self, release: &VerifiedRelease) -> Result<VerifiedBundle, BlobError> {
        let (contents, total) = (self.contents(release)?, AtomicU64::new(0));
        let measure = |(Entry { path, .. }, hash): (&Entry, &BlobHash)| {
            let blob = self.open(*hash).map_err(BlobError::reading(path))?;
            if total.fetch_add(blob.size(), Ordering::Relaxed) + blob.size() > release.size {
                return Err(BlobError::from(Mismatch("size")));
            }
            blob.hashes(*hash).map_err(BlobError::reading(path))
        };
        let files = contents.listing.entries().par_iter().zip(&contents.blobs);
        let hashes = files.with_min_len(PER_THREAD).map(measure).collect::<Result<_, _>>()?;
        self.check(release, contents, hashes)
    }

    /// Checks a release against the `hashes` of its files.
    pub(super) fn check(
        &self,
        release: &VerifiedRelease,
        contents: Contents,
        hashes: Vec<Hashes>,
    ) -> Result<VerifiedBundle, BlobError> {
        let manifest = self.small_file(&contents, layout::MANIFEST, Limits::MANIFEST)?;
        let tools = self.small_file(&contents, layout::TOOLS, Limits::MANIFEST)?;
        let file = |(entry, hashes): (&Entry, _)| File {
            path: entry.path.clone(),
            executable: entry.executable,
            hashes,
        };
        let files = contents.listing.entries().iter().zip(hashes).map(file).collect();
        Ok(release.check_content(Content::new(files, manifest.as_deref(), tools.as_deref())?)?)
    }

    /// The bytes of a release's root.
    pub(super) fn root(&self, release: &Release) -> Result<Vec<u8>, BlobError> {
        let size = HashSequence::size(release);
        self.at_most(size, release.root, HASH_SEQUENCE, || Mismatch("number of files").into())
    }

    /// Every blob of a release: its root, `SHA256SUMS`, then the files.
    pub(super) fn blobs_of(&self, release: &Release) -> Result<Vec<BlobHash>, BlobError> {
        let HashSequence { sums, files } = HashSequence::parse(&self.root(release)?, release)?;
        Ok([release.root, sums].into_iter().chain(files).collect())
    }

    pub(super) fn contents(&self, release: &Release) -> Result<Contents, BlobError> {
        let sequence = HashSequence::parse(&self.root(release)?, release)?;
        let miscounted = || BlobError::from(Mismatch("number of files"));
        let sums = self.at_most(largest_sums(release), sequence.sums, layout::SUMS, miscounted)?;
        if Digest::of(&sums) != release.digest {
            return Err(Mismatch("digest").into());
        }
        let listing = Listing::parse(&sums)?;
        if listing.entries().len() != sequence.files.len() {
            return Err(miscounted());
        }
        Ok(Contents { listing, blobs: sequence.files })
    }

    fn small_file(
        &self,
        within: &Contents,
        path: &str,
        limit: Limit,
    ) -> Result<Option<Vec<u8>>, BlobError> {
        let Some((entry, blob)) = within.find(path) else { return Ok(None) };
        let too_large =
            || BlobError::TooLarge { path: entry.path.clone(), limit: LimitExceeded(limit) };
        let bytes = self.at_most(limit.max(), blob, path, too_large)?;
        if Digest::of(&bytes) != entry.sha256 {
            return Err(Mismatch("digest").into());
        }
        Ok(Some(bytes))
    }

    fn at_most(
        &self,
        size: u64,
        hash: BlobHash,
        name: &str,
        too_large: impl FnOnce() -> BlobError,
    ) -> Result<Vec<u8>, BlobError> {
        let blob = self.open(hash).map_err(BlobError::reading(name))?;
        if blob.size() > size {
            return Err(too_large());
        }
        blob.into_bytes().map_err(BlobError::reading(name))
    }
}
