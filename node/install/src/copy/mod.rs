//! The copy of one skill in an agent's folder. No edit is lost, and no link is followed.

mod aside;
mod compare;
mod folder;
mod stage;
mod sum;
mod take_back;
#[cfg(test)]
mod tests;
mod write;

use std::path::PathBuf;

pub use compare::{Drift, DriftKind, compare};
pub use sum::FileSum;
pub use take_back::take_back;
pub use write::{Before, Written, check_vacant, write};

use crate::DiskError;

/// Why a skill's folder can't be written or compared.
#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    #[error("{} is there already, with other files than the skill's", .0.display())]
    Occupied(PathBuf),
    #[error("{} is a link or a file, where the skill needs a folder; remove it", .0.display())]
    NotAFolder(PathBuf),
    #[error(transparent)]
    Disk(#[from] DiskError),
}
