//! `restore`.

use clap::Args;

use crate::cli::Session;
use crate::cli::flags::DecisionFlags;
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Action;

/// Bring tasks back from the trash
#[derive(Args)]
#[command(after_help = examples!("restore 1"))]
pub struct RestoreArgs {
    #[command(flatten)]
    decision: DecisionFlags,
}

impl RestoreArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        self.decision.run(session, Action::Restore)
    }
}
