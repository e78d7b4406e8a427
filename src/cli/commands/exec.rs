//! `exec`.

use std::ffi::OsString;

use clap::{Args, ValueHint};

use crate::cli::Session;
use crate::cli::act::with_confirmation;
use crate::cli::flags::ClaimFlags;
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::{Action, Via};
use crate::render::text::one_line;
use crate::time::Span;
use crate::worker::{self, ExecStep};

/// Run one step of a job under a claim that you hold
///
/// The lease is renewed while the step runs. The step is stopped if the claim is lost or reaches
/// its maximum lease. It keeps your streams and its own exit code, and the task stays claimed.
#[derive(Args)]
#[command(after_help = examples!("exec -- ./resize banner.png"))]
pub struct ExecArgs {
    #[command(flatten)]
    held: ClaimFlags,
    /// How long what a step leaves running has to end, and a step that must stop has between TERM and KILL
    #[arg(long, value_name = "DURATION", default_value = "10s")]
    grace: Span,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND", value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

impl ExecArgs {
    pub fn run(self, session: &Session) -> Result<u8> {
        let action = Action::KeepAlive {
            past_ceiling: false,
        };
        let act = self.held.act(session, action, None)?;
        let task = act.targets.ids[0];
        let queue = session.open_to_supervise(Via::Cli)?;
        with_confirmation(session, &queue, &[task], |confirmed| {
            let step = ExecStep {
                task,
                proof: act.proof(task, confirmed),
                token: self.held.token.text_for(task).unwrap_or_default(),
                command: &self.command,
                grace: self.grace,
            };
            let end = worker::exec(&queue, &step)?;
            if let Some(death) = end.death {
                session.tell(&format!("the step was {death}"));
            }
            if let Some(killing) = end.killing {
                session.tell(&one_line(&killing));
            }
            Ok(end.exit_code)
        })
    }
}
