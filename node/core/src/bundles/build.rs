//! `build`: documents become the owner's draft.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use api::{
    Kind,
    bundles::{Build, Bundle},
    factory::Clones,
};
use pipeline::{Address, BuildError, Built, Checks, Label, Memory, Redaction, Sources};
use protocol::{BundleId, Version, layout};
use reader::Document;
use tempfile::TempDir;

use super::{Occasion, remembered, trial, viewer::today};
use crate::{Actor, Error, Node, Result, blocking, library::Origin};

/// Documents that were read, and where from.
pub(crate) struct Documents {
    pub sources: Sources,
    pub origin: Origin,
}

/// The paths at which some sources are read.
#[derive(Default)]
pub(super) struct Places {
    pub(super) paths: Vec<PathBuf>,
    /// Those of snapshots that are not kept.
    folders: Vec<TempDir>,
}

impl Documents {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        Ok(Self::of(blocking(|| Sources::read(paths))?, paths))
    }

    pub(super) fn of(sources: Sources, named: &[PathBuf]) -> Self {
        let named = named.iter().map(|source| remembered(source));
        let origin = Origin {
            sources: named.collect(),
            documents: sources.digest(),
            only: None,
            authored: None,
        };
        Self { origin, sources }
    }

    /// Narrows them to those that are named, if any are.
    pub(crate) fn only(mut self, names: Option<BTreeSet<String>>) -> Self {
        names.iter().for_each(|names| self.sources.keep(names));
        Self { origin: Origin { only: names, ..self.origin }, ..self }
    }
}

impl Node {
    /// Builds a draft from folders, files and URLs.
    pub async fn build(
        &self,
        actor: &Actor,
        Build { sources, clones, name, version, no_model }: Build,
    ) -> Result<Bundle> {
        let places = self.places(actor, &sources, &clones, Occasion::Named).await?;
        // A refresh has the owner's credentials and reach, so nobody else may leave a URL for it.
        let named = if actor.owns_machine() { &sources } else { &places.paths };
        let documents = Documents::of(blocking(|| Sources::read(&places.paths))?, named);
        let by_model = !no_model && !self.home.config()?.models.is_empty();
        self.build_from(actor, &documents, &name, version, Some(by_model)).await
    }

    /// Where each of `sources` is read: a git URL in its clone, a site in its snapshot, and all else
    /// where it is.
    pub(super) async fn places(
        &self,
        actor: &Actor,
        sources: &[PathBuf],
        clones: &Clones,
        occasion: Occasion,
    ) -> Result<Places> {
        let mut places = Places::default();
        for source in sources {
            if let Some(standing) = self.source_for_admin(actor, source)? {
                places.paths.push(self.readable_standing(standing, occasion).await?);
                continue;
            }
            places.paths.push(match (Address::of(source), clones.get(source)) {
                (Address::Git, Some(clone)) => self.allowed_path(actor, clone)?.into(),
                (Address::Git, None) => return Err(not_cloned(source)),
                (Address::Site, _) if !actor.owns_machine() => {
                    let tmp = self.home.tmp();
                    let folder = tempfile::tempdir_in(&tmp).map_err(Error::disk(&tmp))?;
                    let snapshot = self.read_for_token(source, folder.path()).await?;
                    places.folders.push(folder);
                    snapshot
                }
                _ => self.readable(actor, source, occasion).await?,
            });
        }
        Ok(places)
    }

    /// Unless it is told whether to ask a model, the words that one wrote for the bundle stay.
    pub(crate) async fn build_from(
        &self,
        actor: &Actor,
        Documents { sources, origin }: &Documents,
        id: &BundleId,
        version: Option<Version>,
        by_model: Option<bool>,
    ) -> Result<Bundle> {
        let viewer = self.viewer()?;
        let shelf = viewer.shelf(&self.own(id))?;
        let installed = shelf.installed();
        let was = shelf.origin.as_ref().filter(|was| was.sources == origin.sources);
        let is_unchanged = was.is_some_and(|was| was.is_as(origin) && was.only == origin.only);
        let authored = was.and_then(|was| was.authored.clone());
        if let Some(same) = installed
            && is_unchanged
            && by_model.is_none_or(|wanted| wanted == authored.is_some())
            && same.revoked.is_none()
            && version.as_ref().is_none_or(|version| *version == same.version)
            && self.blobs.load(&same.release(&viewer.view)?).await.is_ok()
        {
            let unchanged = "the documents have not changed since it was built".into();
            let notes = [sources.notes(), &[unchanged]].concat();
            return Ok(Bundle { notes, ..viewer.bundle(same)? });
        }

        let spent = shelf.releases.iter().filter(|it| !it.draft || it.revoked.is_some());
        let next = spent
            .map(|it| it.version.next_patch())
            .chain(installed.map(|it| it.version.clone()))
            .max();
        let version = version.or(next).unwrap_or_default();
        let mut notes = sources.notes().to_vec();
        let authored = match by_model {
            Some(true) => self.author(sources, &mut notes).await?,
            Some(false) => None,
            None => authored,
        };
        let origin = Origin { authored, ..origin.clone() };
        let mut built = self.assemble(sources, id, &version, &origin, Memory::default())?;
        self.complete(
            &viewer,
            &mut built.package,
            origin.authored.as_ref(),
            installed.filter(|_| was.is_some()),
        )
        .await?;
        let mut built = self.draft(actor, built, &origin).await?;
        built.notes.splice(..0, notes);
        let again = installed.filter(|_| is_unchanged);
        built.notes.extend(again.and_then(|it| {
            Some(format!(
                "these are the documents that you revoked as {}: {}",
                it.version,
                it.revoked.as_ref()?
            ))
        }));
        Ok(built)
    }

    pub(super) fn assemble(
        &self,
        sources: &Sources,
        id: &BundleId,
        version: &Version,
        origin: &Origin,
        earlier: Memory,
    ) -> Result<Built> {
        self.learn_secrets();
        let label = Label { id, version, today: today(), authored: origin.authored.as_ref() };
        Ok(blocking(|| sources.build(label, self, earlier))?)
    }

    /// Makes what was built the owner's draft.
    pub(super) async fn draft(
        &self,
        actor: &Actor,
        Built { package, redactions, memory }: Built,
        origin: &Origin,
    ) -> Result<Bundle> {
        let mut draft = self.add_draft(actor, package, Some(origin)).await?;
        self.remember_build(&draft.id, draft.digest, &memory);
        let note = |Redaction { source, line, kind }| format!("redacted {source}:{line}: {kind}");
        draft.notes.extend(redactions.into_iter().map(note));
        Ok(draft)
    }
}

fn not_cloned(url: &Path) -> Error {
    let url = pipeline::without_credentials(url);
    Error::new(Kind::Invalid, format!("`clones` has no clone of {}", url.display()))
        .hint("clone it, and give the path under its URL; the command line does both")
}

impl Checks for Node {
    fn redact(&self, Document { path, text, .. }: &Document) -> Option<(String, Vec<Redaction>)> {
        let (secrets, path) = (&self.ledger.secrets, [layout::KNOWLEDGE, path].concat());
        let source = secrets.redact(pipeline::source_of(&path, text));
        let found = secrets.scan(text).into_iter();
        let found =
            found.map(|it| Redaction { source: source.to_string(), line: it.line, kind: it.kind });
        let found: Vec<_> = found.collect();
        (!found.is_empty()).then(|| (secrets.redact_keeping_lines(text).into(), found))
    }

    fn say_enough(&self, questions: &[&str]) -> Result<Vec<bool>, BuildError> {
        trial::say_enough(questions).map_err(|error| BuildError::Trial(error.into()))
    }
}
