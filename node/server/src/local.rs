//! The same API with no daemon: calls go straight to a router in this process.

use std::error::Error;

use api::{Client, Transport};
use axum::{Router, body::Body};
use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture};
use node::Node;
use tower::ServiceExt;

struct Local(Router);

impl Transport for Local {
    fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> BoxFuture<'_, Result<Bytes, Box<dyn Error + Send + Sync>>> {
        let reply = self.0.clone().oneshot(request.map(Body::from));
        async { Ok(axum::body::to_bytes(reply.await?.into_body(), usize::MAX).await?) }.boxed()
    }
}

/// A client of `node` that opens no socket.
pub fn local(node: Node, token: &str) -> Client {
    Client::new(Local(crate::routes::router(node, Router::new())), "http://localhost", token)
}
