//! The owner's documents, which a bundle is built from when an intent needs them.

use std::path::{Path, PathBuf};

use api::{
    Kind,
    access::Rank,
    resolve::{AddSource, ListSources, RemoveSource},
};
use pipeline::Address;
use protocol::{BundleId, BundleKey};

use super::Plan;
use crate::{
    Actor, Error, Node, Result,
    audit::Note,
    bundles::{Documents, Listed, Occasion, Viewer, remembered},
    home::set_list,
    library::{self, Origin},
    real,
};

impl Node {
    /// Lists the owner's sources.
    pub async fn list_sources(&self, _: &Actor, _: ListSources) -> Result<Vec<String>> {
        Ok(self.home.config()?.sources.0)
    }

    /// Adds a source, once it is known to hold documents, or is one that will be sent them.
    pub async fn add_source(
        &self,
        actor: &Actor,
        AddSource { path }: AddSource,
    ) -> Result<Vec<String>> {
        let path = if Address::of(&path) == Address::Ingest {
            self.open_intake(&path).map(|()| path)?
        } else {
            let place = self.readable(actor, &path, Occasion::Named).await?;
            Documents::read(&[place])?.origin.sources.remove(0)
        };
        let note = Note::new(actor.name(), "source.added", path.display().to_string());
        self.edit_sources(note, |sources| {
            if !sources.iter().any(|source| self.standing(source) == path) {
                sources.push(path.display().to_string());
            }
            Ok(())
        })
    }

    /// Removes a source. Bundles that were built from it stay.
    pub async fn remove_source(
        &self,
        actor: &Actor,
        RemoveSource { path }: RemoveSource,
    ) -> Result<Vec<String>> {
        let path = remembered(&path);
        let note = Note::new(actor.name(), "source.removed", path.display().to_string());
        self.edit_sources(note, |sources| {
            let removed = sources.extract_if(.., |source| self.standing(source) == path).count();
            (removed > 0).then_some(()).ok_or_else(|| {
                Error::new(Kind::NotFound, format!("{} is not one of your sources", path.display()))
                    .hint("see `bundlefabric source list`")
            })
        })
    }

    /// What a line of the config's `sources` stands for.
    fn standing(&self, written: &str) -> PathBuf {
        match Address::of(Path::new(written)) {
            Address::Site | Address::Ingest => remembered(Path::new(written)),
            _ => real(&self.home.locate(written)),
        }
    }

    /// The standing source that an admin means by `named`: exactly one, as it is written or where it lies.
    pub(crate) fn source_for_admin(&self, actor: &Actor, named: &Path) -> Result<Option<PathBuf>> {
        if actor.rank() != Rank::Admin {
            return Ok(None);
        }
        let sources = self.home.config()?.sources.0;
        let mut both = sources.iter().map(|written| (Path::new(written), self.standing(written)));
        Ok(both.find(|(written, place)| named == *written || named == place).map(|it| it.1))
    }

    fn edit_sources(
        &self,
        note: Note,
        edit: impl FnOnce(&mut Vec<String>) -> Result<()>,
    ) -> Result<Vec<String>> {
        let mut new = Vec::new();
        self.home.edit_config(|text, old| {
            new.clone_from(&old.sources.0);
            edit(&mut new)?;
            self.ledger.note(note)?;
            Ok(set_list(text, "sources", &old.sources.0, &new))
        })?;
        Ok(new)
    }

    /// The owner's standing sources. They are in no bundle yet, so no token, user or project sees them.
    pub(super) fn standing_sources(&self, actor: &Actor, viewer: &Viewer) -> Result<Vec<PathBuf>> {
        let sources = if viewer.pins().is_some() || !actor.supervises() {
            Vec::new()
        } else {
            self.home.config()?.sources.0
        };
        // A site is read in its snapshot: no intent waits for it, or shows it when somebody asks.
        let place = |it: PathBuf| {
            let snapshot = self.snapshot_of(&it).filter(|it| it.exists());
            snapshot.or_else(|| self.ingest_folder(&it).ok()).unwrap_or(it)
        };
        Ok(sources.iter().map(|source| place(self.standing(source))).collect())
    }

    /// The plan for whichever of `sources` covers `intent` best: its bundle, built first if need be.
    pub(super) async fn best_of(
        &self,
        viewer: &Viewer,
        sources: Vec<Documents>,
        intent: &str,
        notes: &mut Vec<String>,
    ) -> Result<Plan> {
        let mut best = (0.0, Plan::None);
        let mut consider = |relevance, plan| {
            if relevance > best.0 {
                best = (relevance, plan);
            }
        };
        for documents in sources {
            let id = match bundle_for(viewer, &documents.origin)? {
                Ok(Listed { revoked: Some(reason), card, .. }) => {
                    notes.push(format!(
                        "{} holds what you revoked as {} {}: {reason}",
                        documents.origin.sources[0].display(),
                        card.id,
                        card.version
                    ));
                    continue;
                }
                Ok(built) => match self.answering(viewer, &built, intent).await?.first() {
                    Some(answer) => {
                        consider(answer.score, Plan::Use(built));
                        continue;
                    }
                    None if viewer
                        .shelf(&built.bundle())?
                        .origin
                        .is_some_and(|it| it.only.is_none()) =>
                    {
                        continue;
                    }
                    None => built.id.clone(),
                },
                Err(id) => id,
            };
            if let Some((relevance, plan)) = self.plan_build(viewer, id, documents, intent).await? {
                consider(relevance, plan);
            }
        }
        Ok(best.1)
    }
}

/// Reads standing sources. One may be on a disk that is not there today, which is only noted.
pub(super) fn read_standing(paths: &[PathBuf], notes: &mut Vec<String>) -> Vec<Documents> {
    let read = |path: &PathBuf| {
        if Address::of(path) == Address::Site {
            let url = path.display();
            notes.push(format!("{url} has not been read; run `bundlefabric source add {url}`"));
            return Err(());
        }
        Documents::read(std::slice::from_ref(path))
            .map_err(|error| notes.push(format!("skipped a source: {error}")))
    };
    paths.iter().flat_map(read).collect()
}

/// The bundle that has exactly these documents, or else the id to build them under. That comes from
/// the source's name, never from an intent, and never takes the place of a bundle from elsewhere.
pub(crate) fn bundle_for(viewer: &Viewer, origin: &Origin) -> Result<Result<Listed, BundleId>> {
    let same_source =
        |it: &library::Installed| it.origin.as_ref().is_some_and(|it| it.sources == origin.sources);
    if let Some(built) = library::built(&viewer.view)?.into_iter().find(same_source) {
        let is_current = built.origin.as_ref().is_some_and(|it| it.is_as(origin));
        return Ok(if is_current {
            Ok(viewer.listed(&built.release)?)
        } else {
            Err(built.release.bundle.id)
        });
    }
    let name = origin.sources[0].file_stem().unwrap_or_default().to_string_lossy();
    let base = BundleId::slug(&name.chars().take(100).collect::<String>()).unwrap_or_else(unnamed);
    let (mut id, mut number) = (base.clone(), 1);
    while !viewer.shelf(&BundleKey { publisher: viewer.me, id: id.clone() })?.releases.is_empty() {
        number += 1;
        id = format!("{base}-{number}").parse().map_err(Error::invalid)?;
    }
    Ok(Err(id))
}

fn unnamed() -> BundleId {
    "documents".parse().expect("it is a valid id")
}
