//! `release`.

use clap::Args;

use crate::cli::Session;
use crate::cli::flags::{ClaimFlags, NoteFlag};
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Action;
use crate::time::Span;

/// Give a task back, using no retry
#[derive(Args)]
#[command(after_help = examples!("release --for 1h --note 'rate limited'"))]
pub struct ReleaseArgs {
    #[command(flatten)]
    held: ClaimFlags,
    /// Let nobody claim it for this long
    #[arg(long = "for", value_name = "DURATION")]
    delay: Option<Span>,
    #[command(flatten)]
    remark: NoteFlag,
}

impl ReleaseArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let action = Action::Release { delay: self.delay };
        self.held.act(session, action, self.remark.note)?.run()
    }
}
