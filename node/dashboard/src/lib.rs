//! The dashboard: pages that are rendered on the node.
//!
//! It is a client of the node's API, in the same process and under its visitor's own session. So
//! it has no right that the API does not give, and it decides nothing.

mod assets;
mod cookie;
mod handler;
mod headers;
mod pages;
mod view;
mod visit;

use api::Client;
use axum::{Router, middleware};
use http::HeaderMap;
use node::{Actor, Node};

use crate::{cookie::Jar, visit::Site};

/// Where a `POST` tries a password or a code.
pub const SIGN_IN: [&str; 4] = ["/login", "/enter", "/join", "/account"];

/// Whose cookie a request has, for limits and the access log.
pub fn visitor(node: &Node, request: &HeaderMap) -> Option<Actor> {
    node.authenticate(&Jar::of(node).token(request)?).ok()
}

/// The routes of the dashboard. `client` and `api` both lead to the API of `node`.
pub fn routes(node: Node, client: Client, api: Router) -> Router {
    let site = Site { jar: Jar::of(&node), node, client, api };
    pages::routes()
        .merge(assets::routes())
        .route_layer(middleware::from_fn(headers::protect))
        .with_state(site)
}
