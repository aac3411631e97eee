//! The bundles that are installed: at most one release of each, with its content in the store.

use std::path::PathBuf;

use protocol::{BundleKey, Digest, Statement, VerifiedBundle};
use serde::{Deserialize, Serialize};
use store::records::{Change, Table, View};

use crate::{
    Result,
    catalog::{self, Card},
    events::{self, Event},
};

const INSTALLED: Table<str, Installed> = Table::new("library.installed");
/// How often this node has run each bundle.
const RUNS: Table<str, u64> = Table::new("library.runs");

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Installed {
    pub bundle: BundleKey,
    pub digest: Digest,
    /// Set if it is the owner's and was never published, so that the catalog does not have it.
    pub draft: Option<Draft>,
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Draft {
    pub card: Card,
    pub statement: Statement,
}

/// What the factory built a bundle from. It stays on this node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub sources: Vec<PathBuf>,
    /// A hash of the documents as they were.
    pub documents: Digest,
}

/// Records `bundle` in place of any other release of it. Its content must be durable already:
/// a record must never point at bytes that a crash could lose.
pub(crate) fn install(
    change: &Change,
    bundle: &VerifiedBundle,
    origin: Option<Origin>,
) -> Result<()> {
    let release = bundle.release();
    let draft = catalog::card(change, &release.key())?
        .is_none()
        .then(|| Draft { card: Card::new(release, None), statement: release.statement().clone() });
    let same = installed(change, &release.bundle())?.filter(|it| it.digest == release.digest);
    events::record(change, &Event::Installed(release.bundle()))?;
    let origin = origin.or(same.and_then(|same| same.origin));
    let entry = Installed { bundle: release.bundle(), digest: release.digest, draft, origin };
    Ok(INSTALLED.put(change, &entry.bundle.to_string(), &entry)?)
}

pub(crate) fn remove(change: &Change, bundle: &BundleKey) -> Result<()> {
    INSTALLED.remove(change, &bundle.to_string())?;
    events::record(change, &Event::Removed(bundle.clone()))
}

pub(crate) fn installed(view: &impl View, bundle: &BundleKey) -> Result<Option<Installed>> {
    Ok(INSTALLED.get(view, &bundle.to_string())?)
}

pub(crate) fn all(view: &impl View) -> Result<Vec<Installed>> {
    Ok(INSTALLED.all(view)?)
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
