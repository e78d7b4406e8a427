//! `defer`.

use clap::Args;

use crate::cli::Session;
use crate::cli::flags::DecisionFlags;
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Action;

/// Park tasks that are worth doing, but not now
#[derive(Args)]
#[command(after_help = examples!("defer 1"))]
pub struct DeferArgs {
    #[command(flatten)]
    decision: DecisionFlags,
}

impl DeferArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        self.decision.run(session, Action::Defer)
    }
}
