//! Keeps the search index in step with the records.
//!
//! The index follows the events, and every search first lets it catch up. So a change never waits
//! for indexing, a search never sees a stale index, and a lost index is rebuilt.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use protocol::{BundleKey, File, Limits, Manifest, VerifiedRelease, layout};
use reader::Format;
use store::{
    blobs::Blobs,
    index::{Edit, Index, Passage},
    records::Snapshot,
};
use tokio::{runtime::Handle, sync::Mutex};

use crate::{
    Result, blocking,
    bundles::{Shelf, workflows},
    events::{self, Event},
    ledger::Ledger,
};

/// Folders of a bundle that hold instructions and settings, not knowledge to quote.
const NOT_KNOWLEDGE: [&str; 5] = ["agents/", "policies/", "prompts/", "tests/", "tools/"];

pub(crate) struct Search {
    folder: PathBuf,
    ledger: Arc<Ledger>,
    blobs: Blobs,
    /// The index once it is open, and the last event that it has seen.
    state: Mutex<Option<(Index, u64)>>,
}

impl Search {
    pub(crate) fn new(folder: PathBuf, ledger: Arc<Ledger>, blobs: Blobs) -> Self {
        Self { folder, ledger, blobs, state: Mutex::default() }
    }

    /// The index, with every change so far in it.
    pub(crate) async fn index(&self) -> Result<Index> {
        let mut state = self.state.lock().await;
        let view = self.ledger.read()?;
        let last = events::last(&view)?;
        let (index, seen) = match &mut *state {
            Some(open) => open,
            closed => closed.insert(blocking(|| self.open(last))?),
        };
        if *seen < last {
            blocking(|| self.catch_up(index, &view, *seen, last))?;
            *seen = last;
        }
        Ok(index.clone())
    }

    /// Returns once no indexing is under way.
    pub(crate) async fn settle(&self) {
        drop(self.state.lock().await);
    }

    fn open(&self, last: u64) -> Result<(Index, u64)> {
        let mut index = Index::open(&self.folder)?;
        // It is ahead of the records only if those were replaced, and then it describes others.
        if index.position() > last {
            std::fs::remove_dir_all(&self.folder).map_err(crate::Error::disk(&self.folder))?;
            index = Index::open(&self.folder)?;
        }
        let seen = index.position();
        Ok((index, seen))
    }

    fn catch_up(&self, index: &Index, view: &Snapshot, seen: u64, last: u64) -> Result<()> {
        let mut touched = BTreeMap::<BundleKey, bool>::new();
        events::since(view, seen, |event| {
            let (bundle, library_changed) = match event {
                Event::Installed(bundle) | Event::Removed(bundle) => (bundle, true),
                Event::Announced(bundle) | Event::Revoked(bundle) => (bundle, false),
            };
            *touched.entry(bundle).or_default() |= library_changed;
        })?;
        let mut edit = None;
        for (bundle, library_changed) in touched {
            let shelf = Shelf::load(view, &bundle)?;
            let current = shelf.current();
            if !library_changed && current.is_some_and(|current| current.installed) {
                continue;
            }
            let edit = match &mut edit {
                Some(edit) => edit,
                none => none.insert(index.edit()?),
            };
            edit.remove(&bundle);
            let Some(current) = current else { continue };
            let added = current.release(view).and_then(|release| match current.installed {
                true => Handle::current().block_on(self.add_installed(edit, &release)),
                false => Ok(edit.add_manifest(&bundle, release.manifest())?),
            });
            // One damaged bundle must not stop all search. `verify` names it; storing it again mends it.
            if let Err(error) = added {
                tracing::warn!("{} is left out of the search: {error}", bundle.id);
                edit.remove(&bundle);
            }
        }
        Ok(edit.map_or(Ok(()), |edit| edit.commit(last))?)
    }

    async fn add_installed(&self, edit: &mut Edit, release: &VerifiedRelease) -> Result<()> {
        let (key, bundle) = (release.bundle(), self.blobs.load(release).await?);
        let workflows = workflows(&self.blobs, release).await.unwrap_or_default();
        let mut manifest = Manifest::clone(release.manifest());
        manifest.capabilities.splice(..0, workflows.0.iter().map(agent::Workflow::purpose));
        edit.add_manifest(&key, &manifest)?;

        for (file, format) in bundle.content().files().iter().filter_map(knowledge) {
            let bytes = self.blobs.read(file).await?;
            let source = file.path.as_str();
            let source = source.strip_prefix(layout::KNOWLEDGE).unwrap_or(source);
            add_document(edit, &key, source, format, &reader::decode(&bytes).unwrap_or_default())?;
        }
        Ok(())
    }
}

/// Adds a document's passages to an index.
pub(crate) fn add_document(
    edit: &mut Edit,
    bundle: &BundleKey,
    source: &str,
    format: Format,
    text: &str,
) -> Result<()> {
    for pipeline::Chunk { lines, heading, text } in pipeline::chunk(text, format) {
        edit.add_passage(bundle, &Passage { source: source.into(), lines, heading, text })?;
    }
    Ok(())
}

fn knowledge(file: &File) -> Option<(&File, Format)> {
    let path = file.path.as_str();
    let is_knowledge = Limits::DOCUMENT.check(file.hashes.size).is_ok()
        && !NOT_KNOWLEDGE.iter().any(|folder| path.starts_with(folder));
    Format::of(path).filter(|_| is_knowledge).map(|format| (file, format))
}
