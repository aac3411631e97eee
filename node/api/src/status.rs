//! The node itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Done, channels::ChannelState, workers::Front};

calls! {
    GET "/api" GetInfo => Info, for Demo;
    GET "/api/status" GetStatus => Status, for Demo;
    GET "/api/activity" GetActivity => Vec<Activity>, for Read;
    GET "/api/logs" GetLogs => Logs;
    POST "/api/stop" Stop => Done;
}

/// Name the program and its version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetInfo {}

/// The program that answers.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Info {
    pub name: String,
    pub version: String,
    /// The route of the OpenAPI document.
    pub openapi: String,
}

/// Say who this node is and whether its daemon runs.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct GetStatus {
    /// Leave out `indexing` and `warnings`, which wait for the index and take a look at many bundles.
    #[serde(default)]
    pub brief: bool,
}

/// A node.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub name: String,
    /// The libp2p peer id.
    pub id: String,
    /// The same key, as releases write it.
    pub public_key: String,
    pub home: String,
    /// Whether the daemon runs.
    pub running: bool,
    pub pid: Option<u32>,
    pub api: String,
    /// Where friends reach it, each `host:port` for QUIC and TCP.
    pub listen: Vec<String>,
    /// What makes vectors for search; `none` when it searches by words.
    pub embedder: String,
    /// Texts that wait for a vector.
    pub indexing: u64,
    pub friends: usize,
    pub connected: usize,
    /// Tasks that wait for a person.
    pub holds: usize,
    /// The machines that are enrolled to run its tasks, and how many of them take tasks now.
    #[serde(default)]
    pub workers: usize,
    #[serde(default)]
    pub workers_ready: usize,
    /// Set if this node is a worker.
    pub front: Option<Front>,
    /// By name.
    #[serde(default)]
    pub channels: BTreeMap<String, ChannelState>,
    /// What needs the owner: a fault in a file, or a followed bundle that waits for consent.
    pub warnings: Vec<String>,
}

/// List the long jobs that are under way.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetActivity {}

/// A long job, such as a transfer.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    pub what: String,
    pub done: u64,
    pub total: u64,
    /// Whether those count bytes, and not things.
    pub in_bytes: bool,
}

/// Read the daemon's log.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GetLogs {
    /// The `end` of an earlier reply. Without it, the log's last lines.
    pub cursor: Option<u64>,
    /// The access log in its place.
    #[serde(default)]
    pub access: bool,
}

/// A piece of the daemon's log.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Logs {
    pub text: String,
    pub end: u64,
}

/// Stop the daemon.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {}
