//! Friends, gossip, sync and transfer over libp2p.
//!
//! One task drives the swarm and never waits for anything else. All that takes time, such as a sync
//! or a transfer, is a task of its own. The node's records are reached only through [`Host`].

mod address;
mod announce;
mod answer;
mod host;
mod id;
mod invite;
mod line;
mod mesh;
mod message;
mod network;
mod node;
mod quota;
mod reach;
mod reading;
mod redeem;
mod revocations;
mod rounds;
mod swarm;
mod sync;
#[cfg(test)]
mod tests;
mod transfer;
mod vectors;

pub use address::{Address, BadAddress, DEFAULT_PORT, MAX_ADDRESSES};
pub use host::{Friends, Host, HostError, Outcome, PAGE_BYTES, Redemption};
pub use id::{BadNodeId, NodeId};
pub use invite::{BadInvite, Invite};
pub use line::Line;
pub use mesh::Mesh;
pub use network::*;
pub use reach::{CallError, Unreachable};
pub use reading::{Introduction, Page, Read, Reading, Reply, Shown, Step};
pub use redeem::RedeemError;
pub use revocations::RevocationsError;
pub use swarm::StartError;
pub use sync::SyncError;
pub use transfer::{DownloadError, Holders};
pub use vectors::AskVectors;

/// Locks a mutex. Ours guard data that is whole after every step, so a panic does not spoil it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
