//! A buffered stream that gives up on a silent peer.

use std::{io, time::Duration};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufStream};

use crate::blobs::TransferError;

const STALL: Duration = Duration::from_secs(20);
const BUFFER: usize = 64 << 10;

pub(super) struct Wire<S> {
    stream: BufStream<S>,
    /// How long one read or write may go without moving a byte.
    pub(super) patience: Duration,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Wire<S> {
    pub(super) fn new(stream: S) -> Self {
        Self { stream: BufStream::with_capacity(BUFFER, BUFFER, stream), patience: STALL }
    }

    pub(super) async fn read_array<const N: usize>(&mut self) -> Result<[u8; N], TransferError> {
        let mut array = [0; N];
        within(self.patience, self.stream.read_exact(&mut array)).await?;
        Ok(array)
    }

    /// Reads a size, and refuses it if it is over `most`.
    pub(super) async fn read_size(&mut self, most: u64) -> Result<u64, TransferError> {
        let size = u64::from_le_bytes(self.read_array().await?);
        if size > most { Err(TransferError::TooManyBytes) } else { Ok(size) }
    }

    pub(super) async fn read(&mut self, size: u64) -> Result<Bytes, TransferError> {
        let mut bytes = Vec::with_capacity(size as usize);
        let mut rest = (&mut self.stream).take(size);
        while rest.limit() > 0 {
            if within(self.patience, rest.read_buf(&mut bytes)).await? == 0 {
                return Err(TransferError::Broken(io::ErrorKind::UnexpectedEof.into()));
            }
        }
        Ok(bytes.into())
    }

    pub(super) async fn write(&mut self, bytes: &[u8]) -> Result<(), TransferError> {
        for chunk in bytes.chunks(BUFFER) {
            within(self.patience, self.stream.write_all(chunk)).await?;
        }
        Ok(())
    }

    /// Writes the size of `bytes`, then them.
    pub(super) async fn write_sized(&mut self, bytes: &[u8]) -> Result<(), TransferError> {
        self.write(&(bytes.len() as u64).to_le_bytes()).await?;
        self.write(bytes).await
    }

    pub(super) async fn flush(&mut self) -> Result<(), TransferError> {
        within(self.patience, self.stream.flush()).await
    }

    /// Sends what is buffered, and closes our half of the stream.
    pub(super) async fn finish(&mut self) -> Result<(), TransferError> {
        within(self.patience, self.stream.shutdown()).await
    }
}

async fn within<T>(
    patience: Duration,
    step: impl Future<Output = io::Result<T>>,
) -> Result<T, TransferError> {
    let result = tokio::time::timeout(patience, step).await.map_err(|_| TransferError::Stalled)?;
    result.map_err(TransferError::Broken)
}
