//! What `status` and `doctor` say of the queue, the workers and the front node.

use api::{
    doctor::{Checkup, Health},
    status::Status,
    workers::{Worker, WorkerStatus},
};

use super::{QueueServer, joining::employer, tickets::Tickets};
use crate::{
    Node, Result,
    doctor::{amiss, cause, failed, fine},
    lock,
};

const INVITE: &str = "run `bundlefabric worker invite NAME`, or take `queue` out of the config";

impl Node {
    /// Fills in what `status` has about workers.
    pub(crate) fn describe_workers(&self, status: &mut Status) -> Result<()> {
        let workers = self.workers()?;
        status.workers = workers.len();
        status.workers_ready = workers.iter().filter(|it| is_ready(it)).count();
        status.front = employer(&self.ledger.read()?)?.map(|it| it.shown());
        let of_front = self.tasks.dispatch.get().and_then(|dispatch| {
            let nobody = "no worker is ready; see `bundlefabric worker list`";
            dispatch.fault().or((status.workers_ready == 0).then(|| nobody.into()))
        });
        status.warnings.extend(of_front.map(|why| format!("tasks wait: {why}")));
        status
            .warnings
            .extend(self.shift_trouble().map(|why| format!("this worker takes no tasks: {why}")));
        Ok(())
    }

    pub(crate) async fn check_workers(&self, queue: Option<&QueueServer>) -> Vec<Checkup> {
        let mut found = Vec::from_iter(self.check_front());
        let Some(queue) = queue else { return found };
        let reached = async { Tickets::open(&queue.access(&self.keyring)?, self.me()).await };
        let is_in_force = self.tasks.dispatch.get().is_some_and(|it| it.server == *queue);
        found.push(match reached.await {
            Err(fault) => failed("queue", "does not answer", &fault),
            Ok(_) if !is_in_force => {
                let cause = cause(
                    "`queue` is read when the daemon starts",
                    "start it, or stop and start it",
                );
                amiss("queue", Health::Note, "answers, and is not in use", [cause])
            }
            Ok(_) => fine("queue", format!("answers at {}", queue.url)),
        });
        if is_in_force {
            found.extend(check_all(&self.workers().unwrap_or_default()));
        }
        found
    }

    fn check_front(&self) -> Option<Checkup> {
        let front = lock(&self.tasks.shift).as_ref()?.front.shown();
        let subject = format!("front node {}", front.name);
        Some(match self.shift_trouble() {
            None => fine(&subject, format!("gives tasks to this node, as {}", front.worker)),
            Some(why) => {
                let cause = cause(why, "see docs/workers.md");
                amiss(&subject, Health::Fault, "gives this node no tasks", [cause])
            }
        })
    }

    fn shift_trouble(&self) -> Option<String> {
        lock(&self.tasks.shift).as_ref()?.trouble()
    }
}

fn is_ready(worker: &Worker) -> bool {
    matches!(worker.status, WorkerStatus::Idle | WorkerStatus::Working)
}

/// A worker that is away is a fault only if no other is there.
fn check_all(workers: &[Worker]) -> Vec<Checkup> {
    if workers.is_empty() {
        let cause = cause("tasks wait until one is", INVITE);
        return vec![amiss("workers", Health::Fault, "are not enrolled", [cause])];
    }
    let away = if workers.iter().any(is_ready) { Health::Note } else { Health::Fault };
    let check = |worker: &Worker| {
        let subject = format!("worker {}", worker.name);
        let there = "run `bundlefabric doctor` on that machine";
        match (&worker.trouble, worker.at_once) {
            (Some(why), _) => amiss(&subject, away, "takes no tasks", [cause(why, there)]),
            (None, Some(most)) => {
                fine(&subject, format!("runs {} of up to {most} tasks", worker.tasks.len()))
            }
            (None, None) => {
                amiss(&subject, away, "is offline", [cause("it is not connected", there)])
            }
        }
    };
    workers.iter().map(check).collect()
}
