//! Bundles as the owner sees them: under the owner's names, with this node's scores.

use std::{path::Path, sync::Arc};

use api::{
    Kind,
    bundles::{Bundle, State},
};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use protocol::{Audience, BundleKey, NodeName, PublicKey, ReleaseKey, Standing};
use store::records::Snapshot;

use super::{Listed, Shelf, follow, open, rate};
use crate::{Actor, Error, Node, Result, installs::Pins, library, resolve::tps, trust::Roster};

/// One consistent look at the records, with the friends and settings of that moment.
pub(crate) struct Viewer {
    pub view: Snapshot,
    pub me: PublicKey,
    pub roster: Arc<Roster>,
    /// What the node calls itself.
    pub name: NodeName,
    stack: Vec<String>,
    /// For a user, or under a project's lockfile, the only releases that it sees.
    pins: Option<Arc<Pins>>,
    /// Whether those are a user's.
    pub(super) is_guest: bool,
}

/// How near a publisher is to the owner, the farthest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Nearness {
    Stranger,
    Friend,
    Own,
}

impl Node {
    pub(crate) fn viewer(&self) -> Result<Viewer> {
        let (config, me) = (self.home.config()?, self.me());
        let (view, roster) = (self.ledger.read()?, self.trust.roster());
        let (name, stack) = (config.name(me), config.stack.0);
        Ok(Viewer { view, me, roster, name, stack, pins: None, is_guest: false })
    }

    /// A viewer that sees only what is open to `actor`, or what the lockfile in `project` names.
    pub(crate) fn viewer_in(&self, actor: &Actor, project: Option<&Path>) -> Result<Viewer> {
        let project = project.map(|path| self.allowed_path(actor, path)).transpose()?;
        let viewer = self.viewer()?;
        let pins = match self.open_to(&viewer.view, actor)? {
            Some(open) => Some(open),
            None => project.map(|project| self.projects.pins(project)).transpose()?,
        };
        Ok(Viewer { pins, is_guest: actor.is_guest(), ..viewer })
    }
}

impl Viewer {
    /// The same, seeing only what is installed.
    pub(crate) fn of_installed(self) -> Result<Self> {
        let releases = library::all(&self.view)?.into_iter().map(|it| it.release);
        let pins = releases.map(|release| (release.bundle.clone(), release)).collect();
        Ok(Self { pins: Some(Arc::new(pins)), ..self })
    }

    pub(crate) fn pins(&self) -> Option<&Arc<Pins>> {
        self.pins.as_ref()
    }

    /// The releases of `bundle`. In a project that is the locked one, which counts as installed if it is held.
    pub(crate) fn shelf(&self, bundle: &BundleKey) -> Result<Shelf> {
        let Some(pins) = &self.pins else { return Shelf::load(&self.view, bundle) };
        let pinned =
            pins.get(bundle).map(|key| Listed::find(&self.view, key)).transpose()?.flatten();
        Ok(Shelf {
            releases: Vec::from_iter(pinned.map(|it| Listed { installed: it.held, ..it })),
            origin: None,
        })
    }

    /// The release with that key.
    pub(crate) fn listed(&self, key: &ReleaseKey) -> Result<Listed> {
        let gone =
            || Error::new(Kind::Conflict, format!("{} was removed", self.reference(&key.bundle)));
        Listed::find(&self.view, key)?.ok_or_else(gone)
    }

    /// A release as it stands now, for the reply to a change.
    pub(crate) fn describe(&self, key: &ReleaseKey) -> Result<Bundle> {
        self.bundle(&self.listed(key)?)
    }

    pub(crate) fn nearness(&self, publisher: PublicKey) -> Nearness {
        match self.roster.friend(publisher) {
            _ if publisher == self.me => Nearness::Own,
            Some(_) => Nearness::Friend,
            None => Nearness::Stranger,
        }
    }

    /// The owner's name for a publisher. What a release calls its publisher is never used for this.
    pub(crate) fn publisher(&self, key: PublicKey) -> String {
        self.roster.publisher(self.me, key)
    }

    pub(crate) fn reference(&self, bundle: &BundleKey) -> String {
        self.roster.reference(self.me, bundle)
    }

    /// The reference and the version, as messages name a release.
    pub(crate) fn title(&self, release: &Listed) -> String {
        format!("{} {}", self.reference(&release.bundle()), release.version)
    }

    /// The path of trust, in words.
    pub(crate) fn trust(&self, release: &Listed) -> String {
        let heard = match release.via.map(|via| self.roster.friend(via)) {
            _ if self.is_guest => "an admin has installed it".into(),
            Some(Some(friend)) => format!("heard of through your friend {}", friend.label()),
            Some(None) => "heard of through someone who is no longer your friend".into(),
            None => "came as a file, or from the node named with --node".into(),
        };
        match self.nearness(release.public_key) {
            Nearness::Own if self.is_guest => "this node".into(),
            Nearness::Own => "yours".into(),
            Nearness::Friend if self.is_guest => {
                format!("this node's friend {}", self.publisher(release.public_key))
            }
            Nearness::Friend => format!("your friend {}", self.publisher(release.public_key)),
            Nearness::Stranger if let Some(reason) = &release.retired => {
                format!("a key that is retired, and no longer to be trusted: {reason}")
            }
            Nearness::Stranger => {
                format!("a stranger who claims the name \"{}\"; {heard}", release.publisher)
            }
        }
    }

    /// False for what a blocked or retired key announced, or a former friend to friends.
    pub(crate) fn is_within_reach(&self, release: &Listed) -> bool {
        release.held
            || release.public_key == self.me
            || match self.roster.standing(release.public_key) {
                _ if release.retired.is_some() => false,
                Standing::Friend(_) => true,
                Standing::Stranger => release.audience == Audience::Public,
                Standing::Blocked => false,
            }
    }

    pub(crate) fn bundle(&self, release: &Listed) -> Result<Bundle> {
        let age = today().duration_since(release.verified()).as_hours() / 24;
        let runs = library::runs(&self.view, &release.bundle())?;
        Ok(Bundle {
            reference: self.reference(&release.bundle()),
            id: release.id.clone(),
            version: release.version.clone(),
            publisher: self.publisher(release.public_key),
            public_key: release.public_key,
            digest: release.digest,
            description: release.description.clone(),
            size: release.size,
            files: release.files,
            audience: release.audience,
            state: match release {
                Listed { revoked: Some(_), .. } => State::Revoked,
                Listed { installed: true, .. } => State::Installed,
                _ if library::is_mirrored(&self.view, &release.key())? => State::Mirrored,
                _ => State::Announced,
            },
            tps: tps(age, runs, &release.stack, &self.stack),
            status: release.status,
            stale: age > 365,
            rating: rate::rating(&self.view, &release.bundle())?.filter(|_| !self.is_guest),
            open_to: open::openness(&self.view, release)?,
            permissions: release.permissions.clone().into(),
            issued_at: release.issued_at,
            revoked: release.revoked.clone(),
            reach: None,
            change: None,
            followed: follow::is_followed(&self.view, &release.bundle())?,
            notes: Vec::new(),
        })
    }

    /// Like [`Self::bundle`], with a reference that names this very release.
    pub(crate) fn pinned(&self, release: &Listed) -> Result<Bundle> {
        let bundle = self.bundle(release)?;
        Ok(Bundle { reference: bundle.pinned_reference(), ..bundle })
    }

    /// Refuses a revoked release. It offers another, and never takes one by itself.
    pub(crate) fn unrevoked<'a>(&self, release: &'a Listed) -> Result<&'a Listed> {
        let Some(reason) = &release.revoked else { return Ok(release) };
        let error =
            Error::new(Kind::Conflict, format!("{} was revoked: {reason}", self.title(release)));
        let shelf = self.shelf(&release.bundle())?;
        let other = shelf.published().find(|other| other.revoked.is_none());
        Err(match other {
            Some(other) => error.hint(format!(
                "{} is not revoked; to use it, run `bundlefabric fetch {}`",
                other.version,
                self.pinned(other)?.reference
            )),
            None => error,
        })
    }
}

pub(super) fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}
