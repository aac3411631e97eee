//! The Model Context Protocol.

pub(crate) fn routes(_: node::Node) -> axum::Router<node::Node> {
    axum::Router::new()
}
