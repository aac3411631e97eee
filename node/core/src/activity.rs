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
    total: AtomicU64,
    in_bytes: bool,
    done: AtomicU64,
}

impl Activities {
    /// A job of `total` bytes.
    pub(crate) fn begin(&self, what: String, total: u64) -> Arc<Progress> {
        self.list(what, total, true)
    }

    /// A job of `total` things.
    pub(crate) fn count(&self, what: String, total: u64) -> Arc<Progress> {
        self.list(what, total, false)
    }

    fn list(&self, what: String, total: u64, in_bytes: bool) -> Arc<Progress> {
        let progress = Arc::new(Progress { what, total: total.into(), in_bytes, done: 0.into() });
        let mut all = lock(&self.0);
        all.retain(|job| job.strong_count() > 0);
        all.push(Arc::downgrade(&progress));
        progress
    }
}

impl Progress {
    pub(crate) fn set(&self, done: u64) {
        self.done.store(done.min(self.total.load(Ordering::Relaxed)), Ordering::Relaxed);
    }

    /// Whether `done` lies in another twentieth of the job than what was set last.
    pub(crate) fn is_a_step_to(&self, done: u64) -> bool {
        let step = (self.total.load(Ordering::Relaxed) / 20).max(1);
        done / step != self.done.load(Ordering::Relaxed) / step
    }

    /// For a job that finds more to do as it goes.
    pub(crate) fn set_of(&self, done: u64, total: u64) {
        self.total.store(total, Ordering::Relaxed);
        self.set(done);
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
            total: job.total.load(Ordering::Relaxed),
            in_bytes: job.in_bytes,
        };
        Ok(lock(&self.activities.0).iter().filter_map(Weak::upgrade).map(show).collect())
    }
}
