//! `close`.

use clap::Args;

use crate::cli::Session;
use crate::cli::flags::DecisionFlags;
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Action;

/// Sign off resolved tasks
#[derive(Args)]
#[command(after_help = examples!("close 1"))]
pub struct CloseArgs {
    #[command(flatten)]
    decision: DecisionFlags,
}

impl CloseArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        self.decision.run(session, Action::Close)
    }
}
