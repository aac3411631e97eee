//! The two hashes of a file: SHA-256, which standard tools check, and BLAKE3, which transfer checks.

use std::{fmt, io, str::FromStr};

use data_encoding::HEXLOWER;
use sha2::{Digest as _, Sha256};

/// A SHA-256 hash, written `sha256:` and 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

/// A BLAKE3 hash, written `blake3:` and 64 hex digits. It names a blob in the store.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlobHash(pub [u8; 32]);

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The hash as four numbers, for where a short one will do.
    pub fn words(&self) -> [u64; 4] {
        std::array::from_fn(|at| u64::from_le_bytes(self.0.as_chunks().0[at]))
    }
}

impl BlobHash {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

/// Text that is not a prefix and 64 hex digits.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected `{0}` and 64 lowercase hex digits")]
pub struct BadHex(&'static str);

pub(crate) fn from_hex(prefix: &'static str, text: &str) -> Result<[u8; 32], BadHex> {
    let bytes = text.strip_prefix(prefix).and_then(|hex| HEXLOWER.decode(hex.as_bytes()).ok());
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or(BadHex(prefix))
}

/// Gives a newtype of 32 bytes its text form: a prefix, then hex.
macro_rules! prefixed_hex {
    ($type:ident, $prefix:literal) => {
        impl $type {
            /// The hex digits, without the prefix.
            pub fn hex(&self) -> String {
                data_encoding::HEXLOWER.encode(&self.0)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.hex())
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $type {
            type Err = $crate::BadHex;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $crate::hash::from_hex($prefix, text).map(Self)
            }
        }

        serde_as_text!($type);
    };
}
pub(crate) use prefixed_hex;

prefixed_hex!(Digest, "sha256:");
prefixed_hex!(BlobHash, "blake3:");

/// The size and both hashes of the same bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Hashes {
    pub size: u64,
    pub sha256: Digest,
    pub blob: BlobHash,
}

impl Hashes {
    /// Hashes bytes that are in memory.
    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = FileHasher::default();
        hasher.update(bytes);
        hasher.finish()
    }

    /// Hashes all that `source` gives.
    pub fn read(source: impl io::Read) -> io::Result<Self> {
        let mut hasher = FileHasher::default();
        io::copy(&mut io::BufReader::with_capacity(1 << 16, source), &mut hasher)?;
        Ok(hasher.finish())
    }
}

/// Computes [`Hashes`] in one pass over a stream.
#[derive(Debug, Default)]
pub struct FileHasher {
    sha256: Sha256,
    blake3: blake3::Hasher,
}

impl FileHasher {
    /// Takes the next bytes.
    pub fn update(&mut self, bytes: &[u8]) {
        self.sha256.update(bytes);
        self.blake3.update(bytes);
    }

    /// The hashes of all that was taken.
    pub fn finish(self) -> Hashes {
        Hashes {
            size: self.blake3.count(),
            sha256: Digest(self.sha256.finalize().into()),
            blob: BlobHash(self.blake3.finalize().into()),
        }
    }
}

impl io::Write for FileHasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
