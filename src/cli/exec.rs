//! `exec`.

use std::ffi::OsString;

use clap::{Args, ValueHint};

use super::Session;
use super::act::{own_task, with_confirmation};
use super::holder::Held;
use crate::error::Result;
use crate::model::{Action, Via};
use crate::time::Span;
use crate::worker::{self, Step};

#[derive(Args)]
pub struct Exec {
    #[command(flatten)]
    held: Held,
    /// How long a step that must stop has between TERM and KILL
    #[arg(long, value_name = "DURATION", default_value = "10s")]
    grace: Span,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND", value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

impl Exec {
    pub fn run(self, session: &Session) -> Result<u8> {
        let task = own_task(session, self.held.id, &Action::KeepAlive { past_ceiling: false })?;
        let queue = session.open_to_supervise(Via::Cli)?;
        with_confirmation(session, &queue, &[task], |confirmed| {
            let proof = confirmed(task).unwrap_or_else(|| self.held.token.proof_for(task));
            let token = self.held.token.text_for(task).unwrap_or_default();
            worker::exec(&queue, &Step { task, proof, token, command: &self.command, grace: self.grace })
        })
    }
}
