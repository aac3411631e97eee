//! Signed statements: all that nodes tell each other about bundles.

use std::{fmt, sync::Arc};

use data_encoding::BASE64;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    AddressRecord, Audience, LimitExceeded, Limits, PublicKey, Release, ReleaseKey, Revocation,
    SecretKey, VerifiedAddress, VerifiedRelease, VerifiedRevocation, yaml::YamlError,
};

const SIGNATURE: usize = 64;
const HEADER: usize = SIGNATURE + size_of::<u32>();

/// A statement as it travels and is stored, not yet checked.
///
/// Its bytes are the signature, the length of the signed JSON (32 bits, big-endian), that JSON,
/// and for a release the manifest.
#[derive(Clone, PartialEq, Eq)]
pub struct Statement(Arc<[u8]>);

/// The signed JSON. Its `type` keeps a signature from being taken for another kind of statement.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type")]
pub(crate) enum Payload {
    #[serde(rename = "bundlefabric.release.v1")]
    Release(Box<Release>),
    #[serde(rename = "bundlefabric.revocation.v1")]
    Revocation(Revocation),
    #[serde(rename = "bundlefabric.address.v1")]
    Address(AddressRecord),
}

/// Why a statement is not believed.
#[derive(Debug, thiserror::Error)]
pub enum StatementError {
    #[error("it is cut short or has stray bytes")]
    Framing,
    #[error("it is not a statement that this version knows: {0}")]
    Unknown(#[from] serde_json::Error),
    #[error("its signature does not hold")]
    Signature,
    #[error("it is another kind of statement")]
    WrongKind,
    #[error("the manifest is not the one that was signed")]
    OtherManifest,
    #[error("its audience is wider than its manifest allows")]
    TooWide,
    #[error("its manifest is invalid: {0}")]
    Manifest(#[from] YamlError),
    #[error(transparent)]
    Limit(#[from] LimitExceeded),
}

impl Statement {
    /// The most bytes that a valid statement has.
    pub const MAX_BYTES: usize =
        HEADER + (Limits::STATEMENT.max() + Limits::MANIFEST.max()) as usize;

    /// Puts a statement together from the files of a signed bundle.
    pub fn from_parts(
        json: &[u8],
        signature: &[u8],
        manifest: &[u8],
    ) -> Result<Self, StatementError> {
        Limits::STATEMENT.check(json.len())?;
        if signature.len() != SIGNATURE {
            return Err(StatementError::Signature);
        }
        Ok(Self([signature, &(json.len() as u32).to_be_bytes(), json, manifest].concat().into()))
    }

    pub(crate) fn sign(
        payload: &Payload,
        manifest: &[u8],
        key: &SecretKey,
    ) -> Result<Self, StatementError> {
        let mut json = serde_json::to_vec_pretty(payload)?;
        json.push(b'\n');
        Self::from_parts(&json, &key.sign(&json), manifest)
    }

    /// The bytes to send or store.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The signature, the signed JSON, and the manifest.
    pub(crate) fn parts(&self) -> Option<[&[u8]; 3]> {
        let (signature, rest) = self.0.split_at_checked(SIGNATURE)?;
        let (length, rest) = rest.split_first_chunk()?;
        let (json, manifest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        Some([signature, json, manifest])
    }

    /// Checks the signature and all that the statement says about itself.
    pub fn verify(self) -> Result<Verified, StatementError> {
        let statement = self.clone();
        let [signature, json, manifest] = self.parts().ok_or(StatementError::Framing)?;
        Limits::STATEMENT.check(json.len())?;
        let payload: Payload = serde_json::from_slice(json)?;
        let signer = match &payload {
            Payload::Release(release) => release.public_key,
            Payload::Revocation(revocation) => revocation.public_key,
            Payload::Address(record) => record.public_key,
        };
        if !signer.signed(json, signature) {
            return Err(StatementError::Signature);
        }
        match payload {
            Payload::Release(release) => {
                VerifiedRelease::new(statement, *release, manifest).map(Verified::Release)
            }
            _ if !manifest.is_empty() => Err(StatementError::Framing),
            Payload::Revocation(it) => {
                Ok(Verified::Revocation(VerifiedRevocation::new(statement, it)))
            }
            Payload::Address(it) => Ok(Verified::Address(VerifiedAddress::new(statement, it))),
        }
    }
}

impl From<&[u8]> for Statement {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl fmt::Debug for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Statement({} bytes)", self.0.len())
    }
}

/// Bytes on the wire, Base64 in JSON.
impl Serialize for Statement {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(&BASE64.encode_display(&self.0))
        } else {
            serializer.serialize_bytes(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Statement {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes = if from.is_human_readable() {
            BASE64
                .decode(String::deserialize(from)?.as_bytes())
                .map_err(serde::de::Error::custom)?
        } else {
            serde_bytes::ByteBuf::deserialize(from)?.into_vec()
        };
        Ok(Self(bytes.into()))
    }
}

/// A statement whose signature holds.
#[derive(Debug, Clone)]
pub enum Verified {
    Release(VerifiedRelease),
    Revocation(VerifiedRevocation),
    Address(VerifiedAddress),
}

/// What a statement is about. A catalog keeps, for each slot, the one with the highest sequence,
/// so nodes agree whatever order they heard things in.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Slot {
    Release(ReleaseKey),
    Revocation(ReleaseKey),
    Address(PublicKey),
}

impl Verified {
    /// The statement as it was signed.
    pub fn statement(&self) -> &Statement {
        match self {
            Self::Release(it) => it.statement(),
            Self::Revocation(it) => it.statement(),
            Self::Address(it) => it.statement(),
        }
    }

    /// What it is about.
    pub fn slot(&self) -> Slot {
        match self {
            Self::Release(it) => Slot::Release(it.key()),
            Self::Revocation(it) => Slot::Revocation(it.key()),
            Self::Address(it) => Slot::Address(it.public_key),
        }
    }

    /// Who signed it.
    pub fn signer(&self) -> PublicKey {
        match self.slot() {
            Slot::Release(key) | Slot::Revocation(key) => key.bundle.publisher,
            Slot::Address(signer) => signer,
        }
    }

    /// Who it is for.
    pub fn audience(&self) -> Audience {
        match self {
            Self::Release(it) => it.audience,
            Self::Revocation(it) => it.audience,
            Self::Address(it) => it.audience,
        }
    }

    /// Its rank in its slot. A revocation is permanent, so nothing outranks the first one seen.
    pub fn sequence(&self) -> u64 {
        match self {
            Self::Release(it) => it.sequence,
            Self::Revocation(_) => 0,
            Self::Address(it) => it.sequence,
        }
    }
}

/// The sequence to sign next. It follows the clock, so a restored backup does not reuse one.
pub fn next_sequence(last: Option<u64>, now: Timestamp) -> u64 {
    let clock = u64::try_from(now.as_millisecond()).unwrap_or_default();
    clock.max(last.map_or(0, |last| last.saturating_add(1)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{bundle, revocation};

    #[test]
    fn no_changed_byte_of_a_statement_verifies() {
        let release = bundle(Audience::Public, 1).release().statement().clone();
        for statement in [release, revocation(Audience::Public).statement().clone()] {
            assert!(statement.clone().verify().is_ok());
            let bytes = statement.as_bytes();
            for at in 0..bytes.len() {
                let mut changed = bytes.to_vec();
                changed[at] ^= 1;
                assert!(Statement::from(&changed[..]).verify().is_err(), "changed byte {at}");
                assert!(Statement::from(&bytes[..at]).verify().is_err(), "cut at {at}");
            }
            assert!(Statement::from(&[bytes, b"#"].concat()[..]).verify().is_err());
        }
    }

    #[test]
    fn a_sequence_rises_even_when_the_clock_goes_back() {
        let now = Timestamp::from_millisecond(5_000).unwrap();
        assert_eq!(next_sequence(None, now), 5_000);
        assert_eq!(next_sequence(Some(10), now), 5_000);
        assert_eq!(next_sequence(Some(9_000), now), 9_001);
    }
}
