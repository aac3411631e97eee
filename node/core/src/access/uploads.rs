//! Files that were sent from another machine, so that a call can name them as a path.

use std::{
    path::Path,
    sync::Mutex,
    time::{Duration, Instant},
};

use api::{
    Done, Kind,
    access::Scope,
    contents::{DiscardUpload, Uploaded},
};
use futures::{Stream, StreamExt};
use pipeline::Unpacked;
use protocol::Limits;
use tokio::io::AsyncWriteExt;

use crate::{Actor, Error, Node, Result, audit::Note, blocking, lock};

/// How long an upload is kept for a caller who never discards it.
const KEPT: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(crate) struct Uploads(Mutex<Vec<Upload>>);

struct Upload {
    files: Unpacked,
    from: Actor,
    at: Instant,
}

impl Uploads {
    /// Whether `path` is exactly an upload of `actor`. Below it, a link could lead anywhere.
    pub(super) fn is_from(&self, actor: &Actor, path: &Path) -> bool {
        lock(&self.0).iter().any(|upload| upload.from == *actor && upload.files.path() == path)
    }

    pub(crate) fn expire(&self) {
        self.delete(|upload| upload.at.elapsed() > KEPT);
    }

    fn delete(&self, test: impl Fn(&Upload) -> bool) {
        let gone: Vec<_> = lock(&self.0).extract_if(.., |upload| test(upload)).collect();
        if !gone.is_empty() {
            blocking(|| drop(gone));
        }
    }
}

impl Node {
    /// Takes a zip, and unpacks it where its sender may name it.
    pub async fn upload<B: AsRef<[u8]>, E: ToString>(
        &self,
        actor: &Actor,
        mut zip: impl Stream<Item = Result<B, E>> + Unpin,
    ) -> Result<Uploaded> {
        actor.may(Scope::Publish)?;
        let tmp = self.home.tmp();
        let (file, path) =
            tempfile::NamedTempFile::new_in(&tmp).map_err(Error::disk(&tmp))?.into_parts();
        let (mut file, mut size) = (tokio::fs::File::from_std(file), 0);
        while let Some(bytes) = zip.next().await {
            let bytes = bytes
                .map_err(|cause| Error::new(Kind::Invalid, cause).about("the upload broke off"))?;
            size += bytes.as_ref().len() as u64;
            Limits::ARCHIVE.check(size)?;
            file.write_all(bytes.as_ref()).await.map_err(Error::disk(&path))?;
        }
        file.flush().await.map_err(Error::disk(&path))?;

        let files = blocking(|| pipeline::unpack(&path, &tmp))?;
        let uploaded = Uploaded { path: files.path().into() };
        self.ledger.note(Note::new(actor.name(), "upload.received", format!("{size} bytes")))?;
        lock(&self.uploads.0).push(Upload { files, from: actor.clone(), at: Instant::now() });
        Ok(uploaded)
    }

    /// Deletes an upload.
    pub async fn discard_upload(
        &self,
        actor: &Actor,
        DiscardUpload { path }: DiscardUpload,
    ) -> Result<Done> {
        if self.uploads.is_from(actor, &path) {
            self.ledger.note(Note::new(actor.name(), "upload.discarded", String::new()))?;
        }
        self.uploads.delete(|upload| upload.from == *actor && upload.files.path() == path);
        Ok(Done {})
    }
}
