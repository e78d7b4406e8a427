//! The Model Context Protocol on stdio: a thin front end over the queue, with no rule of its own.

mod calls;
mod catalogue;
mod reply;
mod transport;

use std::sync::mpsc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, JsonRpcMessage, JsonRpcResponse,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::error::{Attempt, Code, Error, Result};
use crate::model::{SecretHash, TaskId};
use crate::queue::Access;
use crate::wire;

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
    exit_on_panic();
    let (report, undelivered) = mpsc::channel();
    let transport = transport::stdio(move |message, cause| drop(report.send((message, cause))));
    let outcome = runtime.block_on(async {
        match (Server { access: access.clone() }).serve(transport).await {
            Ok(session) => session.waiting().await.map(drop).map_err(|cause| stopped(&cause)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(stopped(&cause)),
        }
    });
    // A read of stdin cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    let Ok((message, cause)) = undelivered.try_recv() else { return outcome };
    give_back(&access, &message)?;
    Err(cause).trying("write a reply")
}

/// The runtime would swallow a panic, and leave the client waiting for ever for its reply.
fn exit_on_panic() {
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        describe(panic);
        std::process::exit(Code::Io.exit_status().into());
    }));
}

/// Releases the claim, if the lost message held its token.
fn give_back(access: &Access, message: &ServerJsonRpcMessage) -> Result<()> {
    if let JsonRpcMessage::Response(JsonRpcResponse { result: ServerResult::CallToolResult(result), .. }) = message
        && let Some(task) = result.structured_content.as_ref().and_then(|reply| reply.get("task"))
        && let (Some(id), Some(token)) = (task["id"].as_i64(), task["token"].as_str())
    {
        access.open()?.give_back(TaskId(id), SecretHash::of(token))?;
    }
    Ok(())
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
