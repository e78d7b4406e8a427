//! `mcp`.

use clap::Args;

use crate::cli::Session;
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Via;
use crate::queue::Access;
use crate::tools::Toolbox;

/// Serve the Model Context Protocol on stdio, for AI agents
///
/// If the queue's file is missing, only the tool create-task creates it.
#[derive(Args)]
#[command(after_help = examples!("mcp --db queue.db"))]
pub struct McpArgs {}

impl McpArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let access = Access {
            via: Via::Mcp,
            ..session.access()?
        };
        let session = session.clone();
        let create_queue = Box::new(move || session.create().map(drop));
        crate::mcp::serve(Toolbox::new(access, create_queue)?)
    }
}
