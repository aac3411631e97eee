//! From an MCP request to a tool, a resource or a prompt, and back.

use std::sync::Arc;

use api::{Error, Kind};
use futures::future::BoxFuture;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        GetPromptRequestParams, GetPromptResponse, GetPromptResult, Implementation,
        ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
        PaginatedRequestParams, PromptMessage, ReadResourceRequestParams, ReadResourceResponse,
        ReadResourceResult, ResourceContents, Role, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};

use super::{
    Caller, bundles,
    text::explain,
    tools::{self, ToolCall},
};

const INSTRUCTIONS: &str = "Signed bundles of know-how that the user has installed. `search` them, \
    then `read` around a passage; `ask` gives a cited answer or runs a workflow. When a result \
    names a command for your user, pass it on: that decision is theirs, so don't run it yourself.";

pub(super) type Context = RequestContext<RoleServer>;

/// Finds out who makes a request, and of which node. It is all that differs between transports.
pub(super) trait Connect: Send + Sync + 'static {
    fn connect<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Caller, Error>>;
}

pub(super) struct Handler(pub Arc<dyn Connect>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let offers = ServerCapabilities::builder().enable_tools().enable_resources();
        ServerConfig::new(offers.enable_prompts().build())
            .with_server_info(Implementation::new("bundlefabric", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn call_tool(
        &self,
        CallToolRequestParams { name, arguments, .. }: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = match ToolCall::parse(&name, arguments.unwrap_or_default()) {
            Ok(call) => {
                async { call.run(&self.0.connect(&context).await?, &context.ct).await }.await
            }
            Err(error) if tools::list().iter().any(|tool| tool.name == name) => Err(error),
            Err(_) => {
                return Err(ErrorData::invalid_params(format!("no tool is named {name}"), None));
            }
        };
        let result = match result {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(explain(&error))]),
        };
        Ok(result.into())
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let (caller, cursor) = (self.caller(&context).await?, page.and_then(|it| it.cursor));
        let (bundles, next_cursor) = bundles::installed(&caller, cursor).await.map_err(fault)?;
        let resources = bundles.into_iter().map(bundles::resource).collect();
        Ok(ListResourcesResult { resources, next_cursor, ..Default::default() })
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(vec![bundles::file_template()]))
    }

    async fn read_resource(
        &self,
        ReadResourceRequestParams { uri, .. }: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        match bundles::read(&self.caller(&context).await?, &uri).await {
            Ok(text) => Ok(ReadResourceResult::new(vec![ResourceContents::text(text, uri)]).into()),
            Err(error) if error.kind() == Kind::NotFound => {
                Err(ErrorData::resource_not_found(explain(&error), None))
            }
            Err(error) => Err(fault(error)),
        }
    }

    async fn list_prompts(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        let (caller, cursor) = (self.caller(&context).await?, page.and_then(|it| it.cursor));
        let (bundles, next_cursor) = bundles::installed(&caller, cursor).await.map_err(fault)?;
        let prompts = bundles.into_iter().map(bundles::prompt).collect();
        Ok(ListPromptsResult { prompts, next_cursor, ..Default::default() })
    }

    async fn get_prompt(
        &self,
        GetPromptRequestParams { name, arguments, .. }: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let (caller, arguments) = (self.caller(&context).await?, arguments.unwrap_or_default());
        let text = bundles::instructions(&caller, name, arguments).await.map_err(fault)?;
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }
}

impl Handler {
    async fn caller(&self, context: &Context) -> Result<Caller, ErrorData> {
        self.0.connect(context).await.map_err(fault)
    }
}

/// An API error as an error of the protocol.
fn fault(error: Error) -> ErrorData {
    match error.kind().status().is_server_error() {
        true => ErrorData::internal_error(explain(&error), None),
        false => ErrorData::invalid_params(explain(&error), None),
    }
}
