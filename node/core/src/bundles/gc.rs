//! `gc`: freeing the content that nothing uses.

use std::{collections::BTreeSet, time::Duration};

use api::{
    Kind,
    bundles::{Freed, Gc},
};
use protocol::{BundleKey, ReleaseKey, VerifiedRelease};
use rayon::prelude::*;
use store::{
    blobs::{Garbage, Idle},
    records::{Snapshot, View},
};

use super::unfinished;
use crate::{Actor, Error, Node, Result, audit::Note, blocking, catalog, library, tasks};

/// How long each waits for content to be left alone. `gc` outwaits a transfer that has stalled.
const GC_WAITS: Duration = Duration::from_secs(30);
const REMOVE_WAITS: Duration = Duration::from_secs(2);

impl Node {
    /// Frees the content, checkouts and unfinished downloads of all that is not in use.
    pub async fn gc(&self, actor: &Actor, Gc {}: Gc) -> Result<Freed> {
        let idle = self.idle(GC_WAITS).await?;
        let bytes = idle.free(Garbage::Everything, self.let_go(|_| true)?).await?
            + self.free_vectors().await?
            + blocking(|| self.free_snapshots())?;
        let note = Note::new(actor.name(), "bundle.collected", format!("{bytes} bytes freed"));
        self.ledger.change(|change| {
            unfinished::forget_all(change)?;
            self.ledger.audit(change, note)
        })?;
        Ok(Freed { bytes })
    }

    /// The same for one bundle.
    pub(super) async fn free(&self, bundle: &BundleKey) -> Result<()> {
        self.forget_build(bundle);
        let idle = self.idle(REMOVE_WAITS).await?;
        let releases = {
            let view = self.ledger.read()?;
            let announced = catalog::cards(&view, bundle)?.into_iter().map(|card| card.key());
            let stored = library::all_held(&view)?.into_iter().filter(|it| it.bundle == *bundle);
            releases(&view, announced.chain(stored).collect())?
        };
        idle.free(Garbage::Of(releases), self.let_go(|key| key.bundle == *bundle)?).await?;
        Ok(())
    }

    /// Stops mirroring `keys`, and frees what is not in use of them.
    pub(super) async fn free_mirrored(&self, keys: &BTreeSet<ReleaseKey>) -> Result<()> {
        let idle = self.idle(REMOVE_WAITS).await?;
        self.ledger
            .change(|change| keys.iter().try_for_each(|key| library::unmirror(change, key)))?;
        let releases = blocking(|| releases(&self.ledger.read()?, keys.clone()))?;
        idle.free(Garbage::Of(releases), self.let_go(|_| false)?).await?;
        Ok(())
    }

    async fn idle(&self, patience: Duration) -> Result<Idle> {
        tokio::time::timeout(patience, self.blobs.idle()).await.map_err(|_| {
            Error::new(Kind::Unavailable, "content is being stored, read or transferred")
                .hint("run `bundlefabric gc` when that is done")
        })
    }

    /// Drops the records of the stored releases that pass `test` and are not in use. Gives the
    /// releases whose content must stay. Call it only while the store is [`Idle`].
    fn let_go(&self, test: impl Fn(&ReleaseKey) -> bool) -> Result<Vec<VerifiedRelease>> {
        let mut keep = blocking(|| self.in_use(&self.ledger.read()?))?;
        self.ledger.change(|change| {
            for key in library::all_held(change)? {
                if test(&key) && !keep.contains(&key) {
                    library::forget(change, &key)?;
                } else {
                    keep.insert(key);
                }
            }
            Ok(())
        })?;
        blocking(|| releases(&self.ledger.read()?, keep))
    }

    fn in_use(&self, view: &impl View) -> Result<BTreeSet<ReleaseKey>> {
        let mut used = self.named_by_installs(view)?;
        used.extend(library::all(view)?.into_iter().map(|installed| installed.release));
        used.extend(tasks::pinned(view)?);
        used.extend(library::all_mirrored(view)?);
        let own = self.me().hex();
        for bundle in catalog::bundles(view, |key| key.starts_with(&own))? {
            for key in catalog::cards(view, &bundle)?.iter().map(|card| card.key()) {
                if catalog::revoked(view, &key)?.is_none() {
                    used.insert(key);
                }
            }
        }
        Ok(used)
    }
}

/// Those of `keys` that this node knows, each as its content was checked if it is stored.
fn releases(view: &Snapshot, keys: BTreeSet<ReleaseKey>) -> Result<Vec<VerifiedRelease>> {
    let find = |key| match library::held(view, key)? {
        None => catalog::release(view, key),
        stored => Ok(stored),
    };
    // Each has its signature checked.
    keys.par_iter().filter_map(|key| find(key).transpose()).collect()
}
