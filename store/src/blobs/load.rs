//! Reading stored content, checked from the release down.

use std::{
    io::{self, Write},
    sync::atomic::{AtomicU64, Ordering},
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use protocol::{
    BlobHash, BundlePath, Content, Digest, Entry, File, FileHasher, Hashes, Limit, LimitExceeded,
    Limits, Listing, Mismatch, Release, VerifiedBundle, VerifiedRelease, layout,
};

use super::{AT_ONCE, BlobError, Blobs, disk::Reading};

/// What the root of a release is called in an error.
pub(super) const HASH_SEQUENCE: &str = "the hash sequence";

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
        let _lease = self.lease().await;
        let contents = &self.contents(release).await?;
        let (entries, total) = (contents.listing.entries(), &AtomicU64::new(0));
        let measure = |at: usize| async move {
            let Entry { path, executable, .. } = entries[at].clone();
            let reading = self.start(contents.blobs[at], path.as_str()).await?;
            if total.fetch_add(reading.size, Ordering::Relaxed) + reading.size > release.size {
                return Err(BlobError::from(Mismatch("size")));
            }
            let hashes = copy(reading, &path, &mut io::sink()).await?;
            Ok(File { path, executable, hashes })
        };
        let files = stream::iter(0..entries.len()).map(measure);
        let files = files.buffer_unordered(AT_ONCE).try_collect().await?;

        let manifest = self.small_file(contents, layout::MANIFEST, Limits::MANIFEST).await?;
        let tools = self.small_file(contents, layout::TOOLS, Limits::MANIFEST).await?;
        Ok(release.check_content(Content::new(files, manifest.as_deref(), tools.as_deref())?)?)
    }

    /// The bytes of one file.
    pub async fn read(&self, file: &File) -> Result<Bytes, BlobError> {
        let mut bytes = Vec::with_capacity(file.hashes.size as usize);
        self.write_to(file, &mut bytes).await?;
        Ok(bytes.into())
    }

    /// Streams one file to `out`. After an error, `out` may hold part of it.
    pub async fn write_to(
        &self,
        file: &File,
        out: &mut (impl Write + Send),
    ) -> Result<(), BlobError> {
        let _lease = self.lease().await;
        let reading = self.start(file.hashes.blob, file.path.as_str()).await?;
        if copy(reading, &file.path, out).await? != file.hashes {
            return Err(BlobError::Damaged(file.path.to_string()));
        }
        Ok(())
    }

    /// One file within `limit`, if the release has it. No other file is read.
    pub async fn read_path(
        &self,
        release: &VerifiedRelease,
        path: &str,
        limit: Limit,
    ) -> Result<Option<Bytes>, BlobError> {
        let _lease = self.lease().await;
        self.small_file(&self.contents(release).await?, path, limit).await
    }

    /// The bytes of a release's root.
    async fn root(&self, release: &Release) -> Result<Bytes, BlobError> {
        let size = HashSequence::size(release);
        self.at_most(size, release.root, HASH_SEQUENCE, || Mismatch("number of files").into()).await
    }

    /// Every blob of a release: its root, `SHA256SUMS`, then the files.
    pub(super) async fn blobs_of(&self, release: &Release) -> Result<Vec<BlobHash>, BlobError> {
        let HashSequence { sums, files } =
            HashSequence::parse(&self.root(release).await?, release)?;
        Ok([release.root, sums].into_iter().chain(files).collect())
    }

    pub(super) async fn contents(&self, release: &Release) -> Result<Contents, BlobError> {
        let sequence = HashSequence::parse(&self.root(release).await?, release)?;
        let miscounted = || BlobError::from(Mismatch("number of files"));
        let sums =
            self.at_most(largest_sums(release), sequence.sums, layout::SUMS, miscounted).await?;
        if Digest::of(&sums) != release.digest {
            return Err(Mismatch("digest").into());
        }
        let listing = Listing::parse(&sums)?;
        if listing.entries().len() != sequence.files.len() {
            return Err(miscounted());
        }
        Ok(Contents { listing, blobs: sequence.files })
    }

    async fn small_file(
        &self,
        within: &Contents,
        path: &str,
        limit: Limit,
    ) -> Result<Option<Bytes>, BlobError> {
        let Some((entry, blob)) = within.find(path) else { return Ok(None) };
        let too_large =
            || BlobError::TooLarge { path: entry.path.clone(), limit: LimitExceeded(limit) };
        let bytes = self.at_most(limit.max(), blob, path, too_large).await?;
        if Digest::of(&bytes) != entry.sha256 {
            return Err(Mismatch("digest").into());
        }
        Ok(Some(bytes))
    }

    async fn at_most(
        &self,
        size: u64,
        blob: BlobHash,
        name: &str,
        too_large: impl FnOnce() -> BlobError,
    ) -> Result<Bytes, BlobError> {
        let reading = self.start(blob, name).await?;
        if reading.size > size {
            return Err(too_large());
        }
        reading.into_bytes().await.map_err(BlobError::reading(name))
    }

    async fn start(&self, blob: BlobHash, name: &str) -> Result<Reading, BlobError> {
        self.disk().await?.read(blob).await.map_err(BlobError::reading(name))
    }
}

/// Writes a blob out, and returns the hashes of what was written.
async fn copy(
    mut reading: Reading,
    path: &BundlePath,
    out: &mut impl Write,
) -> Result<Hashes, BlobError> {
    let mut hasher = FileHasher::default();
    while let Some(bytes) = reading.next().await.map_err(BlobError::reading(path))? {
        hasher.update(&bytes);
        out.write_all(&bytes).map_err(|cause| BlobError::Output { path: path.clone(), cause })?;
    }
    Ok(hasher.finish())
}
