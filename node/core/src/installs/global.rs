//! Global skills change as their bundles are fetched.

use std::collections::BTreeSet;

use api::{bundles::Bundle, installs::Place};
use store::records::Table;

use super::{choose, report, write::Job};
use crate::{Actor, Node};

/// Where the owner's global skills are. The daemon's own environment need not say.
pub(super) const GLOBAL: Table<str, Place> = Table::new("installs.global");

impl Node {
    /// Brings global skills to the releases that were just installed, and notes that on each.
    pub(crate) async fn refresh_global(&self, actor: &Actor, bundles: &mut [Bundle]) {
        // A token or an admin may publish under the node's key, but not write into the owner's home.
        if !actor.owns_machine() || bundles.is_empty() {
            return;
        }
        let refresh = async {
            let Some(place) = GLOBAL.get(&self.ledger.read()?, "place")? else {
                return Ok(Vec::new());
            };
            let _turn = self.installing.lock().await;
            let _lease = self.blobs.lease().await;
            let viewer = self.viewer()?;
            let mut site = self.site(actor, place)?;
            let touched: BTreeSet<_> = bundles.iter().map(|it| (it.public_key, &it.id)).collect();
            let mut jobs = Vec::new();
            for (name, old) in
                site.lock.skills.iter().filter(|(_, it)| touched.contains(&(it.publisher, &it.id)))
            {
                let shelf = viewer.shelf(&old.key().bundle)?;
                let new = shelf
                    .installed()
                    .filter(|it| it.digest != old.digest)
                    .map(|it| choose::lock_entry(it, old.agents.clone()));
                jobs.extend(
                    new.map(|locked| Job { report: report(&viewer, name, &locked), locked }),
                );
            }
            self.write_skills(actor, &mut site, &mut jobs, false).await.map(|()| jobs)
        };
        match refresh.await {
            Err(error) => bundles
                .iter_mut()
                .take(1)
                .for_each(|it| it.notes.push(format!("global skills were not updated: {error}"))),
            Ok(jobs) => {
                for Job { locked, report } in jobs {
                    let Some(bundle) = bundles
                        .iter_mut()
                        .find(|it| (it.public_key, &it.id) == (locked.publisher, &locked.id))
                    else {
                        continue;
                    };
                    bundle.notes.extend(
                        report
                            .problems
                            .is_empty()
                            .then(|| format!("updated the global skill {}", report.name)),
                    );
                    bundle.notes.extend(report.notes.into_iter().chain(report.problems));
                }
            }
        }
    }
}
