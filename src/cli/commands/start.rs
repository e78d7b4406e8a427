//! `start`.

use clap::Args;

use crate::cli::Session;
use crate::cli::act::Act;
use crate::cli::flags::{ClaimFlags, NoteFlag};
use crate::cli::help::examples;
use crate::cli::targets::{Targets, own_task};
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
        let id = own_task(session, self.held.id, &Action::Start)?;
        let act = Act {
            session,
            targets: Targets::one(id),
            action: Action::Start,
            note: self.remark.note,
            token: Some(&self.held.token),
        };
        act.run_with(id, |queue, request| queue.start(id, terms, request))
    }
}
