//! Storing a bundle whose files are at hand.

use std::path::PathBuf;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use protocol::{File, VerifiedBundle};

use super::{AT_ONCE, BlobError, Blobs, Disk};

/// Where the bytes of a file are.
#[derive(Debug, Clone)]
pub enum Source {
    Path(PathBuf),
    Bytes(Bytes),
}

impl Blobs {
    /// Copies a bundle's files in, and returns once they are durable.
    pub async fn put(
        &self,
        bundle: &VerifiedBundle,
        source: impl Fn(&File) -> Source,
    ) -> Result<(), BlobError> {
        let (disk, content) = (&self.disk().await?, bundle.content());
        let files = content.files();
        let mut stored: Vec<_> = files.iter().map(|it| (it.hashes.blob, it.hashes.size)).collect();
        stream::iter(0..files.len())
            .map(|at| copy(disk, &files[at], source(&files[at])))
            .buffer_unordered(AT_ONCE)
            .try_collect::<()>()
            .await?;

        for list in [content.sums().to_vec(), content.hash_sequence()] {
            let size = list.len() as u64;
            let hash = disk.add(Source::Bytes(list.into())).await.map_err(BlobError::Write)?;
            stored.push((hash, size));
        }
        disk.make_durable(stored).await.map_err(BlobError::Write)
    }
}

async fn copy(disk: &Disk, file: &File, source: Source) -> Result<(), BlobError> {
    match disk.add(source).await {
        Ok(hash) if hash == file.hashes.blob => Ok(()),
        Ok(_) => Err(BlobError::Changed(file.path.clone())),
        Err(cause) => Err(BlobError::Copy { path: file.path.clone(), cause }),
    }
}
