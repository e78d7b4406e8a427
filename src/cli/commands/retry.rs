//! `retry`.

use clap::Args;

use super::work::StartFlags;
use crate::cli::Session;
use crate::cli::flags::DecisionFlags;
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Action;

/// Make failed tasks new again, with all their retries
#[derive(Args)]
#[command(after_help = examples!("retry 1", "retry 1 --start", "list --status failed --format ids | claimq retry -"))]
pub struct RetryArgs {
    #[command(flatten)]
    decision: DecisionFlags,
    #[command(flatten, next_help_heading = "For submitted commands")]
    starting: StartFlags,
}

impl RetryArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        self.starting
            .run_again(session, self.decision, Action::Retry)
    }
}
