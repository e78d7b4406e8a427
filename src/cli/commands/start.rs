//! `start`.

use clap::Args;

use crate::cli::Session;
use crate::cli::flags::{ClaimFlags, NoteFlag};
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::{Action, Terms};
use crate::time::Span;

/// Mark a task as in progress, and take it if it is unclaimed
#[derive(Args)]
#[command(after_help = examples!("start 1"))]
pub struct StartArgs {
    #[command(flatten)]
    held: ClaimFlags,
    /// Lose the task after this long without a renewal [default: never]
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    lease: Option<Span>,
    #[command(flatten)]
    remark: NoteFlag,
}

impl StartArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let terms = Terms {
            lease: self.lease,
            ..Terms::default()
        };
        let act = self.held.act(session, Action::Start, self.remark.note)?;
        let id = act.targets.ids[0];
        act.run_with(id, |queue, request| queue.start(id, terms, request))
    }
}
