//! Waiting for the disk.

use std::{fs::File, io, panic::resume_unwind, path::Path, thread};

/// A sync that runs while more is written, so that little is left to wait for at the end.
#[derive(Default)]
pub(super) struct Syncing(Option<thread::JoinHandle<io::Result<()>>>);

impl Syncing {
    pub(super) fn is_busy(&self) -> bool {
        self.0.as_ref().is_some_and(|thread| !thread.is_finished())
    }

    /// Starts on `file` once the last has ended. A failure of either is kept for [`Self::wait`].
    pub(super) fn start(&mut self, file: File) {
        let earlier = self.wait();
        self.0 = Some(thread::spawn(move || earlier.and_then(|()| file.sync_data())));
    }

    pub(super) fn wait(&mut self) -> io::Result<()> {
        self.0.take().map_or(Ok(()), |thread| thread.join().unwrap_or_else(|it| resume_unwind(it)))
    }
}

/// Makes the names in a folder durable.
pub(super) fn sync_folder(dir: &Path) -> io::Result<()> {
    File::open(dir)?.sync_all()
}
