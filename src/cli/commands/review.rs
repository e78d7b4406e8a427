//! `review`.

use clap::Subcommand;

use crate::cli::Session;
use crate::cli::flags::{DecisionFlags, TaskIds};
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::{Action, Note};

/// Accept finished work, or send it back
#[derive(Subcommand)]
#[command(defer = true)]
#[command(after_help = examples!("review accept 1"))]
pub enum ReviewCommand {
    /// Resolve tasks that are in review
    #[command(after_help = examples!("review accept 1 2 --note 'looks right'"))]
    Accept(DecisionFlags),
    /// Send tasks back to whoever did them
    #[command(after_help = examples!("review return 1 --note 'the caption is missing'"))]
    Return {
        #[command(flatten)]
        tasks: TaskIds,
        /// What is still to be done
        #[arg(
            long,
            alias = "reason",
            value_name = "TEXT",
            allow_hyphen_values = true
        )]
        note: Note,
    },
}

impl ReviewCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Accept(decision) => decision.run(session, Action::Accept),
            Self::Return { tasks, note } => tasks.act(session, Action::Return, Some(note))?.run(),
        }
    }
}
