//! The releases whose content this node has, and the one of each bundle that is installed.
//!
//! A release is *held* from the moment that its content is stored under consent. The installed one
//! is what search and `ask` use; the others stay for the projects and tasks that pinned them.

use std::{collections::BTreeSet, path::PathBuf};

use api::events::EventKind;
use protocol::{
    Audience, BundleKey, Digest, ReleaseKey, Statement, VerifiedBundle, VerifiedRelease,
};
use serde::{Deserialize, Serialize};
use store::records::{Change, RecordError, Rows, Table, View};

use crate::{
    Result,
    catalog::{self, Card},
    events::{self, Event},
    feed,
};

const INSTALLED: Table<str, Installed> = Table::new("library.installed");
pub(crate) const INSTALLED_ROWS: Rows = INSTALLED.rows("");
/// By release key: the signing that the content was checked against.
const HELD: Table<str, Statement> = Table::new("library.held");
/// By release key: content that is here only to be passed on. It has no consent to be used.
const MIRRORED: Table<str, Statement> = Table::new("library.mirrored");
/// The bundles that the owner does not want passed on.
const UNSEEDED: Table<str, ()> = Table::new("library.unseeded");
/// How often this node has run each bundle.
const RUNS: Table<str, u64> = Table::new("library.runs");

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Installed {
    pub release: ReleaseKey,
    /// Set if it is the owner's and was never published, so that the catalog does not have it.
    pub draft: Option<Card>,
    pub origin: Option<Origin>,
}

/// What the factory built a bundle from. It stays on this node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// Real paths, and URLs as their text, without credentials.
    pub sources: Vec<PathBuf>,
    /// A hash of the documents as they were.
    pub documents: Digest,
    /// The names of those that were taken, if it was built for intents and not from them all.
    #[serde(default)]
    pub only: Option<BTreeSet<String>>,
    /// What a model wrote for it. A refresh keeps that.
    #[serde(default)]
    pub authored: Option<pipeline::Authored>,
}

impl Origin {
    /// What to say of a bundle that was built for intents, and so may lack most of its sources.
    pub(crate) fn shortfall(&self) -> Option<String> {
        let taken = self.only.as_ref()?.len();
        Some(format!(
            "it has only the documents that bore on what was asked ({taken}); `bundlefabric build` takes all"
        ))
    }

    /// Whether the sources are still as they were, given what they are `now`.
    pub(crate) fn is_as(&self, now: &Self) -> bool {
        (&self.sources, self.documents) == (&now.sources, now.documents)
    }
}

/// Records that the content of `bundle` is here. It must be durable already: a record must never
/// point at bytes that a crash could lose.
pub(crate) fn hold(change: &Change, bundle: &VerifiedBundle) -> Result<()> {
    let release = bundle.release();
    HELD.put(change, &release.key().to_string(), release.statement())?;
    catalog::fusions::link(change, release)?;
    if release.audience != Audience::Owner {
        catalog::tag(change, &release.key())?;
    }
    events::record(change, &Event::Stored(release.bundle()))
}

/// Holds `bundle`, and makes it the installed release in place of any other.
pub(crate) fn install(
    change: &Change,
    bundle: &VerifiedBundle,
    origin: Option<Origin>,
) -> Result<()> {
    hold(change, bundle)?;
    let (release, key) = (bundle.release(), bundle.release().key());
    let draft = catalog::card(change, &key)?.is_none().then(|| Card::new(release, None));
    let same = installed(change, &key.bundle)?.filter(|it| it.release == key);
    let origin = origin.or(same.and_then(|same| same.origin));
    let bundle = key.bundle.clone();
    INSTALLED.put(change, &bundle.to_string(), &Installed { release: key, draft, origin })?;
    feed::record_bundle(change, EventKind::BundleInstalled, &bundle)
}

/// Leaves `bundle` with no installed release. Its releases are held until they are forgotten.
pub(crate) fn remove(change: &Change, bundle: &BundleKey) -> Result<()> {
    INSTALLED.remove(change, &bundle.to_string())?;
    events::record(change, &Event::Removed(bundle.clone()))
}

/// Drops the record of a release that is not installed, so that its content may be freed.
pub(crate) fn forget(change: &Change, key: &ReleaseKey) -> Result<()> {
    Ok(HELD.remove(change, &key.to_string())?)
}

pub(crate) fn installed(view: &impl View, bundle: &BundleKey) -> Result<Option<Installed>> {
    Ok(INSTALLED.get(view, &bundle.to_string())?)
}

pub(crate) fn is_held(view: &impl View, key: &ReleaseKey) -> Result<bool> {
    Ok(HELD.has(view, &key.to_string())?)
}

/// A held release, with its signature checked again.
pub(crate) fn held(view: &impl View, key: &ReleaseKey) -> Result<Option<VerifiedRelease>> {
    Ok(HELD.get(view, &key.to_string())?.map(VerifiedRelease::try_from).transpose()?)
}

/// The held and the mirrored releases of one bundle.
pub(crate) fn stored_of(view: &impl View, bundle: &BundleKey) -> Result<Vec<VerifiedRelease>> {
    let prefix = format!("{bundle}/");
    let stored = [HELD.under(view, &prefix)?, MIRRORED.under(view, &prefix)?];
    stored.into_iter().flatten().map(|it| Ok(it.try_into()?)).collect()
}

/// Whether the owner lets the releases of `bundle` be passed on.
pub(crate) fn seeds(view: &impl View, bundle: &BundleKey) -> Result<bool> {
    Ok(!UNSEEDED.has(view, &bundle.to_string())?)
}

pub(crate) fn set_seeding(change: &Change, bundle: &BundleKey, seeds: bool) -> Result<()> {
    let key = bundle.to_string();
    Ok(if seeds { UNSEEDED.remove(change, &key) } else { UNSEEDED.put(change, &key, &()) }?)
}

pub(crate) fn is_seeded(view: &impl View, key: &ReleaseKey) -> Result<bool> {
    Ok(is_held(view, key)? && seeds(view, &key.bundle)?)
}

/// Records that the content of `bundle` is here, durably, for others to fetch.
pub(crate) fn mirror(change: &Change, bundle: &VerifiedBundle) -> Result<()> {
    let release = bundle.release();
    MIRRORED.put(change, &release.key().to_string(), release.statement())?;
    catalog::tag(change, &release.key())
}

pub(crate) fn unmirror(change: &Change, key: &ReleaseKey) -> Result<()> {
    Ok(MIRRORED.remove(change, &key.to_string())?)
}

pub(crate) fn is_mirrored(view: &impl View, key: &ReleaseKey) -> Result<bool> {
    Ok(MIRRORED.has(view, &key.to_string())?)
}

pub(crate) fn all_mirrored(view: &impl View) -> Result<BTreeSet<ReleaseKey>> {
    Ok(MIRRORED.keys(view, |_| true)?.iter().filter_map(|key| key.parse().ok()).collect())
}

pub(crate) fn all_held(view: &impl View) -> Result<Vec<ReleaseKey>> {
    Ok(HELD.keys(view, |_| true)?.iter().filter_map(|key| key.parse().ok()).collect())
}

pub(crate) fn all(view: &impl View) -> Result<Vec<Installed>> {
    Ok(INSTALLED.all(view)?)
}

/// Those that the factory has built. The others are not decoded.
pub(crate) fn built(view: &impl View) -> Result<Vec<Installed>> {
    let mut built = Vec::new();
    INSTALLED_ROWS.skim(view, "", "", |_, row| {
        if !row.ends_with(br#","origin":null}"#) {
            built.push(serde_json::from_slice(row).map_err(RecordError::from));
        }
        true
    })?;
    Ok(built.into_iter().collect::<Result<_, RecordError>>()?)
}

/// The installed bundles whose key, as text, passes `test`.
pub(crate) fn bundles(view: &impl View, test: impl Fn(&str) -> bool) -> Result<Vec<BundleKey>> {
    Ok(INSTALLED.keys(view, test)?.iter().filter_map(|key| key.parse().ok()).collect())
}

pub(crate) fn runs(view: &impl View, bundle: &BundleKey) -> Result<u64> {
    Ok(RUNS.get(view, &bundle.to_string())?.unwrap_or_default())
}

pub(crate) fn count_run(change: &Change, bundle: &BundleKey) -> Result<()> {
    Ok(RUNS.put(change, &bundle.to_string(), &(runs(change, bundle)? + 1))?)
}
