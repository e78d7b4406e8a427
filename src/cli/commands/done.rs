//! `done`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::act::{Act, TokenFlag};
use crate::cli::flags::NoteFlag;
use crate::cli::help::examples;
use crate::cli::targets::{IdArgument, Targets, own_task};
use crate::cli::{Session, complete, input};
use crate::error::Result;
use crate::model::{Action, Json};

/// Finish tasks
///
/// An assigned task that anyone but its author finishes goes to review. Repeating it with the same
/// token changes nothing.
#[derive(Args)]
#[command(after_help = examples!(
    "done 1 --note 'renewed until 2028'",
    "done --result '{\"width\":800}'",
))]
pub struct DoneArgs {
    /// The tasks, like 12, 5-7 or key:KEY, or - for ids on stdin [default: $CLAIMQ_ID]
    #[arg(value_name = "ID", add = complete::tasks())]
    ids: Vec<IdArgument>,
    /// JSON, or else any text [default: the note]
    #[arg(long, allow_hyphen_values = true)]
    result: Option<String>,
    /// Read the result from a file, or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with = "result")]
    result_file: Option<PathBuf>,
    #[command(flatten)]
    remark: NoteFlag,
    #[command(flatten)]
    token: TokenFlag,
}

impl DoneArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let (inline, file) = (&self.result, &self.result_file);
        let result = input::inline_or_file("--result", inline, file, Json::or_string)?;
        let action = Action::Done { result };
        let targets = match self.ids.as_slice() {
            [] => Targets::one(own_task(session, None, &action)?),
            ids => Targets::named(session, ids, None)?,
        };
        let act = Act::new(session, targets, action, self.remark.note);
        act.with_token(&self.token).run()
    }
}
