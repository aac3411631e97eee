//! Fetching and serving content.
//!
//! A stream starts with what is wanted: a length in two bytes, then the CBOR of an [`Ask`]. The
//! holder answers with one byte. If that grants it, the store takes over.

mod download;
mod holders;
mod upload;

use std::{io, time::Duration};

use libp2p::StreamProtocol;
use protocol::{Pass, ReleaseTag};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub use self::{download::DownloadError, holders::Holders};
pub(crate) use self::{download::Downloads, holders::Download, upload::serve};

pub(crate) const PROTOCOL: StreamProtocol = StreamProtocol::new("/bundlefabric/transfer/3");
pub(crate) const GRANTED: u8 = 1;
const REFUSED: u8 = 0;

/// How long a stream may take to get to the holder's answer, retries included.
const OPENING: Duration = Duration::from_secs(10);

/// A release, and the asker's right to it. Neither tells anything to a node outside its audience.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ask {
    pub(crate) tag: ReleaseTag,
    passes: Vec<Pass>,
}

impl Ask {
    async fn write(&self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        let body = cbor4ii::serde::to_vec(Vec::new(), self).map_err(io::Error::other)?;
        let length = u16::try_from(body.len()).map_err(io::Error::other)?;
        stream.write_all(&[&length.to_be_bytes()[..], &body].concat()).await?;
        stream.flush().await
    }

    pub(crate) async fn read(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        let mut body = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut body).await?;
        cbor4ii::serde::from_slice(&body).map_err(io::Error::other)
    }
}
