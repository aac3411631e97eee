//! The access log. A request only queues its line; one task writes them in batches.

use std::time::Duration;

use node::Node;
use prometheus::IntCounter;
use tokio::{
    sync::mpsc::{self, Receiver, Sender},
    task::{JoinHandle, block_in_place},
};
use tokio_util::sync::CancellationToken;

use super::Visit;

/// Lines past this many are dropped, since a slow disk must not hold up requests or fill memory.
const QUEUED: usize = 16_384;
const BETWEEN_WRITES: Duration = Duration::from_millis(50);

pub(super) struct AccessLog {
    queue: Sender<Visit>,
    dropped: IntCounter,
}

/// The task that writes the log.
pub(crate) struct Writer {
    task: JoinHandle<()>,
    closing: CancellationToken,
}

impl AccessLog {
    pub(super) fn open(node: Node, dropped: IntCounter) -> (Self, Writer) {
        let ((queue, visits), closing) = (mpsc::channel(QUEUED), CancellationToken::new());
        let task = tokio::spawn(write(node, visits, dropped.clone(), closing.clone()));
        (Self { queue, dropped }, Writer { task, closing })
    }

    pub(super) fn add(&self, visit: Visit) {
        if self.queue.try_send(visit).is_err() {
            self.dropped.inc();
        }
    }
}

impl Writer {
    /// Returns once all that is queued is written.
    pub(crate) async fn finish(self) {
        self.closing.cancel();
        if let Err(panic) = self.task.await {
            tracing::warn!("the access log broke off: {panic}");
        }
    }
}

async fn write(
    node: Node,
    mut visits: Receiver<Visit>,
    dropped: IntCounter,
    closing: CancellationToken,
) {
    loop {
        let mut batch = Vec::new();
        tokio::select! {
            biased;
            _ = visits.recv_many(&mut batch, QUEUED) => {}
            () = closing.cancelled() => {}
        }
        if batch.is_empty() {
            return;
        }
        if let Err(error) = block_in_place(|| node.log_access(&lines(&batch))) {
            // Once: the daemon's own log is on the same disk.
            if dropped.get() == 0 {
                tracing::warn!("the access log loses lines: {error}");
            }
            dropped.inc_by(batch.len() as u64);
        }
        if tokio::time::timeout(BETWEEN_WRITES, closing.cancelled()).await.is_ok() {
            visits.close();
        }
    }
}

fn lines(visits: &[Visit]) -> Vec<u8> {
    let mut lines = Vec::new();
    for visit in visits {
        serde_json::to_writer(&mut lines, visit).expect("a visit is plain data");
        lines.push(b'\n');
    }
    lines
}
