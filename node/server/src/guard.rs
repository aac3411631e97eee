//! Who gets through: the right token, and no web page that the owner happens to have open.

use std::net::IpAddr;

use api::{Done, Kind};
use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{HeaderMap, HeaderName, header, uri::Authority};
use node::Node;

use crate::call::reply;

/// Lets a request through with its [`node::Actor`], or refuses it.
pub(crate) async fn token(State(node): State<Node>, mut request: Request, next: Next) -> Response {
    match node.authenticate(bearer(request.headers()).unwrap_or_default()) {
        Ok(actor) => {
            request.extensions_mut().insert(actor);
            next.run(request).await
        }
        Err(error) => reply::<Done>(Err(error.into())),
    }
}

pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub(crate) async fn host_and_origin(
    State(node): State<Node>,
    request: Request,
    next: Next,
) -> Response {
    match refusal(&node, request.headers()) {
        None => next.run(request).await,
        Some(why) => reply::<Done>(Err(Kind::Forbidden.error(why))),
    }
}

/// A page can point its own DNS name at this machine, so names that the owner has not listed are refused.
fn refusal(node: &Node, headers: &HeaderMap) -> Option<&'static str> {
    let host = text(headers, header::HOST).unwrap_or_default();
    let is_ours = host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || node.is_api_host(name)
    });
    let origin = text(headers, header::ORIGIN).and_then(|origin| origin.split_once("://"));
    if !is_ours {
        Some(
            "the Host header must be `localhost`, an IP address, or a name under `api_hosts` in the node's config.yaml",
        )
    } else if headers.contains_key(header::ORIGIN) && origin.is_none_or(|(_, from)| from != host) {
        Some("requests from other web pages are refused")
    } else {
        None
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
