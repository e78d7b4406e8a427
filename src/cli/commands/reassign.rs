//! `reassign`.

use clap::Args;

use crate::cli::flags::{ClaimFlags, keywords};
use crate::cli::help::examples;
use crate::cli::{Session, complete};
use crate::error::Result;
use crate::model::{Account, Action, Handoff, Name, Note, Status};

/// Hand a task to another account or lane
#[derive(Args)]
#[command(after_help = examples!("reassign 1 --to me --note 'resized; needs a caption'"))]
pub struct ReassignArgs {
    #[command(flatten)]
    held: ClaimFlags,
    /// What is done, what is left, and why it moves
    #[arg(
        long,
        alias = "reason",
        value_name = "TEXT",
        allow_hyphen_values = true
    )]
    note: Note,
    /// Assign it to this account [default: nobody]
    #[arg(long, alias = "assign", value_name = "ACCOUNT", add = complete::accounts())]
    to: Option<Account>,
    /// Move it to this lane
    #[arg(long, alias = "queue", add = complete::lanes())]
    lane: Option<Name>,
    /// The status to leave it in
    #[arg(long, default_value = "new", value_parser = keywords::unstarted_status())]
    status: Status,
}

impl ReassignArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let action = Action::Reassign(Handoff {
            to: self.to,
            lane: self.lane,
            status: self.status,
        });
        self.held.act(session, action, Some(self.note))?.run()
    }
}
