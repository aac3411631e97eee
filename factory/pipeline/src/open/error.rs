//! Why a folder or an archive is not taken.

use std::{
    io,
    path::{Path, PathBuf},
};

use protocol::{ContentError, LimitExceeded, ListingError, Mismatch, PathError, StatementError};
use reader::{Reason, Skipped, WalkError};
use zip::result::ZipError;

use crate::skill::SkillError;

/// Why a folder or a file can't be opened as a bundle.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{} has no manifest.yaml and no SKILL.md", .0.display())]
    NoManifest(PathBuf),
    #[error("can't read {path:?}: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is neither a folder nor a .bundle, .skill or SKILL.md file", .0.display())]
    NotABundle(PathBuf),
    #[error(
        "{} does not end with its checksum, so it was changed or cut short; get a new copy, \
         or unzip it and use the folder if another tool made it",
        .0.display()
    )]
    Checksum(PathBuf),
    #[error("the archive can't be read: {0}")]
    Zip(#[from] ZipError),
    #[error("can't unpack {path:?}: {cause}")]
    Unpack { path: String, cause: io::Error },
    #[error("the archive's entry {0:?} leaves the folder")]
    EntryEscapes(String),
    #[error("the name {0:?} is used twice")]
    Duplicate(String),
    #[error("{path:?} can't be in a bundle: {reason}")]
    Refused { path: String, reason: Reason },
    #[error("{file} is too large: {limit}")]
    TooLarge { file: &'static str, limit: LimitExceeded },
    #[error(
        "{0}; to make an edited copy your own draft, delete identity/SHA256SUMS, \
         identity/bundle.id and signatures/bundle.sig"
    )]
    Edited(#[from] Edit),
    #[error(transparent)]
    Skill(#[from] SkillError),
    #[error(transparent)]
    Walk(#[from] WalkError),
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Content(#[from] ContentError),
}

/// How a signed bundle differs from what was signed.
#[derive(Debug, thiserror::Error)]
pub enum Edit {
    #[error("{0:?} was changed after the bundle was signed")]
    Changed(String),
    #[error("{0:?} is missing from the signed bundle")]
    Missing(String),
    #[error("{0:?} is not listed in identity/SHA256SUMS")]
    Unlisted(String),
    #[error("identity/bundle.id or signatures/bundle.sig was changed: the signature does not hold")]
    Signature,
    #[error("identity/bundle.id is not a valid release: {0}")]
    Release(StatementError),
    #[error("identity/SHA256SUMS is not valid: {0}")]
    Listing(ListingError),
    #[error(transparent)]
    Mismatch(Mismatch),
}

impl OpenError {
    pub(super) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Unreadable { path: path.into(), cause }
    }
}

impl From<Skipped> for OpenError {
    fn from(Skipped { path, reason }: Skipped) -> Self {
        Self::Refused { path, reason }
    }
}
