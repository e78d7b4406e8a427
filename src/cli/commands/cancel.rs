//! `cancel`.

use clap::Args;

use crate::cli::Session;
use crate::cli::flags::{NoteFlag, TaskIds};
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::Action;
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
        let act = self.tasks.act(session, Action::Cancel, self.remark.note)?;
        if !self.tree {
            return act.run();
        }
        let (queue, targets) = (session.open()?, act.targets);
        let descendants = queue.cancel_trees(&targets.ids, act.note.as_ref())?;
        let tops = match targets.ids.as_slice() {
            [id] => format!("#{id}"),
            ids => counted(ids.len(), "task"),
        };
        let descendants = counted(descendants, "sub-task");
        session.remark(&format!("{tops} cancelled, with {descendants}"));
        if session.json {
            targets.as_json(&queue)?.print()?;
        }
        Ok(())
    }
}
