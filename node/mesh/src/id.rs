//! A node's key, as libp2p writes it.

use std::{fmt, str::FromStr};

use libp2p::PeerId;
use protocol::PublicKey;

/// What a peer id has before an ed25519 key: the identity multihash, then libp2p's key envelope.
const PREFIX: [u8; 6] = [0x00, 0x24, 0x08, 0x01, 0x12, 0x20];

/// A node's public key, written as its peer id: `12D3KooW…`. It is also read as `ed25519:` and hex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub PublicKey);

/// Text that is not a [`NodeId`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a node id: expected 52 characters that start `12D3KooW`")]
pub struct BadNodeId(String);

pub(crate) fn peer_id(key: PublicKey) -> PeerId {
    PeerId::from_bytes(&[&PREFIX[..], &key.0].concat()).expect("the prefix suits any 32 bytes")
}

/// `None` for a peer with another kind of key.
pub(crate) fn public_key(peer: PeerId) -> Option<PublicKey> {
    peer.to_bytes().strip_prefix(&PREFIX)?.try_into().ok().map(PublicKey)
}

impl FromStr for NodeId {
    type Err = BadNodeId;

    fn from_str(text: &str) -> Result<Self, BadNodeId> {
        let word = text.trim();
        let key = word.parse().ok().or_else(|| public_key(word.parse().ok()?));
        key.map(Self).ok_or_else(|| BadNodeId(text.into()))
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&peer_id(self.0).to_base58())
    }
}

protocol::serde_as_text!(NodeId);

#[cfg(test)]
mod tests {
    use libp2p::identity::Keypair;
    use protocol::SecretKey;

    use super::*;

    #[test]
    fn an_id_is_the_peer_id_of_the_same_seed_and_reads_back_from_both_spellings() {
        let id = NodeId(SecretKey::from_seed([7; 32]).public());
        let peer = Keypair::ed25519_from_bytes([7; 32]).unwrap().public().to_peer_id();
        assert_eq!(id.to_string(), peer.to_string());
        assert_eq!(id.to_string().parse(), Ok(id));
        assert_eq!(id.0.to_string().parse(), Ok(id));
        assert!(id.to_string()[..51].parse::<NodeId>().is_err());
    }
}
