//! What one unfinished download has received and made durable.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    path::PathBuf,
};

use protocol::{BlobHash, Digest, VerifiedRelease};

use crate::blobs::{Blobs, PARTIAL, blocking, remove};

/// A blob's hash, then how many of its first bytes have arrived.
const RECEIPT: usize = size_of::<BlobHash>() + size_of::<u64>();

/// A file that only grows. Losing any of it costs only time, so it is never synced.
pub(in crate::blobs) struct Receipts {
    pub(in crate::blobs) path: PathBuf,
}

impl Receipts {
    /// Named by publisher and id too, so that no download is credited with another's bytes.
    pub(in crate::blobs) fn of(blobs: &Blobs, release: &VerifiedRelease) -> Self {
        let name = Digest::of(release.key().to_string().as_bytes()).hex();
        Self { path: blobs.0.dir.join(PARTIAL).join(name) }
    }

    pub(super) async fn read(&self) -> io::Result<HashMap<BlobHash, u64>> {
        let path = self.path.clone();
        let bytes = match blocking(|| fs::read(path)).await? {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes?,
        };
        let parse = |receipt: &[u8; RECEIPT]| {
            Some((BlobHash(*receipt.first_chunk()?), u64::from_le_bytes(*receipt.last_chunk()?)))
        };
        Ok(bytes.as_chunks().0.iter().filter_map(parse).collect())
    }

    pub(super) async fn append(&self, received: &[(BlobHash, u64)]) -> io::Result<()> {
        let receipt = |(hash, size): &(BlobHash, u64)| hash.0.into_iter().chain(size.to_le_bytes());
        let (path, bytes) = (self.path.clone(), Vec::from_iter(received.iter().flat_map(receipt)));
        let append = move || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = fs::File::options().create(true).append(true).open(path)?;
            // A crash may have left part of a receipt.
            let size = file.metadata()?.len();
            file.set_len(size - size % RECEIPT as u64)?;
            file.write_all(&bytes)
        };
        blocking(append).await?
    }

    pub(super) async fn discard(&self) -> io::Result<()> {
        let path = self.path.clone();
        blocking(move || remove(&path)).await?
    }
}
