//! The task that owns the libp2p swarm. It hands each event to the module of its subject.

mod batched;
mod beat;
mod behaviour;
mod calls;
mod connections;
mod dials;
mod fenced;
mod gossip;
mod handle;
mod idle;
mod listen;
mod nat;
mod pace;
mod paths;
mod quotas;
mod silence;
mod transport;

use std::time::Duration;

use futures::StreamExt;
use libp2p::{
    PeerId, Swarm,
    core::{ConnectedPoint, transport::PortUse},
    swarm::{ConnectionId, SwarmEvent},
};
use libp2p_stream::IncomingStreams;
use tokio::{
    sync::{mpsc, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use self::{
    behaviour::Friendship, calls::Calls, connections::Connections, dials::Dials, handle::Command,
    nat::Nat, pace::Pace, paths::Connection,
};
#[cfg(test)]
pub(crate) use self::{behaviour::build, nat::BehaviourEvent as NatEvent, transport::circuit};
pub(crate) use self::{
    behaviour::{Behaviour, BehaviourEvent, IDLE_TIMEOUT},
    calls::Call,
    dials::{Dial, Dialled, Route},
    gossip::Rumour,
    handle::Handle,
    transport::{DIAL_TIMEOUT, Miss, Transport},
};
use crate::{Friends, Settings, id::public_key, transfer};
pub use listen::StartError;

/// How long peers are given to learn that this node is stopping.
const FAREWELL: Duration = Duration::from_millis(500);
/// Gossip that waits to be admitted. More is dropped, and comes by sync instead.
const GOSSIP_QUEUE: usize = 256;

pub(crate) struct Driver {
    swarm: Swarm<Behaviour>,
    friends: watch::Receiver<Friends>,
    commands: mpsc::UnboundedReceiver<Command>,
    nat: Nat,
    reviews: Pace,
    dials: Dials,
    connections: Connections,
    calls: Calls,
    heard: mpsc::Sender<Rumour>,
}

/// What peers send.
pub(crate) struct Inbound {
    /// Each holds one of a bounded number of streams.
    pub(crate) calls: mpsc::UnboundedReceiver<Call>,
    pub(crate) gossip: mpsc::Receiver<Rumour>,
    pub(crate) transfers: IncomingStreams,
}

/// Builds the swarm, and returns once it listens.
pub(crate) async fn start(
    settings: &Settings,
    friends: watch::Receiver<Friends>,
) -> Result<(Driver, Handle, Inbound), StartError> {
    let friendship = Friendship(friends.clone());
    let mut swarm = behaviour::assemble(settings, friendship.clone());
    let mut streams = swarm.behaviour().streams.new_control();
    let transfers = streams.accept(transfer::PROTOCOL).expect("it is the only protocol");
    listen::bind(&mut swarm, settings.listen).await?;

    let (commander, commands) = mpsc::unbounded_channel();
    let (called, calls) = mpsc::unbounded_channel();
    let (heard, gossip) = mpsc::channel(GOSSIP_QUEUE);
    let (nat, connections) = (Nat::new(settings, friendship), Connections::default());
    let handle = Handle {
        me: settings.key.public(),
        commands: commander,
        whereabouts: nat.subscribe(),
        peers: connections.subscribe(),
        streams,
    };
    let mut driver = Driver {
        swarm,
        friends,
        commands,
        nat,
        reviews: Pace::new(),
        dials: Dials::default(),
        connections,
        calls: Calls::new(called),
        heard,
    };
    driver.on_friends();
    let mut changed_at = Instant::now();
    while let Some(event) =
        listen::settle(&mut driver.swarm, settings.listen, driver.nat.listening(), changed_at).await
    {
        if matches!(event, SwarmEvent::NewListenAddr { .. }) {
            changed_at = Instant::now();
        }
        driver.on_event(event);
    }
    Ok((driver, handle, Inbound { calls, gossip, transfers }))
}

impl Driver {
    pub(crate) async fn run(mut self, stopping: CancellationToken) {
        loop {
            tokio::select! {
                // Friends first, so that nothing is sent to one who was removed before it.
                biased;
                () = stopping.cancelled() => break,
                Ok(()) = self.friends.changed() => self.on_friends(),
                () = self.reviews.tick() => self.review(),
                Some(command) = self.commands.recv() => self.on_command(command),
                event = self.swarm.select_next_some() => self.on_event(event),
            }
        }
        tokio::time::timeout(FAREWELL, connections::close_all(&mut self.swarm)).await.ok();
        self.connections.forget_all();
    }

    fn on_friends(&mut self) {
        let friends = self.friends.borrow_and_update().keys().copied().collect();
        self.connections.set_friends(&mut self.swarm, friends);
        self.reviews.quicken();
    }

    fn review(&mut self) {
        if let Some(dial) = self.nat.review(&mut self.swarm, &self.connections) {
            self.dials.start(&mut self.swarm, dial, None);
        }
    }

    fn on_command(&mut self, command: Command) {
        let swarm = &mut self.swarm;
        match command {
            Command::Dial(dial, reply)
                if self.connections.to(dial.peer).iter().any(|it| dial.is_met_by(it)) =>
            {
                reply.send(Ok(dial.peer)).ok();
            }
            Command::Dial(dial, reply) => self.dials.start(swarm, dial, Some(reply)),
            Command::Call(peer, request, reply) => self.calls.send(swarm, peer, request, reply),
            Command::Reply(channel, response) => calls::reply(swarm, channel, response),
            Command::Gossip(statement) => gossip::publish(swarm, &statement),
            Command::Forward(rumour) => gossip::forward(swarm, &rumour),
        }
    }

    fn on_event(&mut self, event: SwarmEvent<BehaviourEvent>) {
        if !matches!(
            event,
            SwarmEvent::Behaviour(_)
                | SwarmEvent::Dialing { .. }
                | SwarmEvent::OutgoingConnectionError { .. }
        ) {
            self.reviews.quicken();
        }
        let swarm = &mut self.swarm;
        match event {
            SwarmEvent::Behaviour(BehaviourEvent::Calls(event)) => self.calls.on_event(event),
            SwarmEvent::Behaviour(BehaviourEvent::Gossip(event)) => {
                gossip::hear(event, &self.heard)
            }
            SwarmEvent::Behaviour(BehaviourEvent::Ping(event)) => {
                self.connections.on_ping(swarm, event)
            }
            SwarmEvent::Behaviour(BehaviourEvent::Nat(event)) => {
                self.nat.on_event(&mut swarm.behaviour_mut().nat, &self.connections, event);
            }
            SwarmEvent::ConnectionEstablished { peer_id, connection_id, endpoint, .. } => {
                self.on_established(peer_id, connection_id, endpoint);
            }
            SwarmEvent::ConnectionClosed { peer_id, connection_id, endpoint, .. } => {
                if let Some(friend) =
                    public_key(peer_id).filter(|it| self.friends.borrow().contains_key(it))
                {
                    self.dials.on_friend_left(friend, endpoint.get_remote_address());
                }
                self.connections.on_closed(swarm, peer_id, connection_id);
            }
            SwarmEvent::OutgoingConnectionError { connection_id, error, .. } => {
                self.dials.on_failed(connection_id, &error);
            }
            SwarmEvent::NewListenAddr { listener_id, .. } => {
                self.nat.on_listener_address(swarm, listener_id);
            }
            SwarmEvent::ListenerClosed { listener_id, .. } => {
                self.nat.on_listener_closed(swarm, listener_id);
            }
            SwarmEvent::ExpiredListenAddr { .. } => self.nat.on_listeners(swarm),
            _ => {}
        }
    }

    fn on_established(&mut self, peer: PeerId, id: ConnectionId, endpoint: ConnectedPoint) {
        let (dialled, relayed) = (self.dials.address(id), endpoint.is_relayed());
        // Besides our own dials, only AutoNAT's leave from a new port. It has its answer now.
        if dialled.is_none()
            && matches!(endpoint, ConnectedPoint::Dialer { port_use: PortUse::New, .. })
        {
            self.swarm.close_connection(id);
        }
        let connection =
            Connection { id, endpoint, dialled, since: Instant::now().into(), pong: None };
        self.connections.on_established(&mut self.swarm, peer, connection);
        if let Some(key) = public_key(peer) {
            self.dials.on_connected(id, key, relayed);
        }
    }
}
