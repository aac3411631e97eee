//! Which bundles were published together, so that publishing a folder again can say which have gone.

use std::{collections::BTreeSet, path::Path};

use api::bundles::{Bundle, Change};
use protocol::BundleId;
use serde::{Deserialize, Serialize};
use store::records::{Order, Table};

use crate::{Node, Result};

const TREES: Table<u64, Tree> = Table::new("trees");

/// Maintainers publish one tree from different clones, so it is known by its ids, not its path.
#[derive(Serialize, Deserialize)]
struct Tree {
    name: String,
    ids: BTreeSet<BundleId>,
}

impl Node {
    /// Notes that `folder` has `ids`, and gives the unrevoked bundles that it had before and lacks.
    pub(super) fn gone_from(&self, folder: &Path, ids: BTreeSet<BundleId>) -> Result<Vec<Bundle>> {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let viewer = self.viewer()?;
        let (mut number, mut before, mut most) = (None, BTreeSet::new(), 0);
        TREES.walk(&viewer.view, 0, Order::Rising, |at, tree| {
            let shared = tree.ids.intersection(&ids).count();
            if shared > most && (tree.name == name || 2 * shared > tree.ids.len()) {
                (number, before, most) = (Some(at), tree.ids, shared);
            }
            true
        })?;

        let mut gone = Vec::new();
        for id in before.difference(&ids) {
            if let Some(last) =
                viewer.shelf(&self.own(id))?.published().next().filter(|it| it.revoked.is_none())
            {
                let notes = vec![format!(
                    "it is no longer in {name}, and stays published until you revoke it"
                )];
                gone.push(Bundle { change: Some(Change::Gone), notes, ..viewer.bundle(last)? });
            }
        }
        let tree = Tree {
            name,
            ids: ids.into_iter().chain(gone.iter().map(|it| it.id.clone())).collect(),
        };
        if tree.ids != before {
            self.ledger.change(|change| {
                Ok(TREES.put(change, &number.unwrap_or(TREES.last(change)? + 1), &tree)?)
            })?;
        }
        Ok(gone)
    }
}
