//! A REF: `id` or `publisher/id`, either with `@version`, or `sha256:…`. `publisher/*` is a collection.

use std::{collections::BTreeSet, path::Path};

use api::Kind;
use protocol::{BundleKey, PublicKey, ReleaseKey, Version};

use super::{Listed, Shelf, Viewer};
use crate::{
    Actor, Error, Node, Result, catalog, library,
    trust::{Entry, ME},
};

/// Whose bundles a bare id may name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Among {
    All,
    Own,
    /// Other publishers' bundles, if one has that id; else the owner's.
    Others,
}

/// The bundle that a REF names, and those of its releases that the REF allows.
pub(crate) struct Found {
    pub shelf: Shelf,
    /// Never empty; the newest first.
    named: Vec<Listed>,
}

/// What a command that takes `REF|PATH` works on.
pub(crate) enum Target<'a> {
    Reference(&'a str),
    Path(&'a Path),
}

enum Reference<'a> {
    Name {
        publisher: Option<&'a str>,
        id: String,
        version: Option<Version>,
    },
    /// The start of a digest's hex digits.
    Digest(String),
    /// Publisher key, id and digest, as nodes name a release to each other.
    Exact(ReleaseKey),
}

impl Found {
    /// The newest release that passes `test`, or else the newest.
    pub(crate) fn prefer(&self, test: impl Fn(&Listed) -> bool) -> &Listed {
        self.named.iter().find(|release| test(release)).unwrap_or(&self.named[0])
    }
}

impl<'a> Reference<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        if let Ok(key) = text.parse() {
            return Ok(Self::Exact(key));
        }
        if let Some(hex) = text.strip_prefix("sha256:") {
            if hex.len() < 8 {
                return Err(Error::new(Kind::Invalid, "give at least 8 hex digits of a digest"));
            }
            return Ok(Self::Digest(hex.to_lowercase()));
        }
        let (name, version) =
            text.split_once('@').map_or((text, None), |(name, it)| (name, Some(it)));
        let version = version.map(str::parse).transpose().map_err(Error::invalid)?;
        let (publisher, id) =
            name.split_once('/').map_or((None, name), |(who, id)| (Some(who), id));
        Ok(Self::Name { publisher, id: id.to_lowercase(), version })
    }

    fn allows(&self, release: &Listed) -> bool {
        match self {
            Self::Name { version, .. } => version.as_ref().is_none_or(|it| *it == release.version),
            Self::Digest(start) => release.digest.hex().starts_with(start),
            Self::Exact(key) => release.digest == key.digest,
        }
    }
}

impl Node {
    /// Settles a word that may be a REF or a path. A folder of documents often has the name of the
    /// bundle built from it, so the path wins only if a bundle is right there or no bundle has that name.
    pub(super) fn target<'a>(
        &self,
        actor: &Actor,
        reference: Option<&'a str>,
        path: Option<&'a Path>,
        among: Among,
    ) -> Result<Option<Target<'a>>> {
        let path = path.map(|path| self.allowed_path(actor, path)).transpose()?;
        let viewer = self.viewer()?;
        let is_unknown = |text| {
            viewer
                .find(text, among)
                .is_err_and(|it| matches!(it.kind(), Kind::NotFound | Kind::Forbidden))
        };
        Ok(match (reference, path) {
            (None, path) => path.map(Target::Path),
            (Some(text), Some(path)) if pipeline::is_bundle(path) || is_unknown(text) => {
                Some(Target::Path(path))
            }
            (Some(text), _) => Some(Target::Reference(text)),
        })
    }
}

impl Viewer {
    /// Finds what `text` names. If several bundles answer to it, the error lists them.
    pub(crate) fn find(&self, text: &str, among: Among) -> Result<Found> {
        let reference = Reference::parse(text.trim())?;
        let mut found = Vec::new();
        for bundle in self.candidates(&reference)? {
            let shelf = self.shelf(&bundle)?;
            let named: Vec<_> =
                shelf.releases.iter().filter(|it| reference.allows(it)).cloned().collect();
            if named.iter().any(|release| self.is_within_reach(release)) {
                found.push(Found { shelf, named });
            }
        }
        let is_own = |found: &Found| found.named[0].public_key == self.me;
        match among {
            Among::Own if !found.is_empty() && !found.iter().any(is_own) => {
                return Err(Error::new(
                    Kind::Forbidden,
                    format!("{text} is another publisher's bundle"),
                ));
            }
            Among::Own => found.retain(is_own),
            Among::Others if !found.iter().all(is_own) => found.retain(|it| !is_own(it)),
            _ => {}
        }
        if found.len() > 1 {
            let choices =
                found.iter().map(|it| format!("\n  {}", self.reference(&it.named[0].bundle())));
            let message = format!("{text} could be any of:{}", choices.collect::<String>());
            return Err(Error::new(Kind::Invalid, message).hint("name one of them in full"));
        }
        found.pop().ok_or_else(|| self.unknown(text))
    }

    /// Like [`Self::find`], but `publisher/*` names each of its bundles that is not revoked.
    pub(crate) fn find_all(&self, text: &str, among: Among) -> Result<Vec<Found>> {
        let Some(publisher) = self.collection(text)? else {
            return Ok(vec![self.find(text, among)?]);
        };
        let mut found = Vec::new();
        for bundle in self.bundles_of(publisher)? {
            let shelf = self.shelf(&bundle)?;
            if shelf
                .releases
                .first()
                .is_some_and(|it| it.revoked.is_none() && self.is_within_reach(it))
            {
                found.push(Found { named: shelf.releases.clone(), shelf });
            }
        }
        if found.is_empty() { Err(self.unknown(text)) } else { Ok(found) }
    }

    /// The publisher whose whole collection `text` names, if it is of that form.
    pub(super) fn collection(&self, text: &str) -> Result<Option<PublicKey>> {
        let Some(name) = text.trim().strip_suffix("/*") else { return Ok(None) };
        self.publishers(name)?.pop_first().map(Some).ok_or_else(|| self.unknown(text))
    }

    /// The unrevoked release that `text` names, whose content is here.
    pub(crate) fn usable(&self, text: &str) -> Result<Listed> {
        let found = self.find(text, Among::All)?;
        let release = self.unrevoked(found.prefer(|it| it.installed))?;
        if release.held {
            return Ok(release.clone());
        }
        Err(Error::new(Kind::Conflict, format!("{} is not installed", self.title(release)))
            .hint(format!("run `bundlefabric fetch {}`", self.pinned(release)?.reference)))
    }

    /// The keys that the owner knows by `name`.
    pub(crate) fn publishers(&self, name: &str) -> Result<BTreeSet<PublicKey>> {
        let known = if name.eq_ignore_ascii_case(ME) {
            Some(self.me)
        } else {
            self.roster.named(name).and_then(Entry::key)
        };
        Ok(match known {
            Some(key) => [key].into(),
            None => {
                let all = self.all_publishers()?.into_iter();
                all.filter(|key| self.publisher(*key) == name).collect()
            }
        })
    }

    fn candidates(&self, reference: &Reference) -> Result<BTreeSet<BundleKey>> {
        Ok(match reference {
            Reference::Exact(key) => [key.bundle.clone()].into(),
            Reference::Name { publisher, id, .. } => {
                let key = |publisher| Some(BundleKey { publisher, id: id.parse().ok()? });
                let among =
                    publisher.map_or_else(|| self.all_publishers(), |name| self.publishers(name));
                among?.into_iter().filter_map(key).collect()
            }
            Reference::Digest(start) => {
                let has_digest =
                    |key: &str| key.rsplit_once('/').is_some_and(|(_, hex)| hex.starts_with(start));
                let held = library::all_held(&self.view)?
                    .into_iter()
                    .filter(|key| key.digest.hex().starts_with(start));
                held.map(|key| key.bundle)
                    .chain(catalog::bundles(&self.view, has_digest)?)
                    .collect()
            }
        })
    }

    fn unknown(&self, text: &str) -> Error {
        match self.pins() {
            Some(_) if self.is_guest => Error::new(
                Kind::NotFound,
                format!("no bundle that is open to you is known as {text}"),
            )
            .hint("an admin can open one"),
            Some(_) => Error::new(
                Kind::NotFound,
                format!("this project's bundlefabric.lock has no bundle known as {text}"),
            ),
            None => Error::new(Kind::NotFound, format!("no bundle is known as {text}")).hint(
                "see `bundlefabric list`, and `bundlefabric show ID` for a bundle's versions",
            ),
        }
    }
}
