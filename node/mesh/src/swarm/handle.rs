//! How other tasks use the swarm.

use std::time::Duration;

use libp2p::{Stream, StreamProtocol, request_response::ResponseChannel, swarm::ConnectionId};
use libp2p_stream::{Control, IncomingStreams, OpenStreamError};
use protocol::{PublicKey, Statement};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{timeout, timeout_at},
};

use super::{
    Dial, Dialled, Rumour, calls::Caller, connections::Peers, nat::Whereabouts, paths::PUNCH,
};
use crate::{
    Address, CallError, Path, Reachability, Unreachable,
    id::peer_id,
    message::{Request, Response},
};

/// When a connection breaks, both ends would dial. The higher key leaves this long to the lower.
const RIGHT_OF_WAY: Duration = Duration::from_millis(500);

pub(super) enum Command {
    Dial(Dial, oneshot::Sender<Dialled>),
    Call(PublicKey, Request, Caller),
    Reply(ResponseChannel<Response>, Response),
    Gossip(Statement),
    Forward(Rumour),
}

pub(crate) struct Handle {
    pub(super) me: PublicKey,
    pub(super) commands: mpsc::UnboundedSender<Command>,
    pub(super) whereabouts: watch::Receiver<Whereabouts>,
    pub(super) peers: watch::Receiver<Peers>,
    pub(super) streams: Control,
}

impl Handle {
    pub(crate) fn addresses(&self) -> Vec<Address> {
        self.whereabouts.borrow().addresses.clone()
    }

    pub(crate) async fn addresses_changed(&self, from: &[Address]) {
        until(&self.whereabouts, |now| now.addresses != from).await
    }

    pub(crate) fn reachability(&self) -> Reachability {
        self.whereabouts.borrow().reachability.clone()
    }

    /// Where mDNS has seen a peer.
    pub(crate) fn nearby(&self, peer: PublicKey) -> Vec<Address> {
        self.whereabouts.borrow().nearby.get(&peer).cloned().unwrap_or_default()
    }

    pub(crate) fn path(&self, peer: PublicKey) -> Option<Path> {
        self.peers.borrow().get(&peer).map(|it| it.path())
    }

    /// Who is connected, friend or not.
    pub(crate) fn peers(&self) -> Vec<PublicKey> {
        self.peers.borrow().keys().copied().collect()
    }

    /// The connection to a peer that is in use.
    pub(crate) fn connection(&self, peer: PublicKey) -> Option<ConnectionId> {
        self.peers.borrow().get(&peer).map(|it| it.id)
    }

    /// Waits until [`Self::connection`] is no longer `from`. While there is none, it also returns
    /// when a dial has a new chance: this node is on another network, or mDNS has found a friend.
    pub(crate) async fn connection_changed(&self, peer: PublicKey, from: Option<ConnectionId>) {
        let chances = self.whereabouts.borrow().chances;
        tokio::select! {
            () = until(&self.peers, |peers| peers.get(&peer).map(|it| it.id) != from) => {}
            () = until(&self.whereabouts, |now| now.chances != chances), if from.is_none() => {}
        }
        if from.is_some() && self.me > peer {
            timeout(RIGHT_OF_WAY, until(&self.peers, |peers| peers.contains_key(&peer))).await.ok();
        }
    }

    pub(crate) async fn dial(&self, dial: Dial) -> Result<Dialled, Unreachable> {
        self.ask(|reply| Command::Dial(dial, reply)).await
    }

    /// Sends a request to a peer that is connected.
    pub(crate) async fn call(
        &self,
        peer: PublicKey,
        request: Request,
    ) -> Result<Response, CallError> {
        self.ask(|reply| Command::Call(peer, request, reply)).await?
    }

    pub(crate) fn reply(&self, to: ResponseChannel<Response>, response: Response) {
        self.tell(Command::Reply(to, response));
    }

    pub(crate) fn gossip(&self, statement: Statement) {
        self.tell(Command::Gossip(statement));
    }

    pub(crate) fn forward(&self, rumour: Rumour) {
        self.tell(Command::Forward(rumour));
    }

    /// A stream stays on its connection, so on a new relayed one it first waits for the punch.
    pub(crate) async fn open_stream(
        &self,
        peer: PublicKey,
        protocol: StreamProtocol,
    ) -> Result<Stream, OpenStreamError> {
        let relayed =
            |peers: &Peers| peers.get(&peer).filter(|it| it.is_relayed()).map(|it| it.since);
        let since = relayed(&self.peers.borrow());
        if let Some(since) = since {
            let punched = until(&self.peers, |peers| relayed(peers).is_none());
            timeout_at((since + PUNCH).into(), punched).await.ok();
        }
        self.streams.clone().open_stream(peer_id(peer), protocol).await
    }

    /// The streams that peers open for `protocol`, which has no other listener.
    pub(crate) fn accept(&self, protocol: StreamProtocol) -> IncomingStreams {
        self.streams.clone().accept(protocol).expect("each protocol is accepted once")
    }

    /// A swarm that has stopped drops the command.
    fn tell(&self, command: Command) {
        self.commands.send(command).ok();
    }

    async fn ask<T>(
        &self,
        command: impl FnOnce(oneshot::Sender<T>) -> Command,
    ) -> Result<T, Unreachable> {
        let (reply, answer) = oneshot::channel();
        self.tell(command(reply));
        answer.await.map_err(|_| Unreachable::Stopped)
    }
}

/// Never returns if the swarm stops first.
async fn until<T>(watched: &watch::Receiver<T>, wanted: impl FnMut(&T) -> bool) {
    if watched.clone().wait_for(wanted).await.is_err() {
        std::future::pending().await
    }
}
