//! Listening for QUIC and TCP on one port.

use std::{
    io,
    net::{IpAddr, SocketAddr, TcpListener, UdpSocket},
    time::Duration,
};

use futures::StreamExt;
use libp2p::{Multiaddr, Swarm, multiaddr::Protocol, swarm::SwarmEvent};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout_at},
};

use super::{Behaviour, BehaviourEvent, Transport, behaviour::QUIC_HANDSHAKE};

/// A mesh that has stopped in this process holds its UDP port while its last handshakes run out.
const UDP_RELEASE: Duration = QUIC_HANDSHAKE.saturating_add(Duration::from_secs(1));
const PROBE_INTERVAL: Duration = Duration::from_millis(10);
/// The longest wait for the system to name a first interface.
const FIRST_ADDRESS: Duration = Duration::from_secs(2);
/// The system names its interfaces in one burst, and marks no end to it.
const BURST: Duration = Duration::from_millis(25);

/// Why the mesh did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("can't listen on {0}: the port is in use")]
    PortInUse(SocketAddr),
    #[error("can't listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
}

pub(super) async fn bind(
    swarm: &mut Swarm<Behaviour>,
    address: SocketAddr,
) -> Result<(), StartError> {
    let failed = |cause: io::Error| match cause.kind() {
        io::ErrorKind::AddrInUse => StartError::PortInUse(address),
        _ => StartError::Listen { address, cause },
    };
    let free = find_free(address).await.map_err(failed)?;
    // QUIC first: its bind is exclusive, so of two nodes that start together only one goes on.
    for transport in [Transport::Quic, Transport::Tcp] {
        swarm.listen_on(transport.at(free)).map_err(|error| failed(io::Error::other(error)))?;
    }
    Ok(())
}

/// Tries the port with plain sockets. libp2p sets `SO_REUSEPORT` for TCP, so it would share a port
/// that is in use and say nothing.
async fn find_free(address: SocketAddr) -> io::Result<SocketAddr> {
    let deadline = Instant::now() + UDP_RELEASE;
    loop {
        let candidate = TcpListener::bind(address)?.local_addr()?;
        match UdpSocket::bind(candidate) {
            Ok(_) => return Ok(candidate),
            Err(error) if error.kind() == io::ErrorKind::AddrInUse && Instant::now() < deadline => {
            }
            Err(error) => return Err(error),
        }
        sleep(PROBE_INTERVAL).await;
    }
}

/// The addresses that the swarm listens on. They follow the machine's interfaces.
pub(super) struct Listening {
    sockets: watch::Sender<Vec<SocketAddr>>,
    changed_at: Instant,
}

impl Default for Listening {
    fn default() -> Self {
        Self { sockets: watch::Sender::default(), changed_at: Instant::now() }
    }
}

impl Listening {
    pub(super) fn subscribe(&self) -> watch::Receiver<Vec<SocketAddr>> {
        self.sockets.subscribe()
    }

    pub(super) fn update(&mut self, swarm: &Swarm<Behaviour>) {
        self.sockets.send_replace(swarm.listeners().filter_map(tcp_socket).collect());
        self.changed_at = Instant::now();
    }

    /// The swarm's next event, or `None` once the addresses are complete.
    pub(super) async fn settle(
        &self,
        swarm: &mut Swarm<Behaviour>,
        listen: SocketAddr,
    ) -> Option<SwarmEvent<BehaviourEvent>> {
        let wait = match (self.sockets.borrow().is_empty(), listen.ip().is_unspecified()) {
            (true, _) => FIRST_ADDRESS,
            (false, true) => BURST,
            (false, false) => return None,
        };
        timeout_at(self.changed_at + wait, swarm.select_next_some()).await.ok()
    }
}

fn tcp_socket(address: &Multiaddr) -> Option<SocketAddr> {
    let mut parts = address.iter();
    let ip: IpAddr = match parts.next()? {
        Protocol::Ip4(ip) => ip.into(),
        Protocol::Ip6(ip) => ip.into(),
        _ => return None,
    };
    let Protocol::Tcp(port) = parts.next()? else { return None };
    Some(SocketAddr::new(ip, port))
}
