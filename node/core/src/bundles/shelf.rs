//! All that this node knows of one bundle: the catalog and the library, side by side.

use std::{cmp::Reverse, ops::Deref};

use api::Kind;
use protocol::{BundleKey, Slot, VerifiedRelease};
use store::records::View;

use crate::{
    Error, Result,
    catalog::{self, Card},
    library::{self, Origin},
};

/// The releases of one bundle, the newest first.
#[derive(Debug, Clone)]
pub(crate) struct Shelf {
    pub releases: Vec<Listed>,
    /// What the installed release was built from.
    pub origin: Option<Origin>,
}

/// One content of a bundle, under its latest signing.
#[derive(Debug, Clone)]
pub(crate) struct Listed {
    pub card: Card,
    pub installed: bool,
    /// It is the owner's, and was never published.
    pub draft: bool,
    /// The publisher's reason, if it is revoked.
    pub revoked: Option<String>,
}

impl Shelf {
    pub(crate) fn load(view: &impl View, bundle: &BundleKey) -> Result<Self> {
        let installed = library::installed(view, bundle)?;
        let digest = installed.as_ref().map(|it| it.digest);
        let (draft, origin) = installed.map_or((None, None), |it| (it.draft, it.origin));
        let published = catalog::cards(view, bundle)?;
        let draft = draft.filter(|_| published.iter().all(|card| Some(card.digest) != digest));

        let cards =
            published.into_iter().map(|card| (card, false)).chain(draft.map(|it| (it.card, true)));
        let listed = cards.map(|(card, draft)| {
            let revoked = catalog::revoked(view, &card.key())?;
            Ok(Listed { installed: Some(card.digest) == digest, draft, revoked, card })
        });
        let mut releases = listed.collect::<Result<Vec<_>>>()?;
        releases.sort_by_key(|release| Reverse((release.sequence, release.digest)));
        Ok(Self { releases, origin })
    }

    pub(crate) fn installed(&self) -> Option<&Listed> {
        self.releases.iter().find(|release| release.installed)
    }

    /// The published releases, the newest first.
    pub(crate) fn published(&self) -> impl Iterator<Item = &Listed> {
        self.releases.iter().filter(|release| !release.draft)
    }

    /// The newest release, if it is newer than the installed one and can be fetched.
    pub(crate) fn update(&self) -> Option<&Listed> {
        self.releases.first().filter(|newest| !newest.installed && newest.revoked.is_none())
    }

    /// The release that stands for the bundle in a search. Never an older one than was installed.
    pub(crate) fn current(&self) -> Option<&Listed> {
        self.installed().filter(|installed| installed.revoked.is_none()).or(self.update())
    }

    /// The highest sequence seen.
    pub(crate) fn sequence(&self) -> Option<u64> {
        self.releases.first().map(|newest| newest.sequence)
    }
}

impl Listed {
    /// A release that came in a file, and need not be in the catalog.
    pub(crate) fn of_file(view: &impl View, release: &VerifiedRelease) -> Result<Self> {
        let installed = library::installed(view, &release.bundle())?;
        Ok(Self {
            card: Card::new(release, None),
            installed: installed.is_some_and(|it| it.digest == release.digest),
            draft: false,
            revoked: catalog::revoked(view, &release.key())?,
        })
    }

    /// The release itself, with its signature checked again.
    pub(crate) fn release(&self, view: &impl View) -> Result<VerifiedRelease> {
        let statement = if self.draft {
            library::installed(view, &self.bundle())?.and_then(|it| it.draft).map(|it| it.statement)
        } else {
            catalog::statement(view, &Slot::Release(self.key()))?
        };
        let release = statement.map(VerifiedRelease::try_from).transpose()?;
        release.filter(|release| release.key() == self.key()).ok_or_else(|| {
            Error::new(
                Kind::Internal,
                format!("the record of {} {} is damaged", self.id, self.version),
            )
        })
    }
}

impl Deref for Listed {
    type Target = Card;

    fn deref(&self) -> &Card {
        &self.card
    }
}
