//! Fetching and serving content.
//!
//! A stream starts with the release that is wanted: publisher, digest, the length of the id in one
//! byte, and the id. The holder answers with one byte. If that grants it, the store takes over.

use std::{io, sync::Arc, time::Duration};

use futures::StreamExt;
use libp2p::{Stream, StreamProtocol};
use libp2p_stream::{IncomingStreams, OpenStreamError};
use protocol::{BundleKey, Digest, PublicKey, ReleaseKey, VerifiedBundle, VerifiedRelease};
use store::blobs::{BlobError, TransferError};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};

use crate::{Address, NodeId, Unreachable, id, node::Node, reach};

pub(crate) const PROTOCOL: StreamProtocol = StreamProtocol::new("/bundlefabric/transfer/1");
pub(crate) const GRANTED: u8 = 1;
pub(crate) const REFUSED: u8 = 0;

/// Downloads that run at once; more wait their turn.
pub(crate) const DOWNLOADS: usize = 8;
const UPLOADS_TO_FRIENDS: usize = 32;
const UPLOADS_TO_STRANGERS: usize = 16;

/// How long a stream may take to get to the holder's answer, retries included.
const OPENING: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_millis(2);
const LONGEST_RETRY: Duration = Duration::from_millis(500);

/// Why a release's content was not fetched.
#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("the publisher can't be reached: {0}")]
    Unreachable(#[from] Unreachable),
    #[error("the publisher does not offer that release to this node")]
    Refused,
    #[error("the publisher did not take the request in time; it may be busy")]
    Busy,
    #[error("the publisher speaks a protocol that this version does not know")]
    Incompatible,
    #[error(transparent)]
    Interrupted(TransferError),
    #[error("the publisher sent bad content: {0}")]
    BadContent(TransferError),
    #[error(transparent)]
    Store(BlobError),
}

impl From<TransferError> for DownloadError {
    fn from(error: TransferError) -> Self {
        use TransferError::{Broken, Invalid, Refused, Stalled, Store, TooManyBytes, WrongBytes};
        match error {
            Refused => Self::Refused,
            Stalled | Broken(_) => Self::Interrupted(error),
            WrongBytes | TooManyBytes | Invalid(_) => Self::BadContent(error),
            Store(error) => Self::Store(error),
        }
    }
}

pub(crate) async fn download(
    node: &Node,
    release: &VerifiedRelease,
    held: &[VerifiedRelease],
    addresses: &[Address],
    progress: impl Fn(u64),
) -> Result<VerifiedBundle, DownloadError> {
    // Before the queue, so that all who wait for an offline publisher fail together.
    reach::connect(node, release.public_key, addresses).await?;
    let _turn = node.downloads.acquire().await;
    let opened = timeout(OPENING, open(node, &release.key(), addresses)).await;
    let stream = opened.map_err(|_| DownloadError::Busy)??;
    Ok(node.blobs.receive(release, held, stream, progress).await?)
}

/// Tries until there is an answer. A holder drops streams when it is full, and libp2p does in a burst.
async fn open(
    node: &Node,
    key: &ReleaseKey,
    addresses: &[Address],
) -> Result<Compat<Stream>, DownloadError> {
    let mut pause = FIRST_RETRY;
    loop {
        reach::connect(node, key.bundle.publisher, addresses).await?;
        match ask(node, key).await {
            Ok((GRANTED, stream)) => return Ok(stream),
            Ok(_) => return Err(DownloadError::Refused),
            Err(OpenStreamError::UnsupportedProtocol(_)) => {
                return Err(DownloadError::Incompatible);
            }
            Err(error) => tracing::debug!(%error, "a transfer was not taken up"),
        }
        sleep(pause).await;
        pause = LONGEST_RETRY.min(pause * 2);
    }
}

async fn ask(node: &Node, key: &ReleaseKey) -> Result<(u8, Compat<Stream>), OpenStreamError> {
    let ReleaseKey { bundle: BundleKey { publisher, id }, digest } = key;
    let mut stream = node.swarm.open_stream(*publisher, PROTOCOL).await?.compat();
    let id = id.as_str().as_bytes();
    stream.write_all(&[&publisher.0[..], &digest.0, &[id.len() as u8], id].concat()).await?;
    stream.flush().await?;
    Ok((stream.read_u8().await?, stream))
}

pub(crate) async fn read_key(stream: &mut Compat<Stream>) -> io::Result<ReleaseKey> {
    let (mut publisher, mut digest) = (PublicKey([0; 32]), Digest([0; 32]));
    stream.read_exact(&mut publisher.0).await?;
    stream.read_exact(&mut digest.0).await?;
    let mut id = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut id).await?;
    let id = String::from_utf8_lossy(&id).parse().map_err(io::Error::other)?;
    Ok(ReleaseKey { bundle: BundleKey { publisher, id }, digest })
}

/// Serves transfers. Strangers have their own slots, so they can't crowd friends out.
pub(crate) async fn serve(node: Arc<Node>, mut streams: IncomingStreams) {
    let [friends, strangers] =
        [UPLOADS_TO_FRIENDS, UPLOADS_TO_STRANGERS].map(|slots| Arc::new(Semaphore::new(slots)));
    while let Some((peer, stream)) = streams.next().await {
        let Some(peer) = id::public_key(peer) else { continue };
        let slots = if node.is_friend(peer) { &friends } else { &strangers };
        let Ok(slot) = slots.clone().try_acquire_owned() else { continue };
        let task = node.clone();
        node.spawn(async move {
            match upload(&task, peer, stream.compat()).await {
                Ok(()) => {}
                Err(error @ (TransferError::Store(_) | TransferError::Invalid(_))) => {
                    tracing::warn!(peer = %NodeId(peer), %error, "can't serve a release");
                }
                Err(error) => {
                    tracing::debug!(peer = %NodeId(peer), %error, "a transfer ended early")
                }
            }
            drop(slot);
        });
    }
}

/// Returns once `peer` may no longer have a release: it was revoked, or its audience has changed.
async fn withdrawn(node: &Node, peer: PublicKey, key: ReleaseKey) {
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let key = key.clone();
        if !matches!(node.with_host(move |host| host.release(peer, &key)).await, Ok(Some(_))) {
            return;
        }
    }
}

async fn upload(
    node: &Node,
    peer: PublicKey,
    mut stream: Compat<Stream>,
) -> Result<(), TransferError> {
    let decide = async {
        let key = read_key(&mut stream).await?;
        // A fault looks like a refusal too, or it could give away that the release exists.
        let release = node.with_host(move |host| host.release(peer, &key)).await.ok().flatten();
        stream.write_u8(if release.is_some() { GRANTED } else { REFUSED }).await?;
        stream.flush().await?;
        Ok(release)
    };
    let decided = timeout(OPENING, decide).await.map_err(|_| TransferError::Stalled)?;
    match decided.map_err(TransferError::Broken)? {
        Some(release) => tokio::select! {
            sent = node.blobs.send(&release, stream) => sent,
            () = withdrawn(node, peer, release.key()) => Err(TransferError::Refused),
        },
        None => stream.shutdown().await.map_err(TransferError::Broken),
    }
}
