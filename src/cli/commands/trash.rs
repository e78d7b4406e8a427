//! `trash`.

use clap::Args;

use crate::cli::Session;
use crate::cli::flags::DecisionFlags;
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Action;

/// Move tasks to the trash
#[derive(Args)]
#[command(after_help = examples!("trash 1 2"))]
pub struct TrashArgs {
    #[command(flatten)]
    decision: DecisionFlags,
}

impl TrashArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        self.decision.run(session, Action::Trash)
    }
}
