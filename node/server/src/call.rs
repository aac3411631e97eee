//! From an HTTP request to a use case, and back.

use api::{Call, Envelope, Error, Kind};
use axum::{
    Extension, Json,
    extract::{RawPathParams, RawQuery, Request, State, rejection::RawPathParamsRejection},
    response::{IntoResponse, Response},
};
use http::{Method, StatusCode};
use node::{Actor, Node};
use protocol::Limits;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

/// A method of [`Node`] that takes the actor and a request `C`.
pub(crate) trait UseCase<'a, C: Call>:
    Fn(&'a Node, &'a Actor, C) -> Self::Future + Copy + Send + Sync + 'static
{
    type Future: Future<Output = node::Result<C::Reply>> + Send;
}

impl<'a, C, F, Fut> UseCase<'a, C> for F
where
    C: Call,
    F: Fn(&'a Node, &'a Actor, C) -> Fut + Copy + Send + Sync + 'static,
    Fut: Future<Output = node::Result<C::Reply>> + Send,
{
    type Future = Fut;
}

pub(crate) async fn handle<C: Call>(
    use_case: impl for<'a> UseCase<'a, C>,
    State(node): State<Node>,
    Extension(actor): Extension<Actor>,
    path: Result<RawPathParams, RawPathParamsRejection>,
    request: Request,
) -> Response {
    let result = async {
        actor.may_call::<C>()?;
        let call = read::<C>(&path.map_err(invalid)?, request).await?;
        if C::ENDS_WITH_CALLER {
            return Ok(use_case(&node, &actor, call).await?);
        }
        // In a task of its own, so that a caller who hangs up does not cut a change short.
        let done = tokio::spawn(async move { use_case(&node, &actor, call).await }).await;
        Ok(done.map_err(|panic| Kind::Internal.error(panic))??)
    };
    match result.await {
        Ok(data) => (C::STATUS, reply(Ok(data))).into_response(),
        error => reply(error),
    }
}

pub(crate) fn reply<T: Serialize>(result: Result<T, Error>) -> Response {
    let status = result.as_ref().map_or_else(|error| error.kind().status(), |_| StatusCode::OK);
    if let (Err(error), StatusCode::INTERNAL_SERVER_ERROR) = (&result, status) {
        tracing::warn!("{error}");
    }
    (status, Json(Envelope::from(result))).into_response()
}

/// Puts a call together from the path, the query and the body.
async fn read<C: Call>(path: &RawPathParams, request: Request) -> Result<C, Error> {
    let query = request.uri().query().unwrap_or_default();
    let mut pairs: Vec<(String, String)> = serde_urlencoded::from_str(query).map_err(invalid)?;
    // As in `?bundle=&limit=`: a field left empty is not given.
    pairs.retain(|(_, value)| !value.is_empty());
    let path = path.iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
    if C::METHOD == Method::GET {
        pairs.extend(path);
        return serde_urlencoded::from_str(&serde_urlencoded::to_string(pairs).map_err(invalid)?)
            .map_err(invalid);
    }

    let body = axum::body::to_bytes(request.into_body(), Limits::REQUEST.max() as usize).await;
    let body = body.map_err(|_| protocol::LimitExceeded(Limits::REQUEST))?;
    let mut fields: Map<String, Value> = match body.trim_ascii() {
        [] => Map::new(),
        json => serde_json::from_slice(json).map_err(invalid)?,
    };
    for (name, value) in pairs.into_iter().filter(|(name, _)| C::QUERY.contains(&name.as_str())) {
        let value = value.parse::<bool>().map_err(invalid)?;
        // What the query replaces must have been valid too.
        if fields.get(&name).is_none_or(Value::is_boolean) {
            fields.insert(name, value.into());
        }
    }
    fields.extend(path.map(|(name, value)| (name, value.into())));
    serde_json::from_value(fields.into()).map_err(invalid)
}

/// The request of a route that has only a query, and is no [`Call`]. A field left empty is not given.
pub(crate) fn query<T: DeserializeOwned>(RawQuery(query): RawQuery) -> Result<T, Error> {
    let pairs = query.iter().flat_map(|query| query.split('&')).filter(|it| !it.ends_with('='));
    serde_urlencoded::from_str(&Vec::from_iter(pairs).join("&")).map_err(invalid)
}

pub(crate) fn invalid(cause: impl std::fmt::Display) -> Error {
    Kind::Invalid.error(format!("the request is not valid: {cause}"))
}
