//! Live events, as server-sent events and on a WebSocket.

use std::{pin::pin, time::Duration};

use api::{
    Done, Error,
    events::{Event, FollowEvents},
};
use axum::{
    Extension,
    extract::{
        RawQuery, State,
        ws::{
            CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code,
            rejection::WebSocketUpgradeRejection,
        },
    },
    response::{IntoResponse, Response, Sse, sse},
};
use futures::{Stream, StreamExt};
use http::HeaderMap;
use node::{Actor, Node};
use tokio::time::{Instant, interval_at, timeout};

use crate::call::{invalid, query, reply};

/// Well within the minute after which proxies give up on a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// How long a WebSocket may take nothing before it is dropped.
const STALLED: Duration = Duration::from_secs(60);
/// A client has nothing to say but control frames.
const LONGEST_MESSAGE: usize = 1024;

pub(crate) async fn server_sent(
    State(node): State<Node>,
    Extension(actor): Extension<Actor>,
    headers: HeaderMap,
    asked: RawQuery,
) -> Response {
    let after = match after(&headers, asked) {
        Ok(after) => after,
        Err(error) => return reply::<Done>(Err(error)),
    };
    let frame = |event: Event| sse::Event::default().id(event.id.to_string()).json_data(event);
    let frames = Sse::new(node.events(&actor, after).map(frame));
    let unbuffered = [("x-accel-buffering", "no")];
    (unbuffered, frames.keep_alive(sse::KeepAlive::new().interval(KEEP_ALIVE))).into_response()
}

pub(crate) async fn websocket(
    State(node): State<Node>,
    Extension(actor): Extension<Actor>,
    headers: HeaderMap,
    asked: RawQuery,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    let upgraded = after(&headers, asked).and_then(|after| {
        let upgrade =
            upgrade.map_err(|cause| invalid(cause).hint("connect with a WebSocket client"))?;
        let upgrade = upgrade
            .read_buffer_size(LONGEST_MESSAGE)
            .max_frame_size(LONGEST_MESSAGE)
            .max_message_size(LONGEST_MESSAGE);
        let events = node.events(&actor, after);
        Ok(upgrade.on_upgrade(|socket| forward(events, socket)))
    });
    upgraded.unwrap_or_else(|error| reply::<Done>(Err(error)))
}

/// The header wins: a browser that reconnects sends it along with the query that it first had.
fn after(headers: &HeaderMap, asked: RawQuery) -> Result<Option<u64>, Error> {
    let FollowEvents { after } = query(asked)?;
    let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) else {
        return Ok(after);
    };
    let id = id.to_str().ok().and_then(|id| id.parse().ok());
    id.map(Some).ok_or_else(|| invalid("`Last-Event-ID` is not the id of an event"))
}

async fn forward(events: impl Stream<Item = Event>, mut socket: WebSocket) {
    let mut events = pin!(events);
    let mut pings = interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
    loop {
        let message = tokio::select! {
            event = events.next() => match event {
                Some(event) => Message::text(serde_json::json!(event).to_string()),
                None => Message::Close(Some(CloseFrame {
                    code: close_code::AWAY,
                    reason: "the node stops, or the token or session has ended".into(),
                })),
            },
            _ = pings.tick() => Message::Ping(Default::default()),
            heard = socket.recv() => match heard {
                Some(Ok(_)) => continue,
                _ => return,
            },
        };
        let is_last = matches!(message, Message::Close(_));
        if !matches!(timeout(STALLED, socket.send(message)).await, Ok(Ok(()))) || is_last {
            return;
        }
    }
}
