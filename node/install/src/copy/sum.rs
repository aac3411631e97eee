//! What is remembered of a file that was written.

use protocol::{BundlePath, Digest, SkillFile};
use serde::{Deserialize, Serialize};

/// Enough of a file to tell it from an edit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSum {
    pub path: BundlePath,
    pub executable: bool,
    pub sha256: Digest,
    /// The hash with every CRLF made LF, which git's conversions don't change.
    pub sha256_lf: Digest,
}

impl FileSum {
    /// Hashes `file`.
    pub fn of(file: &SkillFile) -> Self {
        Self::new(&file.path, file.executable, &file.bytes)
    }

    pub(super) fn new(path: &BundlePath, executable: bool, bytes: &[u8]) -> Self {
        let sha256 = Digest::of(bytes);
        let sha256_lf = if bytes.contains(&b'\r') { Digest::of(&with_lf(bytes)) } else { sha256 };
        Self { path: path.clone(), executable, sha256, sha256_lf }
    }

    /// Whether nothing is lost with this file, if `original` can be had again.
    pub(super) fn adds_nothing_to(&self, original: &Self) -> bool {
        // A power cut can leave a new file empty.
        self.sha256_lf == original.sha256_lf || self.sha256 == Digest::of(&[])
    }
}

fn with_lf(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        if byte == b'\n' {
            plain.pop_if(|last| *last == b'\r');
        }
        plain.push(byte);
    }
    plain
}
