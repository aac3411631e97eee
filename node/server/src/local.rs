//! The same API with no daemon: calls go straight to a router in this process.

use api::{Arriving, Client, Failure, Transport};
use axum::{Router, body::Body};
use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture};
use node::Node;
use tower::ServiceExt;

struct Local(Router);

impl Transport for Local {
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<Arriving, Failure>> {
        let reply = self.0.clone().oneshot(request.map(Body::from));
        async { Ok(reply.await?.map(|body| body.into_data_stream().err_into().boxed())) }.boxed()
    }
}

/// A client of `node` that opens no socket.
pub fn local(node: Node, token: &str) -> Client {
    client(crate::routes::router(node, Router::new()), token)
}

pub(crate) fn client(api: Router, token: &str) -> Client {
    Client::new(Local(api), "http://localhost", token)
}
