//! A peer that speaks the protocols and keeps none of the rules.

use futures::StreamExt;
use libp2p::{
    Swarm, gossipsub,
    request_response::{Event, Message},
    swarm::SwarmEvent,
};
use protocol::{PublicKey, SecretKey, Statement};

use super::{Peer, soon};
use crate::{
    id::peer_id,
    message::{Request, Response},
    swarm::{self, Behaviour, BehaviourEvent, Transport},
};

pub(super) struct Bare {
    pub(super) swarm: Swarm<Behaviour>,
    other: PublicKey,
    heard: Vec<Statement>,
}

impl Bare {
    /// Returns once it is connected, and knows the other's gossip subscription.
    pub(super) async fn connect(key: &SecretKey, to: &Peer) -> Self {
        let mut bare = Self { swarm: swarm::build(key), other: to.id(), heard: vec![] };
        bare.swarm.dial(Transport::Tcp.at(to.socket())).unwrap();
        let subscribed = |event: &_| {
            matches!(event, Some(BehaviourEvent::Gossip(gossipsub::Event::Subscribed { .. })))
        };
        while !subscribed(&bare.step().await) {}
        bare
    }

    async fn step(&mut self) -> Option<BehaviourEvent> {
        let SwarmEvent::Behaviour(event) = soon(self.swarm.select_next_some()).await else {
            return None;
        };
        if let BehaviourEvent::Gossip(gossipsub::Event::Message { message, .. }) = &event {
            self.heard.push(message.data[..].into());
        }
        Some(event)
    }

    pub(super) async fn call(&mut self, request: Request) -> Response {
        self.swarm.behaviour_mut().calls.send_request(&peer_id(self.other), request);
        loop {
            if let Some(BehaviourEvent::Calls(Event::Message { message, .. })) = self.step().await
                && let Message::Response { response, .. } = message
            {
                return response;
            }
        }
    }

    pub(super) fn gossip(&mut self, statement: &Statement) {
        let gossip = &mut self.swarm.behaviour_mut().gossip;
        let topic = gossip.topics().next().unwrap().clone();
        gossip.publish(topic, statement.as_bytes()).unwrap();
    }

    /// Gossip arrives in order, so all that was sent before `last` is in the result.
    pub(super) async fn heard_until(&mut self, last: &Statement) -> Vec<Statement> {
        while !self.heard.contains(last) {
            self.step().await;
        }
        self.heard.clone()
    }

    /// Keeps the swarm going until `work` is done.
    pub(super) async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        tokio::select! {
            result = work => result,
            never = async { loop { self.step().await; } } => never,
        }
    }
}
