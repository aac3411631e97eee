//! `mirror: true`: standing consent to hold and serve a friend's bundles, without installing them.

use std::collections::BTreeSet;

use api::Kind;
use futures::{StreamExt, stream};
use protocol::PublicKey;

use super::{Listed, Viewer, fetch::SIDE_BY_SIDE};
use crate::{Error, Node, Result, audit::Note, blocking, catalog, library};

/// What a mirror should have, within its quota.
#[derive(Default)]
pub(super) struct Plan {
    releases: Vec<Listed>,
    /// Bundles whose latest release does not fit.
    pub left_out: usize,
}

impl Node {
    /// Frees what is no longer to be mirrored, and fetches what is. Fails if there is more to do.
    pub(crate) async fn keep_mirrors(&self) -> Result<()> {
        self.trust.known_roster()?;
        let (viewer, quota) = (self.viewer()?, self.home.config()?.mirror_quota().as_u64());
        let Plan { releases, .. } = blocking(|| viewer.mirror_plan(quota))?;
        let mut stale = library::all_mirrored(&viewer.view)?;
        let mut missing: Vec<_> = releases.iter().filter(|it| !stale.remove(&it.key())).collect();

        let freed = if stale.is_empty() { Ok(()) } else { self.free_mirrored(&stale).await };
        if freed.is_err() {
            // The quota holds all the same, so what could not be freed takes the place of the last.
            let size = |key| Ok(catalog::card(&viewer.view, key)?.map_or(0, |card| card.size));
            let stuck: u64 = stale.iter().map(size).sum::<Result<_>>()?;
            let mut total = stuck + releases.iter().map(|it| it.size).sum::<u64>();
            while let Some(last) = missing.pop_if(|_| total > quota) {
                total -= last.size;
            }
        }
        drop(viewer);
        let fetched = stream::iter(0..missing.len()).map(|at| self.mirror_one(missing[at]));
        let fetched: Vec<_> = fetched.buffered(SIDE_BY_SIDE).collect().await;
        fetched.into_iter().chain([freed]).collect()
    }

    async fn mirror_one(&self, listed: &Listed) -> Result<()> {
        let is_wanted =
            || self.trust.roster().friend(listed.public_key).is_some_and(|it| it.mirror);
        if !is_wanted() {
            return Ok(());
        }
        let (release, title) = {
            let viewer = self.viewer()?;
            (listed.release(&viewer.view)?, viewer.title(listed))
        };
        let _lease = self.blobs.lease().await;
        let bundle = match self.stored(&release).await? {
            Some(Ok(bundle)) => bundle,
            _ => self.download(&release, &title).await?,
        };
        self.ledger.change(|change| {
            if catalog::revoked(change, &release.key())?.is_some() {
                return Err(Error::new(Kind::Conflict, format!("{title} was revoked")));
            }
            library::mirror(change, &bundle)?;
            let note = Note::new("mirror", "bundle.mirrored", title.clone());
            self.ledger.audit(change, note.checked(release.key()))
        })
    }
}

impl Viewer {
    /// Each bundle's latest release comes before any earlier one, and each friend gets an even share.
    pub(super) fn mirror_plan(&self, mut room: u64) -> Result<Plan> {
        let mut queue = Vec::new();
        for friend in self.mirrored_friends() {
            let mut releases = Vec::new();
            for bundle in self.bundles_of(friend)? {
                let standing = self.shelf(&bundle)?.releases.into_iter();
                releases
                    .extend(standing.filter(|it| !it.draft && it.revoked.is_none()).enumerate());
            }
            releases.sort_by_key(|(age, release)| (*age, release.size));
            let mut share = 0;
            queue.extend(releases.into_iter().map(|(age, release)| {
                share += release.size;
                ((age, share), release)
            }));
        }
        queue.sort_by_key(|(rank, _)| *rank);

        let mut plan = Plan::default();
        for ((age, _), release) in queue {
            match room.checked_sub(release.size) {
                Some(left) => {
                    room = left;
                    plan.releases.push(release);
                }
                None => plan.left_out += usize::from(age == 0),
            }
        }
        Ok(plan)
    }

    fn mirrored_friends(&self) -> BTreeSet<PublicKey> {
        let keys = self.roster.entries().iter().filter_map(|entry| entry.key());
        keys.filter(|key| self.roster.friend(*key).is_some_and(|it| it.mirror)).collect()
    }
}
