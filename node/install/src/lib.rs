//! Writes skills where coding agents read them, and keeps the lockfile.
//!
//! All I/O here blocks. The crate knows no database, peer or bundle: the caller remembers what was
//! written, as [`FileSum`]s, and makes one change to a folder at a time.

mod agent;
mod copy;
mod disk;
#[cfg(test)]
mod fixtures;
mod lock;
mod mcp;
mod place;

pub use agent::{Agent, UnknownAgent};
pub use copy::{
    Before, CopyError, Drift, DriftKind, FileSum, Written, check_vacant, compare, take_back, write,
};
pub use disk::DiskError;
pub use lock::{Lock, LockError, Locked};
pub use mcp::McpError;
pub use place::{Place, PlaceError, User};
