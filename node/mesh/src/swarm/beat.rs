//! libp2p's ping, sent on all connections at the same moment.
//!
//! Waking costs an idle node more than a ping does. libp2p's own handler has a timer for each
//! connection, on a thread of its own, and wakes the node some ten times for each ping.

use std::{
    convert::Infallible,
    io,
    task::{Context, Poll, ready},
    time::{Duration, SystemTime},
};

use futures::{
    AsyncReadExt, AsyncWriteExt, FutureExt, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use libp2p::{
    Stream, StreamProtocol,
    core::upgrade::ReadyUpgrade,
    ping,
    swarm::{
        ConnectionHandler, ConnectionHandlerEvent, StreamUpgradeError, SubstreamProtocol,
        handler::ConnectionEvent,
    },
};
use protocol::Digest;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{
    behaviour::{PING_INTERVAL, PING_TIMEOUT},
    fenced::{Fence, Fenced},
};

/// How much sooner a ping may come, until its connection has fallen in with the others.
const HASTE: Duration = Duration::from_millis(400);

type Upgrade = ReadyUpgrade<StreamProtocol>;

pub(super) fn pings() -> Fenced<ping::Behaviour, Handler> {
    let handler = |_, _| Handler { ours: Some(stream::empty().boxed()), theirs: None };
    Fence::LOW.around_with(ping::Behaviour::default(), handler)
}

pub(crate) struct Handler {
    /// The round trips of our pings. It ends when they need a new stream, and is gone until that opens.
    ours: Option<BoxStream<'static, Duration>>,
    theirs: Option<BoxFuture<'static, io::Result<()>>>,
}

impl ConnectionHandler for Handler {
    type FromBehaviour = Infallible;
    type ToBehaviour = Result<Duration, ping::Failure>;
    type InboundProtocol = Upgrade;
    type OutboundProtocol = Upgrade;
    type InboundOpenInfo = ();
    type OutboundOpenInfo = ();

    fn listen_protocol(&self) -> SubstreamProtocol<Upgrade> {
        SubstreamProtocol::new(ReadyUpgrade::new(ping::PROTOCOL_NAME), ())
    }

    fn on_behaviour_event(&mut self, _: Infallible) {}

    fn on_connection_event(&mut self, event: ConnectionEvent<Upgrade, Upgrade>) {
        match event {
            ConnectionEvent::FullyNegotiatedInbound(mut opened) => {
                opened.protocol.ignore_for_keep_alive();
                self.theirs = Some(answer(opened.protocol).boxed());
            }
            ConnectionEvent::FullyNegotiatedOutbound(mut opened) => {
                opened.protocol.ignore_for_keep_alive();
                self.ours = Some(stream::unfold((opened.protocol, Instant::now()), ask).boxed());
            }
            ConnectionEvent::DialUpgradeError(failed)
                if !matches!(failed.error, StreamUpgradeError::NegotiationFailed) =>
            {
                self.ours = Some(stream::empty().boxed());
            }
            _ => {}
        }
    }

    fn poll(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<ConnectionHandlerEvent<Upgrade, (), Self::ToBehaviour>> {
        self.theirs.take_if(|answering| answering.poll_unpin(cx).is_ready());
        let Some(ours) = &mut self.ours else { return Poll::Pending };
        if let Some(latency) = ready!(ours.poll_next_unpin(cx)) {
            return Poll::Ready(ConnectionHandlerEvent::NotifyBehaviour(Ok(latency)));
        }
        self.ours = None;
        let protocol = self.listen_protocol();
        Poll::Ready(ConnectionHandlerEvent::OutboundSubstreamRequest { protocol })
    }
}

async fn answer(mut stream: Stream) -> io::Result<()> {
    let mut ping = [0; 32];
    loop {
        stream.read_exact(&mut ping).await?;
        stream.write_all(&ping).await?;
        stream.flush().await?;
    }
}

/// Pings once it is `due`. It gives the round trip and what the next needs, or nothing after a pause.
async fn ask((mut stream, due): (Stream, Instant)) -> Option<(Duration, (Stream, Instant))> {
    // Even a timer that is due waits for the next millisecond.
    if due > Instant::now() {
        sleep_until(due).await;
    }
    let (start, clock) = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
    let exchange = async {
        let (ping, mut pong) = (Digest::of(&clock.as_nanos().to_le_bytes()).0, [0; 32]);
        stream.write_all(&ping).await.ok()?;
        stream.flush().await.ok()?;
        let sent = Instant::now();
        stream.read_exact(&mut pong).await.ok()?;
        (pong == ping).then(|| sent.elapsed())
    };
    if let Ok(Some(latency)) = timeout(PING_TIMEOUT, exchange).await {
        return Some((latency, (stream, start + until_next(clock))));
    }
    drop(stream);
    sleep(PING_INTERVAL).await;
    None
}

/// It goes by the wall clock, so that friends' pings come at about the same moment too.
fn until_next(clock: Duration) -> Duration {
    let past = Duration::from_nanos((clock.as_nanos() % PING_INTERVAL.as_nanos()) as u64);
    PING_INTERVAL - past.min(HASTE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pings_fall_in_with_each_other_and_none_is_late() {
        for start in (0..3_000).step_by(70) {
            let mut clock = Duration::from_millis(start);
            for _ in 0..8 {
                assert!((PING_INTERVAL - HASTE..=PING_INTERVAL).contains(&until_next(clock)));
                clock += until_next(clock);
            }
            assert_eq!(clock.as_nanos() % PING_INTERVAL.as_nanos(), 0);
        }
    }
}
