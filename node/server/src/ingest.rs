//! The route that takes documents as NiFi's InvokeHTTP sends them. It is the only one that a token
//! with the scope `ingest` opens, so it checks tokens itself.

use api::{
    Done, Error,
    ingest::{Effect, INGEST, Ingested, Named},
};
use axum::{
    Router,
    body::{Body, BodyDataStream},
    extract::{Path, RawQuery, State, rejection::PathRejection},
    response::{IntoResponse, Response},
    routing::post,
};
use futures::StreamExt;
use http::{HeaderMap, Method, StatusCode};
use node::{Label, Node};
use protocol::Limits;

use crate::{
    call::{invalid, query, reply},
    guard,
};

pub(crate) fn routes() -> Router<Node> {
    Router::new().route(INGEST, post(handle).put(handle).delete(handle))
}

async fn handle(
    State(node): State<Node>,
    source: Result<Path<String>, PathRejection>,
    (method, asked, headers): (Method, RawQuery, HeaderMap),
    body: Body,
) -> Response {
    let actor = match node.identify(guard::bearer(&headers).unwrap_or_default()) {
        Ok(actor) => actor,
        Err(error) => return reply::<Done>(Err(error.into())),
    };
    let mut body = body.into_data_stream();
    let done = async {
        let (Path(source), Named { name }) = (source.map_err(invalid)?, query(asked)?);
        let label = label(name.as_deref(), &headers)?;
        Ok(match method {
            Method::DELETE => node.delete_document(&actor, &source, &label).await?,
            _ => node.ingest(&actor, &source, &label, &mut body).await?,
        })
    };
    match done.await {
        added @ Ok(Ingested { effect: Effect::Added, .. }) => {
            (StatusCode::CREATED, reply(added)).into_response()
        }
        other => {
            drain(body).await;
            reply(other)
        }
    }
}

fn label<'a>(name: Option<&'a str>, headers: &'a HeaderMap) -> Result<Label<'a>, Error> {
    let header = |name: &str| {
        let bytes = headers.get(name).map_or(&[][..], |it| it.as_bytes());
        str::from_utf8(bytes).map_err(|_| invalid(format!("the header `{name}` is not UTF-8")))
    };
    let (path, filename) = match name {
        Some(name) => ("", name),
        None => (header("path")?, header("filename")?),
    };
    let (content_type, content_encoding) = (header("content-type")?, header("content-encoding")?);
    Ok(Label { path, filename, content_type, content_encoding })
}

/// NiFi reads no reply until it has sent all. Cut off, it would see a broken connection, and try again.
async fn drain(mut body: BodyDataStream) {
    let mut size = 0;
    while let Some(Ok(bytes)) = body.next().await {
        size += bytes.len();
        if Limits::DOCUMENT.check(size).is_err() {
            return;
        }
    }
}
