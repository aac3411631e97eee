//! Storing a bundle whose files are at hand.

use std::{
    fs,
    io::{self, Read},
    path::PathBuf,
};

use bytes::Bytes;
use protocol::{BlobHash, Content, File, VerifiedBundle};
use rayon::prelude::*;

use super::{BlobError, Blobs, PER_THREAD, PIECE, Reader, in_place, lock, write::Writer};

/// Where the bytes of a file are.
#[derive(Debug, Clone)]
pub enum Source {
    Path(PathBuf),
    Bytes(Bytes),
}

struct Put<'a> {
    blobs: &'a Blobs,
    stored: Reader,
    writer: Writer,
}

impl Blobs {
    /// Copies a bundle's files in, and returns once they are durable.
    pub async fn put(
        &self,
        bundle: &VerifiedBundle,
        source: impl Fn(&File) -> Source + Sync,
    ) -> Result<(), BlobError> {
        self.put_all(&[bundle], |_, file| Some(source(file))).await?.pop().unwrap_or(Ok(()))
    }

    /// Like [`Self::put`] for several bundles, which then share one wait for the disk. `source` is
    /// told which of them a file belongs to, and gives `None` for a file of a release that is held.
    /// One that can't be read does not stop the others.
    pub async fn put_all(
        &self,
        bundles: &[&VerifiedBundle],
        source: impl Fn(usize, &File) -> Option<Source> + Sync,
    ) -> Result<Vec<Result<(), BlobError>>, BlobError> {
        let stored = self.reader().await?;
        let put = Put { blobs: self, writer: Writer::new(stored.disk.clone()), stored };
        in_place(|| {
            let all = bundles.par_iter().enumerate();
            let all = all.map(|(at, it)| put.content(it.content(), |file| source(at, file)));
            let results = all.collect();
            put.writer.commit().map(|()| results).map_err(BlobError::Write)
        })
    }
}

impl Put<'_> {
    fn content(
        &self,
        content: &Content,
        source: impl Fn(&File) -> Option<Source> + Sync,
    ) -> Result<(), BlobError> {
        content.files().par_iter().with_min_len(PER_THREAD).try_for_each(|file| {
            let Some(source) = source(file) else { return Ok(()) };
            match self.blob(file.hashes.blob, file.hashes.size, &source) {
                Ok(true) => Ok(()),
                Ok(false) => Err(BlobError::Changed(file.path.clone())),
                Err(cause) => Err(BlobError::Copy { path: file.path.clone(), cause }),
            }
        })?;
        for list in [content.sums().to_vec(), content.hash_sequence()] {
            let (hash, size) = (BlobHash::of(&list), list.len() as u64);
            self.blob(hash, size, &Source::Bytes(list.into())).map_err(BlobError::Write)?;
        }
        Ok(())
    }

    /// False if `source` does not have that hash. A sound copy stays, and a damaged one is replaced.
    fn blob(&self, hash: BlobHash, size: u64, source: &Source) -> io::Result<bool> {
        if self.writer.has_added(hash) || self.stored.has(hash) {
            return Ok(true);
        }
        if size <= PIECE {
            let mut bytes = Vec::with_capacity(size as usize + 1);
            source.open()?.take(size + 1).read_to_end(&mut bytes)?;
            let is_unchanged = BlobHash::of(&bytes) == hash;
            return is_unchanged
                .then(|| self.writer.add_small(hash, &bytes))
                .transpose()
                .map(|it| it.is_some());
        }
        let spooled = lock(&self.blobs.0.spooled).remove(&hash);
        let copy = match spooled {
            None => self.blobs.copy_large(source.open()?.take(size + 1), |_| ())?,
            spooled => spooled,
        };
        let Some(copy) = copy.filter(|copy| copy.hash == hash) else { return Ok(false) };
        self.writer.add_large(hash, copy.tree, &copy.path).map(|()| true)
    }
}

impl Source {
    fn open(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(match self {
            Self::Path(path) => Box::new(fs::File::open(path)?),
            Self::Bytes(bytes) => Box::new(&bytes[..]),
        })
    }
}
