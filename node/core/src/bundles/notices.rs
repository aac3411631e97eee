//! What `status` and `list` say of followed and mirrored bundles. Working it out takes a look at
//! each of those, so it is kept until something changes that it rests on.

use std::sync::{Arc, Mutex};

use protocol::ReleaseKey;

use super::{Viewer, follow, open};
use crate::{Node, Result, blocking, catalog, events, lock, trust::Roster};

#[derive(Default)]
pub(crate) struct Notices {
    followed: Kept<Vec<(ReleaseKey, String)>>,
    left_out: Kept<usize>,
}

#[derive(Default)]
struct Kept<T>(Mutex<Option<(Basis, T)>>);

#[derive(PartialEq)]
struct Basis {
    last_event: u64,
    last_statement: u64,
    roster: Arc<Roster>,
    /// What else it rests on.
    more: Vec<u64>,
}

impl<T: Clone> Kept<T> {
    fn or(&self, viewer: &Viewer, more: Vec<u64>, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let basis = Basis {
            last_event: events::last(&viewer.view)?,
            last_statement: catalog::position(&viewer.view)?,
            roster: viewer.roster.clone(),
            more,
        };
        if let Some((_, known)) = lock(&self.0).as_ref().filter(|(was, _)| *was == basis) {
            return Ok(known.clone());
        }
        let value = blocking(work)?;
        *lock(&self.0) = Some((basis, value.clone()));
        Ok(value)
    }
}

impl Node {
    /// What following has turned up that needs the owner, by bundle.
    pub(crate) fn follow_notices(&self, viewer: &Viewer) -> Result<Vec<(ReleaseKey, String)>> {
        if viewer.pins().is_some() {
            return viewer.follow_notices();
        }
        let revisions = vec![follow::revision(&viewer.view)?, open::revision(&viewer.view)?];
        self.notices.followed.or(viewer, revisions, || viewer.follow_notices())
    }

    /// What to tell the owner if the quota for mirrors is too small.
    pub(crate) fn mirror_warning(&self, viewer: &Viewer) -> Result<Option<String>> {
        let quota = self.home.config()?.mirror_quota();
        let count = || Ok(viewer.mirror_plan(quota.as_u64())?.left_out);
        let left_out = self.notices.left_out.or(viewer, vec![quota.as_u64()], count)?;
        Ok((left_out > 0).then(|| {
            format!(
                "bundles that are not mirrored for lack of room: {left_out}; raise `mirror_quota` in config.yaml from {quota}"
            )
        }))
    }
}
