//! `reopen`.

use clap::Args;

use super::work::StartFlags;
use crate::cli::Session;
use crate::cli::flags::DecisionFlags;
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Action;

/// Make pending, deferred or finished tasks new again
#[derive(Args)]
#[command(after_help = examples!("reopen 1", "reopen 1 --start"))]
pub struct ReopenArgs {
    #[command(flatten)]
    decision: DecisionFlags,
    #[command(flatten, next_help_heading = "For submitted commands")]
    starting: StartFlags,
}

impl ReopenArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        self.starting
            .run_again(session, self.decision, Action::Reopen)
    }
}
