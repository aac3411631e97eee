//! Live events. Each names what has changed, and its receiver reads the rest by the usual calls.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Something that has happened on a node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Where to resume. It rises with each event that is stored; the others repeat the last one.
    pub id: u64,
    pub kind: EventKind,
    /// The id of a task or an audit entry, the `ref` of a bundle, or the name of a friend, a worker or a channel.
    pub subject: String,
}

/// What has happened. The part before the dot says what the subject is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum EventKind {
    /// The first of a stream: all that happens after its `id` follows.
    #[serde(rename = "stream.opened")]
    Opened,
    /// The id to resume from is too old, or not this node's, as the subject says. Read all anew.
    #[serde(rename = "stream.reset")]
    Reset,
    #[serde(rename = "task.created")]
    TaskCreated,
    #[serde(rename = "task.changed")]
    TaskChanged,
    #[serde(rename = "task.held")]
    TaskHeld,
    #[serde(rename = "task.ended")]
    TaskEnded,
    /// `GET /api/tasks/{id}/progress` has news. It is not stored.
    #[serde(rename = "task.progress")]
    TaskProgress,
    #[serde(rename = "bundle.announced")]
    BundleAnnounced,
    #[serde(rename = "bundle.installed")]
    BundleInstalled,
    /// It was rated, or opened or closed to users.
    #[serde(rename = "bundle.changed")]
    BundleChanged,
    #[serde(rename = "bundle.revoked")]
    BundleRevoked,
    #[serde(rename = "bundle.removed")]
    BundleRemoved,
    /// A friend was added, removed, renamed, blocked, or has other rights.
    #[serde(rename = "friend.changed")]
    FriendChanged,
    #[serde(rename = "friend.connected")]
    FriendConnected,
    #[serde(rename = "friend.disconnected")]
    FriendDisconnected,
    /// A worker has come or gone, or has started or stopped taking tasks. It is not stored.
    #[serde(rename = "worker.changed")]
    WorkerChanged,
    /// It is not stored.
    #[serde(rename = "transfer.started")]
    TransferStarted,
    /// `GET /api/activity` says how far it is. It is not stored.
    #[serde(rename = "transfer.progress")]
    TransferProgress,
    #[serde(rename = "transfer.finished")]
    TransferFinished,
    #[serde(rename = "transfer.failed")]
    TransferFailed,
    /// It went up or down, has a notice to send, or a sender or room waits, was paired or unpaired.
    #[serde(rename = "channel.changed")]
    ChannelChanged,
    #[serde(rename = "audit.appended")]
    AuditAppended,
}

/// Follow the node's events, as server-sent events or on a WebSocket.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FollowEvents {
    /// The `id` of the last event read. Without it, only what happens from now on follows.
    pub after: Option<u64>,
}

impl FollowEvents {
    /// The route of server-sent events.
    pub const SSE: &str = "/api/events";
    /// The route of the WebSocket.
    pub const WEBSOCKET: &str = "/api/ws";
}
