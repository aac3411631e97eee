//! A REF: `id` or `publisher/id`, either with `@version`, or `sha256:…`.

use std::{collections::BTreeSet, path::Path};

use api::Kind;
use protocol::{BundleKey, Version, layout};

use super::{Listed, Shelf, Viewer};
use crate::{Error, Result, catalog, library};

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

enum Reference<'a> {
    Name {
        publisher: Option<&'a str>,
        id: String,
        version: Option<Version>,
    },
    /// The start of a digest's hex digits.
    Digest(String),
}

impl Found {
    /// The newest release that passes `test`, or else the newest.
    pub(crate) fn prefer(&self, test: impl Fn(&Listed) -> bool) -> &Listed {
        self.named.iter().find(|release| test(release)).unwrap_or(&self.named[0])
    }
}

impl<'a> Reference<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        if let Some(hex) = text.strip_prefix("sha256:") {
            if hex.len() < 8 {
                return Err(Error::new(Kind::Invalid, "give at least 8 hex digits of a digest"));
            }
            return Ok(Self::Digest(hex.to_lowercase()));
        }
        let (name, version) =
            text.split_once('@').map_or((text, None), |(name, it)| (name, Some(it)));
        let version =
            version.map(str::parse).transpose().map_err(|bad| Error::new(Kind::Invalid, bad))?;
        let (publisher, id) =
            name.split_once('/').map_or((None, name), |(who, id)| (Some(who), id));
        Ok(Self::Name { publisher, id: id.to_lowercase(), version })
    }

    fn allows(&self, release: &Listed) -> bool {
        match self {
            Self::Name { version, .. } => version.as_ref().is_none_or(|it| *it == release.version),
            Self::Digest(start) => release.digest.hex().starts_with(start),
        }
    }
}

impl Viewer {
    /// Finds what `text` names. If several bundles answer to it, the error lists them.
    pub(crate) fn find(&self, text: &str, among: Among) -> Result<Found> {
        let reference = Reference::parse(text.trim())?;
        let mut bundles = self.candidates(&reference)?;
        let is_own = |bundle: &BundleKey| bundle.publisher == self.me;
        match among {
            Among::Own if !bundles.is_empty() && !bundles.iter().any(is_own) => {
                return Err(Error::new(
                    Kind::Forbidden,
                    format!("{text} is another publisher's bundle"),
                ));
            }
            Among::Own => bundles.retain(is_own),
            Among::Others if !bundles.iter().all(is_own) => bundles.retain(|it| !is_own(it)),
            _ => {}
        }

        let mut found = Vec::new();
        for bundle in &bundles {
            let shelf = self.shelf(bundle)?;
            let named: Vec<_> =
                shelf.releases.iter().filter(|it| reference.allows(it)).cloned().collect();
            if named.iter().any(|release| self.is_within_reach(release)) {
                found.push(Found { shelf, named });
            }
        }
        if found.len() > 1 {
            let choices =
                found.iter().map(|it| format!("\n  {}", self.reference(&it.named[0].bundle())));
            let message = format!("{text} could be any of:{}", choices.collect::<String>());
            return Err(Error::new(Kind::Invalid, message).hint("name one of them in full"));
        }
        found.pop().ok_or_else(|| {
            Error::new(Kind::NotFound, format!("no bundle is known as {text}"))
                .hint("see `bundlefabric list`, and `bundlefabric show ID` for a bundle's versions")
        })
    }

    /// The installed, unrevoked release that `text` names.
    pub(crate) fn usable(&self, text: &str) -> Result<Listed> {
        let found = self.find(text, Among::All)?;
        let release = self.unrevoked(found.prefer(|it| it.installed))?;
        if release.installed {
            return Ok(release.clone());
        }
        Err(Error::new(Kind::Conflict, format!("{} is not installed", self.title(release)))
            .hint(format!("run `bundlefabric fetch {}`", self.pinned(release)?.reference)))
    }

    /// Settles a word that may be a REF or a path. A folder of documents often has the name of the
    /// bundle built from it, so the path wins only if a bundle is right there or the REF is unknown.
    pub(crate) fn target<'a>(
        &self,
        reference: Option<&'a str>,
        path: Option<&'a Path>,
    ) -> Option<Target<'a>> {
        let is_unknown = |text| self.find(text, Among::All).is_err();
        match (reference, path) {
            (None, path) => path.map(Target::Path),
            (Some(text), Some(path))
                if path.is_file() || path.join(layout::MANIFEST).exists() || is_unknown(text) =>
            {
                Some(Target::Path(path))
            }
            (Some(text), _) => Some(Target::Reference(text)),
        }
    }

    fn candidates(&self, reference: &Reference) -> Result<BTreeSet<BundleKey>> {
        Ok(match reference {
            Reference::Name { publisher, id, .. } => {
                let has_id = |key: &str| key.split('/').nth(1) == Some(id);
                let by_publisher = |bundle: &BundleKey| {
                    let name = self.publisher(bundle.publisher).to_lowercase();
                    publisher.is_none_or(|wanted| name == wanted.to_lowercase())
                };
                let bundles =
                    [catalog::bundles(&self.view, has_id)?, library::bundles(&self.view, has_id)?];
                bundles.into_iter().flatten().filter(by_publisher).collect()
            }
            Reference::Digest(start) => {
                let has_digest =
                    |key: &str| key.split('/').nth(2).is_some_and(|hex| hex.starts_with(start));
                let installed = library::all(&self.view)?.into_iter();
                let installed =
                    installed.filter(|it| it.digest.hex().starts_with(start)).map(|it| it.bundle);
                installed.chain(catalog::bundles(&self.view, has_digest)?).collect()
            }
        })
    }
}

/// What a command that takes `REF|PATH` works on.
pub(crate) enum Target<'a> {
    Reference(&'a str),
    Path(&'a Path),
}
