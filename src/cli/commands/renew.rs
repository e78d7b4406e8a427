//! `renew`.

use clap::Args;

use crate::cli::Session;
use crate::cli::flags::{ClaimFlags, NoteFlag};
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Action;
use crate::time::Span;

/// Extend the lease of a claim
#[derive(Args)]
#[command(after_help = examples!("renew --lease 1h"))]
pub struct RenewArgs {
    #[command(flatten)]
    held: ClaimFlags,
    /// The new lease, from now [default: as long as the last]
    #[arg(long, value_name = "DURATION", value_parser = Span::parse_positive)]
    lease: Option<Span>,
    #[command(flatten)]
    remark: NoteFlag,
}

impl RenewArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let action = Action::Renew { lease: self.lease };
        self.held.act(session, action, self.remark.note)?.run()
    }
}
