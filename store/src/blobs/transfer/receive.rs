//! The receiver's side of a transfer.

use std::{
    collections::HashSet,
    future::pending,
    panic::resume_unwind,
    sync::mpsc::{RecvTimeoutError, channel},
    thread,
    time::Duration,
};

use protocol::{BlobHash, Hashes, VerifiedBundle, VerifiedRelease};
use rayon::prelude::*;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::watch,
};

use super::{
    ABSENT, FIRST_FILE, GRANTED,
    intake::Intake,
    partial::{Begun, Partial},
    request::Request,
    wire::{STALL, Wire, converse},
};
use crate::blobs::{
    BlobError, Blobs, PER_THREAD, PIECE, Reader, TransferError,
    load::{HashSequence, largest_sums},
};

/// How often a waiting sender is told that we are still checking what we have.
const STILL_HERE: Duration = Duration::from_secs(5);
/// How often progress is told, at most.
const TELL_EVERY: Duration = Duration::from_millis(10);

/// What the sender need not supply of one blob.
enum Have {
    All(Hashes),
    /// Most often, no piece.
    Only(Begun),
}

struct Download<'a> {
    release: &'a VerifiedRelease,
    stored: &'a Reader,
    partial: &'a Partial,
    /// The blobs that count as received if they are in the store.
    credit: HashSet<BlobHash>,
    begun: HashSet<BlobHash>,
    progress: watch::Sender<u64>,
}

impl Blobs {
    /// Fetches the content of `release`, makes it durable, and checks it as [`Self::load`] does.
    /// `progress` is told how many of the release's `size` bytes are here.
    ///
    /// It skips what still verifies of the `held` releases of the same publisher and id, and of
    /// what earlier tries at this release received. The sender must supply every other byte, even
    /// if the store has it: else a publisher could learn of another's private files, or gain them,
    /// by naming their hashes.
    pub async fn receive(
        &self,
        release: &VerifiedRelease,
        held: &[VerifiedRelease],
        stream: impl AsyncRead + AsyncWrite + Unpin,
        progress: impl Fn(u64),
    ) -> Result<VerifiedBundle, TransferError> {
        self.receive_within(STALL, release, held, stream, progress).await
    }

    pub(super) async fn receive_within(
        &self,
        patience: Duration,
        release: &VerifiedRelease,
        held: &[VerifiedRelease],
        stream: impl AsyncRead + AsyncWrite + Unpin,
        progress: impl Fn(u64),
    ) -> Result<VerifiedBundle, TransferError> {
        let partial = self.partial(release).await.map_err(BlobError::Write)?;
        let (stored, (told, mut arrived)) = (self.reader().await?, watch::channel(0));
        let held =
            Vec::from_iter(held.iter().filter(|it| it.bundle() == release.bundle()).cloned());
        let release = release.clone();
        let receiving = converse(stream, patience, move |wire| {
            let mut credit = partial.received();
            credit.extend(held.iter().flat_map(|it| stored.blobs_of(it).unwrap_or_default()));
            let (release, stored, partial) = (&release, &stored, &partial);
            let begun = partial.begun_blobs();
            Download { release, stored, partial, credit, begun, progress: told }.run(wire)
        });
        let telling = async {
            while arrived.changed().await.is_ok() {
                progress(*arrived.borrow_and_update());
                tokio::time::sleep(TELL_EVERY).await;
            }
            pending().await
        };
        let ended = tokio::select! {
            ended = receiving => ended,
            never = telling => never,
        };
        progress(*arrived.borrow());
        ended
    }
}

impl Download<'_> {
    fn run(&self, wire: &mut Wire) -> Result<VerifiedBundle, TransferError> {
        let mut intake = Intake::new(self.stored, self.partial, wire);
        let hashes = match self.take_missing(&mut intake) {
            Err(error @ TransferError::Store(_)) => return Err(error),
            Err(error) => return intake.save().map_err(Into::into).and(Err(error)),
            Ok(hashes) => hashes,
        };
        intake.finish()?;
        let stored = Reader::new(self.stored.disk.clone(), None).map_err(BlobError::Write)?;
        Ok(stored.check(self.release, stored.contents(self.release)?, hashes)?)
    }

    /// Gives the hashes of the files, in their order.
    fn take_missing(&self, intake: &mut Intake) -> Result<Vec<Hashes>, TransferError> {
        let release = self.release;
        // With nothing to skip, one request does, and saves a round trip.
        let asks_once = self.credit.is_empty() && self.begun.is_empty();
        let blobs = self.start(intake, asks_once)?;
        let have = match asks_once {
            true => blobs.iter().map(|_| Have::Only(Begun::default())).collect(),
            false => self.ask_for_the_rest(&blobs, intake.wire)?,
        };

        let mut rest = blobs.into_iter().zip(have);
        if let Some((sums, Have::Only(begun))) = rest.next() {
            intake.take(sums, begun, largest_sums(release), |_| ())?;
        }
        let (mut all, mut done) = (Vec::new(), 0);
        for (blob, have) in rest {
            let left = release.size - done;
            let hashes = match have {
                Have::All(hashes) if hashes.size > left => return Err(TransferError::TooManyBytes),
                Have::All(hashes) => hashes,
                Have::Only(begun) => {
                    let mut here = done + begun.pieces * PIECE;
                    intake.take(blob, begun, left, |bytes| {
                        here += bytes.len() as u64;
                        self.progress.send_replace(here);
                    })?
                }
            };
            done += hashes.size;
            self.progress.send_replace(done);
            all.push(hashes);
        }
        Ok(all)
    }

    /// Sends the first request, and gives the blobs that the root names.
    fn start(&self, intake: &mut Intake, asks_once: bool) -> Result<Vec<BlobHash>, TransferError> {
        let release = self.release;
        let root = self.credit.contains(&release.root).then(|| self.stored.root(release).ok());
        let first = match root.as_ref().and_then(Option::as_ref) {
            _ if asks_once => Request::of(0..FIRST_FILE + release.files as usize, true),
            None => Request::of(0..1, false),
            Some(_) => Request::default(),
        };
        intake.wire.write(&release.root.0)?;
        first.write(intake.wire)?;
        match intake.wire.read_array()? {
            [GRANTED] => {}
            [ABSENT] => return Err(TransferError::Absent),
            _ => return Err(TransferError::Refused),
        }
        let mut root = root.flatten().unwrap_or_default();
        if root.is_empty() {
            let most = HashSequence::size(release);
            intake.take(release.root, Begun::default(), most, |it| root.extend_from_slice(it))?;
        }
        let HashSequence { sums, files } = HashSequence::parse(&root, release)?;
        Ok([sums].into_iter().chain(files).collect())
    }

    /// Checks what is here of the blobs after the root, which may take long, and asks for all else.
    fn ask_for_the_rest(
        &self,
        blobs: &[BlobHash],
        wire: &mut Wire,
    ) -> Result<Vec<Have>, TransferError> {
        let (alive, ended) = channel::<()>();
        let have: Vec<_> = thread::scope(|scope| {
            let checking = scope.spawn(move || {
                let _alive = alive;
                blobs.par_iter().with_min_len(PER_THREAD).map(|it| self.have(*it)).collect()
            });
            while ended.recv_timeout(STILL_HERE) == Err(RecvTimeoutError::Timeout) {
                Request::default().write(wire)?;
            }
            Ok::<_, TransferError>(checking.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })?;
        let mut request = Request { is_last: true, ..Request::default() };
        for (at, have) in (1..).zip(&have) {
            if let Have::Only(begun) = have {
                request.push(at, begun.pieces);
            }
        }
        request.write(wire).map(|()| have)
    }

    /// Looks at the store only for a blob that has credit.
    fn have(&self, hash: BlobHash) -> Have {
        if self.credit.contains(&hash)
            && let Ok(hashes) = self.stored.open(hash).and_then(|blob| blob.hashes(hash))
        {
            return Have::All(hashes);
        }
        let begun = self.begun.contains(&hash).then(|| self.partial.begun(hash));
        Have::Only(begun.flatten().unwrap_or_default())
    }
}
