//! The MCP server that DeerFlow calls back. Anyone may ask what its one tool is; a call needs the
//! pass of a run, and no token takes its place.

use std::sync::Arc;

use api::{Done, Kind};
use axum::{
    Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
};
use http::request::Parts;
use node::{Node, Use};
use rmcp::{
    ErrorData, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, object,
    },
    transport::streamable_http_server::{
        StreamableHttpService, session::never::NeverSessionManager,
    },
};

use super::{handler::Context, text::explain};
use crate::{call::reply, guard};

pub(crate) fn routes(node: Node) -> Router {
    // With no sessions, strangers leave nothing behind. As a stream, a long call has a heartbeat.
    let config = super::http::config(node.clone()).with_legacy_session_mode(false);
    let (tools, sessions) = (Tools(node.clone()), Arc::new(NeverSessionManager::default()));
    Router::new()
        .route_service(
            Use::PATH,
            StreamableHttpService::new(move || Ok(tools.clone()), sessions, config),
        )
        .route_layer(middleware::from_fn_with_state(node.clone(), if_set_up))
        .route_layer(middleware::from_fn_with_state(node, guard::host_and_origin))
}

async fn if_set_up(State(node): State<Node>, request: Request, next: Next) -> Response {
    match node.has_deerflow() {
        true => next.run(request).await,
        false => reply::<Done>(Err(Kind::NotFound.error("this node's config has no `deerflow`"))),
    }
}

#[derive(Clone)]
struct Tools(Node);

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("bundlefabric", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = Tool::new(Use::NAME, Use::DESCRIPTION, object(Use::schema()));
        Ok(ListToolsResult::with_all_items(vec![tool]))
    }

    async fn call_tool(
        &self,
        CallToolRequestParams { name, arguments, .. }: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        if name != Use::NAME {
            return Err(ErrorData::invalid_params(format!("no tool is named {name}"), None));
        }
        let pass = context.extensions.get::<Parts>().and_then(|it| guard::bearer(&it.headers));
        let result = match self.0.use_tool(pass, Use(arguments.unwrap_or_default().into())).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(explain(&error.into()))]),
        };
        Ok(result.into())
    }
}
