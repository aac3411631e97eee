//! Manifests, digests, signed statements, admission rules and limits.
//!
//! This crate has no I/O, no async and no clock. Checking changes the type: the only way to hold a
//! [`VerifiedRelease`] is to have checked its signature, and the only way to hold a
//! [`VerifiedBundle`] is to have checked every file against that release.

/// Serialises a type as the text that `Display` writes and `FromStr` validates.
#[macro_export]
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

mod address;
mod admit;
mod audience;
mod clearance;
mod content;
mod cursor;
#[cfg(test)]
mod fixtures;
mod grant;
mod hash;
mod heading;
mod key;
mod limits;
mod listing;
mod manifest;
mod name;
mod path;
mod permissions;
mod release;
mod retirement;
mod revocation;
mod skill;
mod statement;
mod version;
pub mod yaml;

pub use address::{AddressRecord, Mirror};
pub use admit::{Admission, Arrival, Known, Refusal, admit};
pub use audience::{Audience, BadCircle, Circle, Cohort, Standing};
pub use clearance::{Carriage, Clearance};
pub use content::{Content, ContentError, File};
pub use cursor::Cursor;
pub use grant::{Grant, Pass, Renewal};
pub use hash::{BadHex, BlobHash, Digest, FileHasher, Hashes};
pub use heading::{Heading, Slot};
pub use key::{PublicKey, SecretKey};
pub use limits::{Limit, LimitExceeded, Limits};
pub use listing::{Entry, Listing, ListingError};
pub use manifest::{Lifecycle, Manifest, ManifestFile, Openness};
pub use name::{BadName, BundleId, BundleKey, NodeName, ReleaseKey, ReleaseTag};
pub use path::{BundlePath, PathError, layout};
pub use permissions::Permissions;
pub use release::{Mismatch, Release, Terms, VerifiedBundle, VerifiedRelease};
pub use retirement::Retirement;
pub use revocation::Revocation;
pub use skill::{BadSkillName, SkillFile, SkillName};
pub use statement::{Signed, Statement, StatementError, Verified, next_sequence};
pub use version::{BadVersion, Version};
