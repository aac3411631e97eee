//! Sources that pipelines send documents into. Each is a folder of the node's, named `ingest:NAME`,
//! which the factory reads like any other.

mod body;
mod folder;
mod name;

use std::{
    fs,
    path::{Path, PathBuf},
};

use api::{
    Kind,
    access::Rank,
    ingest::{Document, Effect, Ingested, ListDocuments},
};
use futures::Stream;
use pipeline::Address;
use protocol::BundleId;
use reader::{Budget, Selection};

use self::folder::Folder;
pub use self::name::Label;
use crate::{Actor, Error, Node, Result, access, audit::Note, blocking, page};

/// Where they lie, in the node's home.
const FOLDER: &str = "data/ingest-sources";

impl Node {
    /// Takes one document, if it is one that can be built from. It is on disk when this returns.
    pub async fn ingest<B: AsRef<[u8]>, E: ToString>(
        &self,
        actor: &Actor,
        source: &str,
        label: &Label<'_>,
        bytes: impl Stream<Item = Result<B, E>> + Unpin,
    ) -> Result<Ingested> {
        let (folder, name, tmp) = (self.intake(actor, source)?, label.name()?, self.home.tmp());
        let staging = tempfile::tempdir_in(&tmp).map_err(Error::disk(&tmp))?;
        // Under its own name, by which the reader knows its format.
        let staged = staging.path().join(name.as_str().rsplit('/').next().unwrap_or_default());
        body::receive(bytes, label, &staged).await.map_err(|error| error.about(&name))?;

        let note =
            self.ingest_note(actor, "source.ingested", format!("{name}, into ingest:{source}"));
        let effect = blocking(|| match folder.has(&name, &staged)? {
            true => Ok(Effect::Unchanged),
            false => check_readable(&staged).and_then(|()| folder.put(&name, &staged, note)),
        });
        Ok(Ingested { effect: effect.map_err(|error| error.about(&name))?, name: name.to_string() })
    }

    /// Takes one document out. One that is not there is no error, so the call can be repeated.
    pub async fn delete_document(
        &self,
        actor: &Actor,
        source: &str,
        label: &Label<'_>,
    ) -> Result<Ingested> {
        let (folder, name) = (self.intake(actor, source)?, label.name()?);
        let note =
            self.ingest_note(actor, "source.deleted", format!("{name}, from ingest:{source}"));
        Ok(Ingested { effect: blocking(|| folder.remove(&name, note))?, name: name.to_string() })
    }

    /// Lists the documents of a source, by name.
    pub async fn list_documents(
        &self,
        actor: &Actor,
        call: ListDocuments,
    ) -> Result<Vec<Document>> {
        let folder = self.ingested(actor, &source_named(call.source.as_str()))?;
        let walk =
            blocking(|| reader::walk(&folder, Selection::Everything, &mut Budget::default()));
        let mut files = walk.map_err(|cause| Error::new(Kind::Internal, cause))?.files;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let files = page(files, |it| Some(&it.path) > call.cursor.as_ref(), call.limit).into_iter();
        let size = |path: &Path| path.metadata().map_or(0, |it| it.len());
        Ok(files.map(|it| Document { size: size(&it.location), name: it.path }).collect())
    }

    /// The folder of `source`, for someone who may build from it.
    pub(crate) fn ingested(&self, actor: &Actor, source: &Path) -> Result<PathBuf> {
        actor.may(Rank::Publish)?;
        Some(self.ingest_folder(source)?).filter(|it| it.is_dir()).ok_or_else(|| unknown(source))
    }

    /// Makes the folder of `source`, unless it is there.
    pub(crate) fn open_intake(&self, source: &Path) -> Result<()> {
        let folder = self.ingest_folder(source)?;
        fs::create_dir_all(&folder).map_err(Error::disk(&folder))
    }

    pub(crate) fn ingest_folder(&self, source: &Path) -> Result<PathBuf> {
        let name = source.to_str().and_then(|it| it.strip_prefix(Address::INGEST)?.parse().ok());
        let name: BundleId = name.ok_or_else(|| {
            Error::invalid(format!("{source:?} can't be a source")).hint(
                "after `ingest:`, write a name of lowercase letters, digits, `-`, `_` and `.`",
            )
        })?;
        Ok(self.home.path().join(FOLDER).join(name.as_str()))
    }

    /// Refuses a source that the owner has not added, or has removed.
    pub(crate) fn check_intake(&self, name: &str) -> Result<PathBuf> {
        let source = source_named(name);
        let is_listed = self.home.config()?.sources.0.iter().any(|it| Path::new(it) == source);
        if is_listed { self.ingest_folder(&source) } else { Err(unknown(&source)) }
    }

    fn intake(&self, actor: &Actor, name: &str) -> Result<Folder> {
        match access::source_of(&self.ledger.read()?, actor)? {
            Some(own) if own.as_str() == name => {}
            Some(own) => {
                return Err(Error::new(Kind::Forbidden, format!("this token is for ingest:{own}")));
            }
            None => actor.may(Rank::Publish)?,
        }
        Ok(Folder { root: self.check_intake(name)?, data: self.home.data() })
    }

    fn ingest_note<'a>(
        &'a self,
        actor: &'a Actor,
        event: &'a str,
        detail: String,
    ) -> impl FnOnce() -> Result<()> + 'a {
        move || self.ledger.note(Note::new(actor.name(), event, detail))
    }
}

/// The source whose folder `path` is, if it is one's.
pub(crate) fn source_at(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    path.parent()?.ends_with(FOLDER).then(|| source_named(name))
}

fn source_named(name: &str) -> PathBuf {
    [Address::INGEST, name].concat().into()
}

fn unknown(source: &Path) -> Error {
    Error::new(Kind::NotFound, format!("this node has no source {source:?}"))
        .hint("its owner makes one with `bundlefabric source add ingest:NAME`")
}

/// Reads it as a build would, so that its sender hears of a fault, and no good version is lost to it.
fn check_readable(file: &Path) -> Result<()> {
    let reading = reader::read(file, &mut Budget::default()).map_err(Error::invalid)?;
    reading.skipped.into_iter().next().map_or(Ok(()), |skipped| {
        Err(Error::invalid(skipped.reason).hint("docs/sources.md lists the formats"))
    })
}
