//! The Model Context Protocol on stdio: a thin front end over the queue, with no rule of its own.

mod calls;
mod catalogue;
mod reply;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::error::{Attempt, Code, Error, Result};
use crate::queue::Access;
use crate::wire;

/// Room for the largest description and payload together, with every character escaped.
const LONGEST_MESSAGE: usize = 16 << 20;

/// It opens the file for each call, so an idle server holds nothing: no transaction, no lock and no WAL.
struct Server {
    access: Access,
}

/// Serves until stdin ends. The runtime starts only here, so that no other command pays for it.
pub fn serve(access: Access) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().trying("start the server")?;
    let stopped = |cause: &dyn std::fmt::Display| {
        Error::new(Code::Io, format!("the MCP session broke off: {cause}"))
            .hint("start `claimq mcp` from an MCP client")
    };
    let outcome = runtime.block_on(async {
        let transport = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout());
        match (Server { access }).serve(transport.with_max_line_length(LONGEST_MESSAGE)).await {
            Ok(session) => session.waiting().await.map(drop).map_err(|cause| stopped(&cause)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(stopped(&cause)),
        }
    });
    // A read of stdin cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    outcome
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("claimq", env!("CARGO_PKG_VERSION")))
            .with_instructions(catalogue::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        // Only the list depends on this. Each call is judged by the queue.
        let is_staff = self.access.open().and_then(|queue| queue.read(|reader| Ok(reader.context.is_staff())));
        let offered = catalogue::TOOLS.iter().filter(|tool| !tool.for_staff || is_staff == Ok(true));
        Ok(ListToolsResult::with_all_items(offered.map(catalogue::Tool::describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = catalogue::TOOLS.iter().find(|tool| tool.name == request.name);
        let tool = tool.ok_or_else(|| {
            ErrorData::invalid_params(format!("no tool is named {}", crate::error::quoted(&request.name)), None)
        })?;
        let reply = tool.read_arguments(request.arguments.unwrap_or_default());
        Ok(match reply.and_then(|mut arguments| (tool.run)(&self.access.open()?, &mut arguments)) {
            Ok(reply) => CallToolResult::structured(reply),
            Err(error) => CallToolResult::structured_error(wire::error(&error)),
        }
        .into())
    }
}
