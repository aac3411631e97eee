//! The protocols of a swarm, with their bounds.

use std::time::Duration;

use libp2p::{
    PeerId, Swarm, gossipsub,
    identity::Keypair,
    ping, relay,
    request_response::{self, ProtocolSupport, cbor},
    swarm::{self, NetworkBehaviour},
};
use tokio::sync::watch;

use super::{beat, fenced::Fenced, idle, nat, quotas::Quotas, transport};
use crate::{
    Friends, Settings,
    id::public_key,
    message::{self, Request, Response},
};

/// A stranger's connection that carries no request or transfer for this long is closed.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
pub(super) const PING_INTERVAL: Duration = Duration::from_secs(3);
pub(super) const PING_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(NetworkBehaviour)]
pub(crate) struct Behaviour {
    /// First, so that no other protocol learns of a connection that is denied.
    pub(super) quotas: Quotas,
    ping: Fenced<ping::Behaviour, beat::Handler>,
    pub(crate) calls: cbor::Behaviour<Request, Response>,
    pub(crate) gossip: Fenced<gossipsub::Behaviour, idle::Handler>,
    pub(crate) streams: libp2p_stream::Behaviour,
    pub(crate) nat: nat::Behaviour,
}

/// Who is a friend at this moment, for the protocols that must know.
#[derive(Clone)]
pub(super) struct Friendship(pub(super) watch::Receiver<Friends>);

impl Friendship {
    pub(super) fn includes(&self, peer: PeerId) -> bool {
        public_key(peer).is_some_and(|key| self.0.borrow().contains_key(&key))
    }
}

pub(super) fn assemble(settings: &Settings, friends: Friendship) -> Swarm<Behaviour> {
    let key = Keypair::ed25519_from_bytes(settings.key.seed()).expect("any 32 bytes are a key");
    let me = key.public().to_peer_id();
    let (circuits, relay_client) = relay::client::new(me);
    let behaviour = Behaviour {
        quotas: Quotas::new(friends.clone()),
        ping: beat::pings(),
        calls: calls(),
        gossip: idle::gossip(friends.clone()),
        streams: libp2p_stream::Behaviour::new(),
        nat: nat::Behaviour::new(settings, key.public(), friends, relay_client),
    };
    let config = swarm::Config::with_tokio_executor().with_idle_connection_timeout(IDLE_TIMEOUT);
    Swarm::new(transport::build(&key, circuits, settings.is_on_loopback()), behaviour, me, config)
}

/// A swarm on loopback that has no friends, and nothing to drive it.
#[cfg(test)]
pub(crate) fn build(key: &protocol::SecretKey) -> Swarm<Behaviour> {
    let settings = Settings::new(key.clone(), "bare".parse().unwrap(), ([127, 0, 0, 1], 0).into());
    assemble(&settings, Friendship(watch::Sender::default().subscribe()))
}

fn calls() -> cbor::Behaviour<Request, Response> {
    let codec = cbor::codec::Codec::default()
        .set_request_size_maximum(message::MAX_REQUEST_BYTES)
        .set_response_size_maximum(message::MAX_RESPONSE_BYTES);
    let config = request_response::Config::default()
        .with_request_timeout(CALL_TIMEOUT)
        .with_max_concurrent_streams(32);
    cbor::Behaviour::with_codec(codec, [(message::PROTOCOL, ProtocolSupport::Full)], config)
}
