//! The transports and protocols of a swarm, with their bounds.

use std::{net::SocketAddr, time::Duration};

use libp2p::{
    Multiaddr, Swarm, SwarmBuilder,
    connection_limits::{self, ConnectionLimits},
    gossipsub,
    identity::Keypair,
    multiaddr::Protocol,
    noise, ping, quic,
    request_response::{self, ProtocolSupport, cbor},
    swarm::NetworkBehaviour,
    tcp, yamux,
};
use protocol::SecretKey;

use super::gossip;
use crate::message::{self, Request, Response};

/// The longest that a dial takes, with its name lookup.
pub(crate) const DIAL_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that carries no request or transfer for this long is closed.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// QUIC can't tell a closed port from a slow node, so this is how long it takes to find one offline.
pub(super) const QUIC_HANDSHAKE: Duration = Duration::from_secs(3);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const PING_INTERVAL: Duration = Duration::from_secs(3);
const PING_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(NetworkBehaviour)]
pub(crate) struct Behaviour {
    /// First, so that no other protocol learns of a connection that is denied. Friends are exempt.
    pub(crate) limits: connection_limits::Behaviour,
    ping: ping::Behaviour,
    pub(crate) calls: cbor::Behaviour<Request, Response>,
    pub(crate) gossip: gossipsub::Behaviour,
    pub(crate) streams: libp2p_stream::Behaviour,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transport {
    Tcp,
    Quic,
}

impl Transport {
    pub(crate) fn at(self, socket: SocketAddr) -> Multiaddr {
        let ip = Multiaddr::from(socket.ip());
        match self {
            Self::Tcp => ip.with(Protocol::Tcp(socket.port())),
            Self::Quic => ip.with(Protocol::Udp(socket.port())).with(Protocol::QuicV1),
        }
    }
}

pub(crate) fn build(key: &SecretKey) -> Swarm<Behaviour> {
    let key = Keypair::ed25519_from_bytes(key.seed()).expect("any 32 bytes are a key");
    let Ok(builder) = SwarmBuilder::with_existing_identity(key)
        .with_tokio()
        .with_tcp(tcp::Config::default(), noise::Config::new, yamux::Config::default)
        .expect("an ed25519 key can sign")
        .with_quic_config(configure_quic)
        .with_behaviour(|_| Behaviour::new());
    builder
        .with_swarm_config(|config| config.with_idle_connection_timeout(IDLE_TIMEOUT))
        .with_connection_timeout(DIAL_TIMEOUT)
        .build()
}

fn configure_quic(mut config: quic::Config) -> quic::Config {
    config.handshake_timeout = QUIC_HANDSHAKE;
    config.keep_alive_interval = PING_INTERVAL;
    config.max_idle_timeout = (PING_INTERVAL + PING_TIMEOUT).as_millis() as u32;
    config
}

impl Behaviour {
    fn new() -> Self {
        let limits = ConnectionLimits::default()
            .with_max_pending_incoming(Some(64))
            .with_max_established_incoming(Some(128))
            .with_max_established_per_peer(Some(8));
        let ping = ping::Config::new().with_interval(PING_INTERVAL).with_timeout(PING_TIMEOUT);
        let codec = cbor::codec::Codec::default()
            .set_request_size_maximum(message::MAX_REQUEST_BYTES)
            .set_response_size_maximum(message::MAX_RESPONSE_BYTES);
        let calls = request_response::Config::default()
            .with_request_timeout(CALL_TIMEOUT)
            .with_max_concurrent_streams(32);
        let protocols = [(message::PROTOCOL, ProtocolSupport::Full)];
        Self {
            limits: connection_limits::Behaviour::new(limits),
            ping: ping::Behaviour::new(ping),
            calls: cbor::Behaviour::with_codec(codec, protocols, calls),
            gossip: gossip::behaviour(),
            streams: libp2p_stream::Behaviour::new(),
        }
    }
}
