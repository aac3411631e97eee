//! Tickets in Redis Streams. A ticket names no task: it says only that one waits.
//!
//! One stream is for any worker, and each worker has another for the tasks whose scratch folder it
//! has. The front node keeps as many tickets in each as there are tasks, whatever Redis has lost or
//! gained, so nothing there needs to be true or to last.

use std::time::Duration;

use api::Kind;
use mesh::NodeId;
use protocol::PublicKey;
use redis::{
    AsyncConnectionConfig, AsyncTypedCommands, Client, ErrorKind, IntoConnectionInfo, RedisError,
    RedisResult,
    aio::MultiplexedConnection,
    io::tcp::TcpSettings,
    streams::{StreamMaxlen, StreamPendingCountReply, StreamReadOptions},
};
use serde::{Deserialize, Serialize};

use super::server::{Access, HINT};
use crate::{Error, Result};

const GROUP: &str = "workers";
const PATIENCE: Duration = Duration::from_secs(5);
/// How long one read waits for a ticket.
const BLOCK_MS: usize = 1_000;
/// A ticket that was taken so long ago, and never shown, went with its worker.
const LOST_MS: usize = 3_000;

/// The worker whose stream it is, or none for the one that all share.
pub(super) type Stream = Option<PublicKey>;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Ticket {
    /// Whether it is from the worker's own stream.
    pub is_own: bool,
    pub id: String,
}

/// A connection to the streams of one front node.
pub(super) struct Tickets {
    redis: MultiplexedConnection,
    url: String,
    front: PublicKey,
}

impl Tickets {
    /// Connects, and finds out at once whether the server has streams and allows them.
    pub(super) async fn open(access: &Access, front: PublicKey) -> Result<Self> {
        let redis = connect(access).await.map_err(|cause| explain(&access.url, &cause))?;
        let mut this = Self { redis, url: access.url.clone(), front };
        this.lost(&this.key(None)).await.map_err(|cause| explain(&access.url, &cause))?;
        Ok(this)
    }

    /// Takes out the `spent` and the lost tickets of a stream, and leaves it with `wanted`.
    pub(super) async fn stock(
        &mut self,
        stream: Stream,
        wanted: usize,
        mut spent: Vec<String>,
    ) -> Result<()> {
        let key = self.key(stream);
        let stocked: RedisResult<()> = async {
            spent.extend(self.lost(&key).await?);
            if !spent.is_empty() {
                let mut gone = redis::pipe();
                gone.xack(&key, GROUP, &spent)
                    .xdel(&key, &spent)
                    .exec_async(&mut self.redis)
                    .await?;
            }
            let (there, mut mend) = (self.redis.xlen(&key).await?, redis::pipe());
            if there > wanted {
                mend.xtrim(&key, StreamMaxlen::Equals(wanted));
            }
            for _ in there..wanted {
                mend.xadd(&key, "*", &[("ticket", 1)]);
            }
            if mend.is_empty() { Ok(()) } else { mend.exec_async(&mut self.redis).await }
        }
        .await;
        stocked.map_err(|cause| explain(&self.url, &cause))
    }

    /// Waits a little for tickets that `worker` may have: at most one of each of its two streams.
    pub(super) async fn take(&mut self, worker: PublicKey) -> Result<Vec<Ticket>> {
        let keys = [self.key(None), self.key(Some(worker))];
        let one = StreamReadOptions::default().group(GROUP, NodeId(worker).to_string()).count(1);
        let read = match self.redis.xread_options(&keys, &[">", ">"], &one.block(BLOCK_MS)).await {
            Err(cause) if is_missing(&cause) => self.make(&keys).await.map(|()| None),
            read => read,
        };
        let streams = read.map_err(|cause| explain(&self.url, &cause))?.unwrap_or_default().keys;
        let tickets = streams.into_iter().flat_map(|stream| {
            let is_own = stream.key == keys[1];
            stream.ids.into_iter().map(move |entry| Ticket { is_own, id: entry.id })
        });
        Ok(tickets.collect())
    }

    async fn lost(&mut self, key: &str) -> RedisResult<Vec<String>> {
        let mut pending = redis::cmd("XPENDING");
        pending.arg((key, GROUP, "IDLE", LOST_MS, "-", "+", 1_000));
        match pending.query_async::<StreamPendingCountReply>(&mut self.redis).await {
            Err(cause) if is_missing(&cause) => self.make(&[key.into()]).await.map(|()| Vec::new()),
            lost => Ok(lost?.ids.into_iter().map(|it| it.id).collect()),
        }
    }

    async fn make(&mut self, keys: &[String]) -> RedisResult<()> {
        for key in keys {
            match self.redis.xgroup_create_mkstream(key, GROUP, 0).await {
                Err(cause) if cause.code() == Some("BUSYGROUP") => {}
                made => made?,
            }
        }
        Ok(())
    }

    /// The braces keep a node's streams in one slot behind a cluster's proxy.
    fn key(&self, stream: Stream) -> String {
        let whose = stream.map_or("any".into(), |worker| NodeId(worker).to_string());
        format!("bundlefabric:{{{}}}:{whose}", NodeId(self.front))
    }
}

async fn connect(
    Access { url, username, password }: &Access,
) -> RedisResult<MultiplexedConnection> {
    models::prepare_tls();
    let server = url.as_str().into_connection_info()?;
    let mut login = server.redis_settings().clone();
    if let Some(username) = username {
        login = login.set_username(username);
    }
    if let Some(password) = password {
        login = login.set_password(password);
    }
    let server =
        server.set_redis_settings(login).set_tcp_settings(TcpSettings::default().set_nodelay(true));
    let waits = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(PATIENCE))
        .set_response_timeout(Some(PATIENCE));
    Client::open(server)?.get_multiplexed_async_connection_with_config(&waits).await
}

/// Whether the stream is not there yet, or was deleted while it was read.
fn is_missing(error: &RedisError) -> bool {
    matches!(error.code(), Some("NOGROUP" | "UNBLOCKED"))
}

fn explain(url: &str, cause: &RedisError) -> Error {
    let (kind, fault) = match (cause.kind(), cause.code()) {
        (_, Some("NOAUTH")) => (Kind::Unauthorized, "wants a password".into()),
        (ErrorKind::AuthenticationFailed, _) => (Kind::Unauthorized, "refuses the password".into()),
        (ErrorKind::Io, _) => (Kind::Unavailable, format!("can't be reached: {cause}")),
        _ => (Kind::Unavailable, format!("can't be used: {cause}")),
    };
    Error::new(kind, format!("Redis at {url} {fault}")).hint(HINT)
}
