//! What the author of a task, or staff, decide about it: `review`, `retry`, `cancel` and the like.

use clap::{Args, Subcommand};

use super::act::{Act, IdArgument, Targets};
use super::help::examples;
use super::holder::Remark;
use super::{Session, complete};
use crate::error::Result;
use crate::model::{Action, Note};

#[derive(Args)]
pub struct Ids {
    /// The tasks, or - for ids on stdin
    #[arg(value_name = "ID", add = complete::tasks())]
    pub ids: Vec<IdArgument>,
}

impl Ids {
    fn decide(&self, session: &Session, action: Action, note: Option<Note>) -> Result<()> {
        Act { session, targets: Targets::named(session, &self.ids, Some(&action))?, action, note, token: None }.run()
    }
}

#[derive(Args)]
pub struct Decision {
    #[command(flatten)]
    tasks: Ids,
    #[command(flatten)]
    remark: Remark,
}

impl Decision {
    pub fn run(self, session: &Session, action: Action) -> Result<()> {
        self.tasks.decide(session, action, self.remark.note)
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Review {
    /// Resolve tasks that are in review
    #[command(after_help = examples!("review accept 1 2 --note 'looks right'"))]
    Accept(Decision),
    /// Send tasks back to whoever did them
    #[command(after_help = examples!("review return 1 --note 'the caption is missing'"))]
    Return {
        #[command(flatten)]
        tasks: Ids,
        /// What is still to be done
        #[arg(long, alias = "reason", value_name = "TEXT", allow_hyphen_values = true)]
        note: Note,
    },
}

impl Review {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Accept(decision) => decision.run(session, Action::Accept),
            Self::Return { tasks, note } => tasks.decide(session, Action::Return, Some(note)),
        }
    }
}
