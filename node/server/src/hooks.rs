//! Webhooks. Their bytes go to the channel as they came, since those are what was signed.

use api::{Done, channels::HOOKS};
use axum::{
    Router,
    extract::{Path, Request, State},
    response::{IntoResponse, Response},
    routing::get,
};
use channels::{Acknowledgement, Hook, Hub};
use http::{StatusCode, header};
use protocol::{LimitExceeded, Limits};

use crate::call::reply;

pub(crate) fn routes(channels: Hub) -> Router {
    Router::new().route(HOOKS, get(take).post(take)).with_state(channels)
}

async fn take(State(channels): State<Hub>, Path(name): Path<String>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, Limits::WEBHOOK.max() as usize).await else {
        return reply::<Done>(Err(LimitExceeded(Limits::WEBHOOK).into()));
    };
    match channels.take(&name, Hook::new(head, body)).await {
        Ok(Acknowledgement::Stored) => reply(Ok(Done {})),
        Ok(Acknowledgement::Task(word)) => {
            let status = if word.outcome.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED };
            (status, reply(Ok(word))).into_response()
        }
        Ok(Acknowledgement::Challenge(text)) => {
            ([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], text).into_response()
        }
        Err(error) => reply::<Done>(Err(error)),
    }
}
