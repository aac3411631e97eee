//! Indexes of exact releases: a project's, or one that is not the installed release of its bundle.
//!
//! Each set has an index of its own, so nothing outside it can show in a result or sway a score.

use std::{collections::VecDeque, fs, sync::Arc};

use protocol::Digest;
use store::index::Index;

use super::Search;
use crate::{Result, blocking, bundles::Listed, events, installs::Pins};

/// How many such indexes are kept, open and on disk.
const KEPT: usize = 8;

/// The open ones, the latest first: the releases asked for, the last event then, and the index.
#[derive(Default)]
pub(super) struct Recent(VecDeque<(Arc<Pins>, u64, Index)>);

impl Search {
    /// An index of those of `pins` that are known and not revoked.
    pub(crate) async fn index_of(&self, pins: Arc<Pins>) -> Result<Index> {
        let mut recent = self.pinned.lock().await;
        let view = self.ledger.read()?;
        let last = events::last(&view)?;
        recent.0.retain(|(_, seen, _)| *seen == last);
        if let Some((.., index)) = recent.0.iter().find(|(asked, ..)| *asked == pins) {
            return Ok(index.clone());
        }

        let releases = pins.values().filter_map(|key| Listed::find(&view, key).transpose());
        let mut releases = releases.collect::<Result<Vec<_>>>()?;
        releases.retain(|release| release.revoked.is_none());
        let name: String =
            releases.iter().map(|it| format!("{} {}\n", it.key(), it.held)).collect();
        let folder = self.folder.join("pinned").join(Digest::of(name.as_bytes()).hex());
        let index = blocking(|| -> Result<Index> {
            let index = Index::open(&folder)?;
            if index.position() == 0 {
                let (mut edit, mut whole) = (index.edit()?, true);
                for release in &releases {
                    edit.remove(&release.bundle());
                    whole &= self.add(&mut edit, &release.release(&view)?, release.held)?;
                }
                // One with a bundle left out is made again next time.
                edit.commit(whole.into())?;
                self.drop_old();
            }
            Ok(index)
        })?;
        recent.0.push_front((pins, last, index.clone()));
        recent.0.truncate(KEPT);
        Ok(index)
    }

    /// They are derived, and an open one keeps its files, so a failure here costs only space.
    fn drop_old(&self) {
        let folders = fs::read_dir(self.folder.join("pinned")).into_iter().flatten().flatten();
        let mut folders: Vec<_> = folders
            .map(|it| (it.metadata().and_then(|it| it.modified()).ok(), it.path()))
            .collect();
        folders.sort();
        folders.iter().rev().skip(KEPT).for_each(|(_, folder)| drop(fs::remove_dir_all(folder)));
    }
}
