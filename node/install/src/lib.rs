//! Writes skills where coding agents read them, keeps the lockfile, and speaks the agents' hooks.
//!
//! All I/O here blocks. The crate knows no database, peer or bundle: the caller remembers what was
//! written, as [`FileSum`]s, and makes one change to a folder at a time.

mod agent;
mod copy;
mod disk;
#[cfg(test)]
mod fixtures;
mod hook;
mod lock;
mod mcp;
mod place;
mod settings;

pub use agent::{Agent, UnknownAgent};
pub use copy::{
    Before, CopyError, Drift, DriftKind, FileSum, Written, check_vacant, compare, take_back, write,
};
pub use disk::DiskError;
pub use hook::{Action, Event, EventError, Hook, NoHook, Reply, ToolCall};
pub use lock::{Lock, LockError, Locked};
pub use place::{Place, PlaceError, User};
pub use settings::{Revision, SettingsError};
