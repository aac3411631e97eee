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
use node::Node;

use crate::{cookie::Jar, visit::Site};

/// The routes of the dashboard. `client` and `api` both lead to the API of `node`.
pub fn routes(node: Node, client: Client, api: Router) -> Router {
    let site = Site { jar: Jar::new(node.derived_key("dashboard cookie")), node, client, api };
    pages::routes()
        .merge(assets::routes())
        .route_layer(middleware::from_fn(headers::protect))
        .with_state(site)
}
