//! Lines: lasting exchanges of messages between a node and its workers. What is said on one, and who
//! may say it, is the node's affair.
//!
//! A message is a length in four bytes, then JSON. The caller's first is its greeting, which the
//! other side takes up with one byte. A line breaks with its connection, so a peer that has died or
//! gone silent needs no heartbeat to be noticed.

use std::{io, sync::Arc, time::Duration};

use futures::StreamExt;
use libp2p::{Stream, StreamProtocol};
use libp2p_stream::OpenStreamError;
use protocol::PublicKey;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    time::{sleep, timeout},
};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};

use crate::{Address, CallError, Mesh, id, quota::Quota, reach};

const PROTOCOL: StreamProtocol = StreamProtocol::new("/bundlefabric/line/1");
const TAKEN_UP: u8 = 1;
/// Anyone may send a greeting.
const GREETING_BYTES: u32 = 1 << 10;
/// Room for a long journal.
const MESSAGE_BYTES: u32 = 1 << 30;
const OPENING: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_millis(2);
const LONGEST_RETRY: Duration = Duration::from_millis(500);

/// An authenticated, encrypted stream to one peer. Dropping it hangs up.
pub struct Line(Compat<Stream>);

impl Mesh {
    /// Opens a line to `peer`, dialling if need be.
    pub async fn open_line(
        &self,
        peer: PublicKey,
        addresses: &[Address],
        greeting: &impl Serialize,
    ) -> Result<Line, CallError> {
        let greet = async || -> Result<_, OpenStreamError> {
            let mut line = Line(self.node.swarm.open_stream(peer, PROTOCOL).await?.compat());
            line.send(greeting).await?;
            line.0.read_u8().await?;
            Ok(line)
        };
        // The peer drops streams when it is full, and libp2p does in a burst.
        let insist = async {
            let mut pause = FIRST_RETRY;
            loop {
                reach::connect(&self.node, peer, addresses).await?;
                match greet().await {
                    Ok(line) => return Ok(line),
                    Err(OpenStreamError::UnsupportedProtocol(_)) => {
                        return Err(CallError::Incompatible);
                    }
                    Err(error) => tracing::debug!(%error, "a line was not taken up"),
                }
                sleep(pause).await;
                pause = LONGEST_RETRY.min(pause * 2);
            }
        };
        timeout(OPENING, insist).await.unwrap_or(Err(CallError::TimedOut))
    }

    /// From now on gives each line that a peer opens, with its greeting, to `answer`. Until this is
    /// called the node takes none. Call it once.
    pub fn answer_lines<G, F>(
        &self,
        answer: impl Fn(PublicKey, G, Line) -> F + Send + Sync + 'static,
    ) where
        G: DeserializeOwned + Send,
        F: Future<Output = ()> + Send,
    {
        let (node, answer, quota) = (self.node.clone(), Arc::new(answer), Quota::new());
        let mut streams = node.swarm.accept(PROTOCOL);
        self.node.spawn(async move {
            while let Some((peer, stream)) = streams.next().await {
                let Some(peer) = id::public_key(peer) else { continue };
                let Some(turn) = quota.turn(peer, node.is_friend(peer)) else { continue };
                let (mut line, answer) = (Line(stream.compat()), answer.clone());
                node.spawn(async move {
                    let Ok(Ok(greeting)) = timeout(OPENING, line.take_up()).await else { return };
                    drop(turn);
                    answer(peer, greeting, line).await
                });
            }
        });
    }
}

impl Line {
    /// Sends one message.
    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        let length = u32::try_from(body.len()).map_err(io::Error::other)?;
        self.0.write_all(&[&length.to_be_bytes()[..], &body].concat()).await?;
        self.0.flush().await
    }

    /// Sends the last message, and hangs up once the peer has, so that none of it is lost.
    pub async fn finish(mut self, message: &impl Serialize) -> io::Result<()> {
        self.send(message).await?;
        Ok(timeout(OPENING, self.closed()).await?)
    }

    /// Waits for one message. If the wait is given up, the line is of no further use.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.receive_at_most(MESSAGE_BYTES).await
    }

    /// Returns when a peer that has nothing to say has hung up. The wait may be given up.
    pub async fn closed(&mut self) {
        self.0.read_u8().await.ok();
    }

    /// The bare stream, for content.
    pub fn into_stream(self) -> impl AsyncRead + AsyncWrite + Unpin {
        self.0
    }

    async fn take_up<G: DeserializeOwned>(&mut self) -> io::Result<G> {
        let greeting = self.receive_at_most(GREETING_BYTES).await?;
        self.0.write_u8(TAKEN_UP).await?;
        self.0.flush().await.map(|()| greeting)
    }

    async fn receive_at_most<T: DeserializeOwned>(&mut self, most: u32) -> io::Result<T> {
        let (length, mut body) = (self.0.read_u32().await?, Vec::new());
        if length > most {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the message is too long"));
        }
        (&mut self.0).take(length.into()).read_to_end(&mut body).await?;
        Ok(serde_json::from_slice(&body)?)
    }
}
