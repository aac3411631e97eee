//! Matching responses to the requests that wait for them.

use std::collections::HashMap;

use libp2p::{
    Swarm,
    request_response::{Event, Message, OutboundFailure, OutboundRequestId, ResponseChannel},
};
use protocol::PublicKey;
use tokio::sync::{mpsc, oneshot};

use super::Behaviour;
use crate::{
    CallError,
    id::{peer_id, public_key},
    message::{Request, Response},
};

/// Who waits for a response.
pub(super) type Caller = oneshot::Sender<Result<Response, CallError>>;

/// A peer's request.
pub(crate) struct Call {
    pub(crate) from: PublicKey,
    pub(crate) request: Request,
    pub(crate) reply: ResponseChannel<Response>,
}

pub(super) struct Calls {
    waiting: HashMap<OutboundRequestId, Caller>,
    inbound: mpsc::UnboundedSender<Call>,
}

impl Calls {
    pub(super) fn new(inbound: mpsc::UnboundedSender<Call>) -> Self {
        Self { waiting: HashMap::new(), inbound }
    }

    pub(super) fn send(
        &mut self,
        swarm: &mut Swarm<Behaviour>,
        peer: PublicKey,
        request: Request,
        caller: Caller,
    ) {
        let peer = peer_id(peer);
        // libp2p would dial by itself, at addresses that we have not checked.
        if !swarm.is_connected(&peer) {
            caller.send(Err(error(OutboundFailure::ConnectionClosed))).ok();
            return;
        }
        self.waiting.insert(swarm.behaviour_mut().calls.send_request(&peer, request), caller);
    }

    pub(super) fn on_event(&mut self, event: Event<Request, Response>) {
        match event {
            Event::Message { peer, message: Message::Request { request, channel, .. }, .. } => {
                if let Some(from) = public_key(peer) {
                    self.inbound.send(Call { from, request, reply: channel }).ok();
                }
            }
            Event::Message { message: Message::Response { request_id, response }, .. } => {
                self.finish(request_id, Ok(response));
            }
            Event::OutboundFailure { request_id, error: failure, .. } => {
                self.finish(request_id, Err(error(failure)));
            }
            Event::InboundFailure { .. } | Event::ResponseSent { .. } => {}
        }
    }

    fn finish(&mut self, id: OutboundRequestId, result: Result<Response, CallError>) {
        if let Some(caller) = self.waiting.remove(&id) {
            caller.send(result).ok();
        }
    }
}

pub(super) fn reply(swarm: &mut Swarm<Behaviour>, to: ResponseChannel<Response>, with: Response) {
    swarm.behaviour_mut().calls.send_response(to, with).ok();
}

fn error(failure: OutboundFailure) -> CallError {
    match failure {
        OutboundFailure::Timeout => CallError::TimedOut,
        OutboundFailure::UnsupportedProtocols => CallError::Incompatible,
        OutboundFailure::Io(cause) => CallError::Broken(cause.to_string()),
        OutboundFailure::ConnectionClosed | OutboundFailure::DialFailure => {
            CallError::Broken("it was closed".into())
        }
    }
}
