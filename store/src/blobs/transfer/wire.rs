//! Lets a thread that may block talk over an async stream, and gives up on a silent peer.

use std::{future::pending, io, mem::take, time::Duration};

use futures::FutureExt;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    runtime::Handle,
    sync::mpsc::{Receiver, Sender, channel},
    time::timeout,
};

use crate::blobs::{TransferError, blocking};

/// How long one read or write may go without moving a byte.
pub(super) const STALL: Duration = Duration::from_secs(20);
/// Bytes change threads in chunks of this size, and so many may wait in each direction.
const CHUNK: usize = 120 << 10;
const WAITING: usize = 12;

/// The thread's end.
pub(super) struct Wire {
    inbox: Receiver<io::Result<Vec<u8>>>,
    /// A chunk, and how much of it has been read.
    unread: (Vec<u8>, usize),
    outbox: Option<Sender<Vec<u8>>>,
    unsent: Vec<u8>,
    patience: Duration,
}

/// Runs `talk` on a thread of its own, while this task moves its bytes. If the caller gives up,
/// `talk` finds its wire broken.
pub(super) async fn converse<T: Send + 'static>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    patience: Duration,
    talk: impl FnOnce(&mut Wire) -> Result<T, TransferError> + Send + 'static,
) -> Result<T, TransferError> {
    let ((heard, inbox), (outbox, said)) = (channel(WAITING), channel(WAITING));
    let (unread, unsent) = Default::default();
    let mut wire = Wire { inbox, unread, outbox: Some(outbox), unsent, patience };
    let talking = blocking(move || {
        // Even after a failure: the other side can use what came before it.
        let (result, flushed) = (talk(&mut wire), wire.flush());
        result.and_then(|value| flushed.map(|()| value))
    });
    let (from, to) = tokio::io::split(stream);
    let (result, written) = tokio::select! {
        both = async { tokio::join!(talking, speak(to, said, patience)) } => both,
        never = listen(from, heard).then(|()| pending()) => never,
    };
    match (result.map_err(TransferError::Broken)?, written) {
        (Ok(_) | Err(TransferError::Broken(_)), Err(cause)) => Err(cause),
        (result, _) => result,
    }
}

async fn listen(mut from: impl AsyncRead + Unpin, heard: Sender<io::Result<Vec<u8>>>) {
    while let Ok(room) = heard.reserve().await {
        let mut chunk = Vec::with_capacity(CHUNK);
        let mut read = from.read_buf(&mut chunk).await;
        // A stream gives one frame at a time, and each handover may wake the thread.
        while matches!(read, Ok(1..))
            && chunk.len() < CHUNK
            && let Some(more) = from.read_buf(&mut chunk).now_or_never()
        {
            read = more;
        }
        room.send(Ok(chunk));
        match read {
            Ok(1..) => {}
            Ok(0) => return,
            Err(error) => return drop(heard.send(Err(error)).await),
        }
    }
}

async fn speak(
    mut to: impl AsyncWrite + Unpin,
    mut said: Receiver<Vec<u8>>,
    patience: Duration,
) -> Result<(), TransferError> {
    while let Some(chunk) = said.recv().await {
        within(patience, to.write_all(&chunk)).await?;
        if said.is_empty() {
            within(patience, to.flush()).await?;
        }
    }
    within(patience, to.shutdown()).await
}

impl Wire {
    pub(super) fn read_array<const N: usize>(&mut self) -> Result<[u8; N], TransferError> {
        let mut array = [0; N];
        self.fill(&mut array).map(|()| array)
    }

    /// Reads a size, and refuses it if it is over `most`.
    pub(super) fn read_size(&mut self, most: u64) -> Result<u64, TransferError> {
        let size = u64::from_le_bytes(self.read_array()?);
        if size > most { Err(TransferError::TooManyBytes) } else { Ok(size) }
    }

    /// Reads `size` bytes in place of what `bytes` holds.
    pub(super) fn read(&mut self, size: u64, bytes: &mut Vec<u8>) -> Result<(), TransferError> {
        bytes.resize(size as usize, 0);
        self.fill(bytes)
    }

    fn fill(&mut self, mut bytes: &mut [u8]) -> Result<(), TransferError> {
        loop {
            let (chunk, done) = &mut self.unread;
            let (now, later) = bytes.split_at_mut(bytes.len().min(chunk.len() - *done));
            now.copy_from_slice(&chunk[*done..][..now.len()]);
            (*done, bytes) = (*done + now.len(), later);
            if bytes.is_empty() {
                return Ok(());
            }
            let ended = || Err(io::ErrorKind::UnexpectedEof.into());
            let next = self.inbox.recv().map(|chunk| chunk.unwrap_or_else(ended));
            self.unread = (Handle::current().block_on(within(self.patience, next))?, 0);
        }
    }

    pub(super) fn write(&mut self, mut bytes: &[u8]) -> Result<(), TransferError> {
        while self.unsent.len() + bytes.len() >= CHUNK {
            let (now, later) = bytes.split_at(CHUNK - self.unsent.len());
            self.unsent.reserve_exact(now.len());
            self.unsent.extend_from_slice(now);
            self.flush()?;
            bytes = later;
        }
        self.unsent.reserve_exact(CHUNK - self.unsent.len());
        self.unsent.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<(), TransferError> {
        let chunk = take(&mut self.unsent);
        if chunk.is_empty()
            || self.outbox.as_ref().is_some_and(|it| it.blocking_send(chunk).is_ok())
        {
            return Ok(());
        }
        Err(TransferError::Broken(io::ErrorKind::BrokenPipe.into()))
    }

    /// Sends what is buffered, and closes our half of the stream.
    pub(super) fn finish(&mut self) -> Result<(), TransferError> {
        self.flush().inspect(|()| self.outbox = None)
    }
}

async fn within<T>(
    patience: Duration,
    step: impl Future<Output = io::Result<T>>,
) -> Result<T, TransferError> {
    timeout(patience, step)
        .await
        .map_err(|_| TransferError::Stalled)?
        .map_err(TransferError::Broken)
}
