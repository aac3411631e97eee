//! The owner's documents, which a bundle is built from when none covers an intent.

use std::path::{Path, PathBuf};

use api::{
    Kind,
    resolve::{AddSource, ListSources, RemoveSource},
};
use protocol::{BundleId, BundleKey, PublicKey};
use store::index::Index;

use super::Plan;
use crate::{
    Actor, Error, Node, Result, blocking,
    bundles::{Documents, Viewer, absolute},
    home::set_list,
    library::{self, Origin},
    search::add_document,
};

/// The sources in play for one intent. None is read until it has to be.
pub(super) struct Sources {
    /// Those named with the intent, then the owner's standing ones.
    paths: Vec<PathBuf>,
    named: usize,
    pub notes: Vec<String>,
}

impl Node {
    /// Lists the owner's sources.
    pub async fn list_sources(&self, _: &Actor, _: ListSources) -> Result<Vec<String>> {
        Ok(self.home.config()?.sources.0)
    }

    /// Adds a source, once it is known to hold documents.
    pub async fn add_source(
        &self,
        _: &Actor,
        AddSource { path }: AddSource,
    ) -> Result<Vec<String>> {
        let path = Documents::read(&[path])?.origin.sources.remove(0);
        self.edit_sources(|sources| {
            if !sources.iter().any(|source| real(&self.home.locate(source)) == path) {
                sources.push(path.display().to_string());
            }
            Ok(())
        })
    }

    /// Removes a source. Bundles that were built from it stay.
    pub async fn remove_source(
        &self,
        _: &Actor,
        RemoveSource { path }: RemoveSource,
    ) -> Result<Vec<String>> {
        self.edit_sources(|sources| {
            let removed = sources
                .extract_if(.., |source| real(&self.home.locate(source)) == real(&path))
                .count();
            (removed > 0).then_some(()).ok_or_else(|| {
                Error::new(Kind::NotFound, format!("{} is not one of your sources", path.display()))
                    .hint("see `bundlefabric source list`")
            })
        })
    }

    fn edit_sources(
        &self,
        edit: impl FnOnce(&mut Vec<String>) -> Result<()>,
    ) -> Result<Vec<String>> {
        let mut new = Vec::new();
        self.home.edit_config(|text, old| {
            new.clone_from(&old.sources.0);
            edit(&mut new)?;
            Ok(set_list(text, "sources", &old.sources.0, &new))
        })?;
        Ok(new)
    }

    pub(super) fn sources(&self, from: &[PathBuf]) -> Result<Sources> {
        let exists = |path: &PathBuf| {
            let found = absolute(path)?.canonicalize();
            found.map_err(|cause| {
                Error::new(Kind::Invalid, format!("can't read {}: {cause}", path.display()))
            })
        };
        let mut paths = from.iter().map(exists).collect::<Result<Vec<_>>>()?;
        let named = paths.len();
        for source in self.home.config()?.sources.0 {
            let path = real(&self.home.locate(&source));
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        Ok(Sources { paths, named, notes: Vec::new() })
    }
}

impl Sources {
    /// The documents as they are now, if `origin` is a source in play and they have changed.
    pub(super) fn changed_since(&mut self, origin: Option<&Origin>) -> Result<Option<Documents>> {
        let at = origin
            .and_then(|origin| self.paths.iter().position(|path| origin.sources == [path.clone()]));
        let documents = at.map(|at| self.read(at)).transpose()?.flatten();
        Ok(documents.filter(|documents| Some(&documents.origin) != origin))
    }

    /// A plan to build from the source that covers `intent` best, if any covers it.
    pub(super) fn best(&mut self, viewer: &Viewer, intent: &str) -> Result<Plan> {
        let mut best = (0.0, Plan::None);
        for at in 0..self.paths.len() {
            let Some(documents) = self.read(at)? else { continue };
            // If a bundle has these very documents, the index has spoken for them already.
            let Some(id) = bundle_for(viewer, &documents.origin)? else { continue };
            if let Some(relevance) =
                documents.cover(intent)?.filter(|relevance| *relevance > best.0)
            {
                best = (relevance, Plan::Build(id, documents));
            }
        }
        Ok(best.1)
    }

    /// A standing source may be on a disk that is not there today; one that was named must be read.
    fn read(&mut self, at: usize) -> Result<Option<Documents>> {
        match Documents::read(&self.paths[at..=at]) {
            Err(error) if at >= self.named => {
                let note = format!("skipped a source: {error}");
                if !self.notes.contains(&note) {
                    self.notes.push(note);
                }
                Ok(None)
            }
            documents => documents.map(Some),
        }
    }
}

impl Documents {
    /// How well a passage of these documents covers `intent`, if one does.
    pub(super) fn cover(&self, intent: &str) -> Result<Option<f32>> {
        blocking(|| {
            let key = BundleKey { publisher: PublicKey([0; 32]), id: unnamed() };
            let index = Index::in_memory()?;
            let mut edit = index.edit()?;
            for document in self.sources.documents() {
                add_document(&mut edit, &key, &document.path, document.format, &document.text)?;
            }
            edit.commit(0)?;
            Ok(index
                .passages(intent, None, 1)?
                .first()
                .filter(|hit| hit.answers)
                .map(|hit| hit.score))
        })
    }
}

/// The id to build `origin` under, or none if it is built and current. It comes from the source's
/// name, never from the intent, and never takes the place of a bundle that came from elsewhere.
fn bundle_for(viewer: &Viewer, origin: &Origin) -> Result<Option<BundleId>> {
    let same_source =
        |it: &library::Installed| it.origin.as_ref().is_some_and(|it| it.sources == origin.sources);
    if let Some(built) = library::all(&viewer.view)?.into_iter().find(same_source) {
        let revoked =
            viewer.shelf(&built.bundle)?.installed().is_some_and(|it| it.revoked.is_some());
        return Ok((revoked || built.origin.as_ref() != Some(origin)).then_some(built.bundle.id));
    }
    let name = origin.sources[0].file_stem().unwrap_or_default().to_string_lossy();
    let base = BundleId::slug(&name.chars().take(100).collect::<String>()).unwrap_or_else(unnamed);
    let numbered = (2..).filter_map(|number| format!("{base}-{number}").parse().ok());
    for id in [base.clone()].into_iter().chain(numbered) {
        if viewer.shelf(&BundleKey { publisher: viewer.me, id: id.clone() })?.releases.is_empty() {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

fn unnamed() -> BundleId {
    "documents".parse().expect("it is a valid id")
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
