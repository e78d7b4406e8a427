//! The server on stdio. `lines` reads the input, and `transport` hands its requests to rmcp one at a time.

use std::sync::{Arc, OnceLock};

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use serde_json::Value;

use super::transport::{Shared, Stdio};
use super::{Caller, McpServer};
use crate::error::{Code, Error, OrCannot, Result};
use crate::tools::{Tool, Toolbox};

/// Serves until stdin ends. The runtime starts only here, so that no other command pays for it.
pub fn serve(toolbox: Toolbox) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .or_cannot("start the server")?;
    exit_on_panic();
    let shared = Arc::new(Shared {
        toolbox,
        cancelled: Arc::default(),
        failure: OnceLock::new(),
    });
    let transport = Stdio::start(shared.clone())?;
    let outcome = runtime.block_on(run(McpServer(shared.clone()), transport));
    shared.failure.get().cloned().map_or(outcome, Err)
}

/// The runtime would swallow a panic, and leave the client waiting for ever for its reply.
fn exit_on_panic() {
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        describe(panic);
        std::process::exit(Code::Io.exit_status().into());
    }));
}

async fn run(server: McpServer<Arc<Shared>>, transport: Stdio) -> Result<()> {
    let cause = match server.serve(transport).await {
        Ok(session) => match session.waiting().await {
            Ok(_) => return Ok(()),
            Err(cause) => cause.to_string(),
        },
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(cause) => cause.to_string(),
    };
    let fault = format!("the MCP session broke off: {cause}");
    Err(Error::new(Code::Io, fault).hint("start `claimq mcp` from an MCP client"))
}

/// Runs `work` on another thread, so that pings and cancellations are heard while it waits.
async fn on_thread<T: Send + 'static>(
    shared: &Arc<Shared>,
    work: impl FnOnce(&Shared) -> Result<T> + Send + 'static,
) -> Result<T> {
    let shared = Arc::clone(shared);
    let outcome = tokio::task::spawn_blocking(move || work(&shared)).await;
    outcome.or_cannot("run the call")?
}

impl Caller for Arc<Shared> {
    async fn offered(&self) -> Vec<&'static Tool> {
        let offered = on_thread(self, |shared| Ok(shared.toolbox.offered()));
        offered.await.unwrap_or_default()
    }

    async fn call(&self, tool: &'static Tool, arguments: String) -> Result<Value> {
        let call = move |shared: &Shared| shared.toolbox.call(tool, &arguments, &shared.cancelled);
        on_thread(self, call).await
    }
}
