//! `cancel`.

use clap::Args;

use crate::cli::Session;
use crate::cli::flags::{NoteFlag, TaskIds};
use crate::cli::help::examples;
use crate::cli::output::Spool;
use crate::cli::targets::Targets;
use crate::error::Result;
use crate::model::Action;
use crate::queue::TaskQuery;
use crate::render::counted;

/// Drop tasks, and end any claim on them
#[derive(Args)]
#[command(after_help = examples!("cancel 1 --note 'no longer needed'", "cancel 1 --tree"))]
pub struct CancelArgs {
    #[command(flatten)]
    tasks: TaskIds,
    /// Also cancel their unfinished sub-tasks, at any depth
    #[arg(long)]
    tree: bool,
    #[command(flatten)]
    remark: NoteFlag,
}

impl CancelArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        if !self.tree {
            return self.tasks.decide(session, Action::Cancel, self.remark.note);
        }
        let targets = Targets::named(session, &self.tasks.ids, Some(&Action::Cancel))?;
        let queue = session.open()?;
        let descendants = queue.cancel_trees(&targets.ids, self.remark.note.as_ref())?;
        let tops = match targets.ids.as_slice() {
            [id] => format!("#{id}"),
            ids => counted(ids.len(), "task"),
        };
        session.remark(&format!(
            "{tops} cancelled, with {}",
            counted(descendants, "sub-task")
        ));
        if !session.json {
            return Ok(());
        }
        let mut answer = Spool::new();
        queue.each_view(TaskQuery::Ids(&targets.ids), |view| {
            targets.add_to_answer(&mut answer, &view)
        })?;
        targets.print_answer(answer)
    }
}
