//! MCP over streamable HTTP, with the rights of each request's own token.

use std::{path::PathBuf, sync::Arc};

use api::{Client, Error, Kind};
use axum::Router;
use futures::{FutureExt, future::BoxFuture};
use http::request::Parts;
use node::Node;
use protocol::Limits;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use serde::Deserialize;

use super::{
    Caller,
    handler::{Connect, Context, Handler},
};
use crate::{call::invalid, guard};

/// The route `/mcp`. It must be put behind the token, Host and Origin guards.
pub(crate) fn routes(node: Node) -> Router<Node> {
    let config = config(node.clone()).with_json_response(true);
    let http = Arc::new(Http(crate::local(node, "")));
    let handler = move || Ok(Handler(http.clone()));
    let sessions = Arc::new(LocalSessionManager::default());
    Router::new().route_service("/mcp", StreamableHttpService::new(handler, sessions, config))
}

pub(super) fn config(node: Node) -> StreamableHttpServerConfig {
    // rmcp's own lists are fixed, while the guards follow `api_hosts` as it changes.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .disable_allowed_origins()
        .with_max_request_body_bytes(Limits::REQUEST.max() as usize);

    // An open event stream would keep the daemon waiting.
    let streams = config.cancellation_token.clone();
    tokio::spawn(async move {
        node.stopping().await;
        streams.cancel();
    });
    config
}

/// A client of the node, which each request gives its own token.
struct Http(Client);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    project: Option<PathBuf>,
}

impl Http {
    async fn caller(&self, context: &Context) -> Result<Caller, Error> {
        let unknown = || Kind::Unauthorized.error("the request has no token");
        let request: &Parts = context.extensions.get().ok_or_else(unknown)?;
        let token = guard::bearer(&request.headers).ok_or_else(unknown)?;

        let query = request.uri.query().unwrap_or_default();
        let Query { project } = serde_urlencoded::from_str(query).map_err(invalid)?;
        // The API would take an empty one for none, and show every bundle.
        if project.as_ref().is_some_and(|folder| !folder.is_absolute()) {
            return Err(invalid("`project` must be an absolute path"));
        }

        Ok(Caller::new(self.0.with_token(token), project))
    }
}

impl Connect for Http {
    fn connect<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Caller, Error>> {
        self.caller(context).boxed()
    }
}
