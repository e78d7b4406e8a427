//! `fail`.

use clap::Args;

use crate::cli::flags::ClaimFlags;
use crate::cli::help::examples;
use crate::cli::{Session, complete};
use crate::error::Result;
use crate::model::{Account, Action, Note};
use crate::time::Span;

/// Report a failed attempt, which is retried while retries remain
#[derive(Args)]
#[command(after_help = examples!(
    "fail --reason 'disk full' --retry-in 5m",
    "fail --needs-human --reason 'which size?'",
))]
pub struct FailArgs {
    #[command(flatten)]
    held: ClaimFlags,
    /// What went wrong
    #[arg(long, alias = "note", value_name = "TEXT", allow_hyphen_values = true)]
    reason: Note,
    /// Wait this long before the retry
    #[arg(long, value_name = "DURATION")]
    retry_in: Option<Span>,
    /// Fail for good, with no retry
    #[arg(long)]
    permanent: bool,
    /// Ask a person the reason as a question, and use no retry; `answer` makes the task new again
    #[arg(long)]
    needs_human: bool,
    /// With --needs-human, ask this account, as well as the author [default: staff]
    #[arg(long, alias = "assign", value_name = "ACCOUNT", add = complete::accounts())]
    to: Option<Account>,
}

impl FailArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let action = Action::failure(
            self.retry_in,
            self.permanent,
            self.needs_human,
            self.to,
            "--to",
        )?;
        self.held.act(session, action, Some(self.reason))?.run()
    }
}
