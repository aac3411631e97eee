//! Which bundles users may see and run: what a manifest says, unless an admin has said otherwise.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use api::{Kind, bundles::Bundle, events::EventKind, users::OpenBundle};
use protocol::{BundleKey, Openness, VerifiedRelease};
use store::records::{Change, Table, View};

use super::{Among, Listed, Shelf};
use crate::{Actor, Error, Node, Result, audit::Note, events, feed, installs::Pins, lock};

/// An admin's word. By bundle, so that it lasts over its releases.
const OPENED: Table<str, Openness> = Table::new("library.opened");
/// How often that has changed.
const REVISION: Table<str, u64> = Table::new("library.opened.revision");

/// The open releases as they were last worked out, which takes a look at every open bundle.
#[derive(Default)]
pub(crate) struct Opened(Mutex<BTreeMap<Openness, Known>>);

struct Known {
    /// The last event of a bundle, and the revision.
    as_of: (u64, u64),
    releases: Arc<Pins>,
}

impl Opened {
    /// The releases that are at `least` that open.
    pub(super) fn at_least(&self, view: &impl View, least: Openness) -> Result<Arc<Pins>> {
        let as_of = (events::last(view)?, revision(view)?);
        if let Some(known) = lock(&self.0).get(&least).filter(|known| known.as_of == as_of) {
            return Ok(known.releases.clone());
        }
        let mut releases = Pins::new();
        for bundle in feed::ever_open(view)? {
            if let Some(release) = Shelf::load(view, &bundle)?.installed()
                && openness(view, release)? >= least
            {
                releases.insert(bundle, release.key());
            }
        }
        let releases = Arc::new(releases);
        lock(&self.0).insert(least, Known { as_of, releases: releases.clone() });
        Ok(releases)
    }
}

impl Node {
    /// Opens or closes a bundle, or leaves that to its manifest again.
    pub async fn open_bundle(&self, actor: &Actor, call: OpenBundle) -> Result<Bundle> {
        let viewer = self.viewer()?;
        let listed = viewer.find(&call.reference, Among::All)?.prefer(|it| it.installed).clone();
        if call.to > Some(Openness::Owner) && !viewer.unrevoked(&listed)?.installed {
            let absent = format!("{} is not installed", viewer.title(&listed));
            return Err(Error::new(Kind::Conflict, absent).hint("fetch or add it first"));
        }
        let (bundle, reference) = (listed.bundle().to_string(), viewer.reference(&listed.bundle()));
        self.ledger.change(|change| {
            let (event, whom) = match call.to {
                None => ("bundle.opened", "as its manifest says"),
                Some(Openness::Owner) => ("bundle.closed", "to users"),
                Some(Openness::Users) => ("bundle.opened", "to users"),
                Some(Openness::Public) => ("bundle.opened", "to users and demo users"),
            };
            match call.to {
                Some(openness) => OPENED.put(change, &bundle, &openness)?,
                None => OPENED.remove(change, &bundle)?,
            }
            REVISION.put(change, "revision", &(revision(change)? + 1))?;
            feed::record_bundle(change, EventKind::BundleChanged, &listed.bundle())?;
            self.ledger
                .audit(change, Note::new(actor.name(), event, format!("{reference}, {whom}")))
        })?;
        self.viewer()?.describe(&listed.key())
    }

    /// The only releases that a guest sees. None for anyone else.
    pub(super) fn open_to(&self, view: &impl View, actor: &Actor) -> Result<Option<Arc<Pins>>> {
        match actor.channel() {
            Some(at) => self.reach_of(at).map(Some),
            None => actor.needs_open().map(|least| self.opened.at_least(view, least)).transpose(),
        }
    }

    /// Refuses to go on with a release whose bundle was closed to `actor` after their task chose it.
    pub(crate) fn check_open(&self, actor: &Actor, release: &VerifiedRelease) -> Result<()> {
        let (view, sources) = (self.ledger.read()?, &release.manifest().fused_from);
        let Some(open) = self.open_to(&view, actor)? else { return Ok(()) };
        // A fusion that was made for the task is never installed, and is as open as its sources.
        let is_fused_of_open = release.public_key == self.me()
            && !Listed::unlisted(&view, release)?.installed
            && !sources.is_empty()
            && sources.iter().all(|it| open.contains_key(&it.bundle));
        if open.contains_key(&release.bundle()) || is_fused_of_open {
            return Ok(());
        }
        Err(Error::new(Kind::Forbidden, format!("{} is no longer open to you", release.id)))
    }
}

/// Only what is installed is open, so no user's intent leads to a fetch.
pub(super) fn openness(view: &impl View, release: &Listed) -> Result<Openness> {
    if !release.installed || release.revoked.is_some() {
        return Ok(Openness::Owner);
    }
    once_installed(view, release)
}

/// How open `release` is from when it is installed.
pub(super) fn once_installed(view: &impl View, release: &Listed) -> Result<Openness> {
    match OPENED.get(view, &release.bundle().to_string())?.or(release.open_to) {
        Some(openness) => Ok(openness),
        None => Ok(release.release(view)?.manifest().open_to),
    }
}

/// That of the installed release of `bundle`.
pub(crate) fn openness_of(view: &impl View, bundle: &BundleKey) -> Result<Openness> {
    Shelf::load(view, bundle)?.installed().map_or(Ok(Openness::Owner), |it| openness(view, it))
}

/// What next comes under the id of a removed bundle may be something else, so an opening ends with it.
pub(super) fn forget(change: &Change, bundle: &BundleKey) -> Result<()> {
    if OPENED.get(change, &bundle.to_string())? > Some(Openness::Owner) {
        OPENED.remove(change, &bundle.to_string())?;
    }
    Ok(())
}

pub(super) fn revision(view: &impl View) -> Result<u64> {
    Ok(REVISION.get(view, "revision")?.unwrap_or_default())
}
