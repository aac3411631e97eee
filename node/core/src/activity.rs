//! Long jobs that are under way, for progress bars.

use std::sync::{
    Arc, Mutex, Weak,
    atomic::{AtomicU64, Ordering},
};

use api::status::{Activity, GetActivity};

use crate::{Actor, Node, Result, lock};

#[derive(Default)]
pub(crate) struct Activities(Mutex<Vec<Weak<Progress>>>);

/// One job. It is listed for as long as it is held.
pub(crate) struct Progress {
    what: String,
    total: u64,
    done: AtomicU64,
}

impl Activities {
    pub(crate) fn begin(&self, what: String, total: u64) -> Arc<Progress> {
        let progress = Arc::new(Progress { what, total, done: AtomicU64::new(0) });
        let mut all = lock(&self.0);
        all.retain(|job| job.strong_count() > 0);
        all.push(Arc::downgrade(&progress));
        progress
    }
}

impl Progress {
    pub(crate) fn set(&self, done: u64) {
        self.done.store(done.min(self.total), Ordering::Relaxed);
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Ordering::Relaxed);
    }
}

impl Node {
    /// Lists the long jobs that are under way.
    pub async fn activity(&self, _: &Actor, _: GetActivity) -> Result<Vec<Activity>> {
        let show = |job: Arc<Progress>| Activity {
            what: job.what.clone(),
            done: job.done.load(Ordering::Relaxed),
            total: job.total,
        };
        Ok(lock(&self.activities.0).iter().filter_map(Weak::upgrade).map(show).collect())
    }
}
