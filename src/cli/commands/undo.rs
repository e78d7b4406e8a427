//! `undo`.

use clap::Args;

use crate::cli::act::print_previews;
use crate::cli::flags::NoteFlag;
use crate::cli::help::examples;
use crate::cli::targets::{IdArgument, Targets};
use crate::cli::{Session, complete};
use crate::error::Result;
use crate::queue::{Queue, UndoRequest, Undone};
use crate::render::{self, counted};

/// Take back the latest cancel, defer, trash or edit of tasks
///
/// Each task goes back to its earlier state. Tasks that were parked because of the change can run
/// again. A claim that was ended stays ended. If anyone has changed one of the tasks since, `undo`
/// changes nothing and exits 5.
#[derive(Args)]
#[command(after_help = examples!("undo 1", "undo 1 --tree --dry-run"))]
pub struct UndoArgs {
    /// The tasks, like 12, 5-7 or key:KEY, or - for ids on stdin
    #[arg(value_name = "ID", required = true, add = complete::changed_tasks())]
    ids: Vec<IdArgument>,
    /// Also undo the same command's changes to sub-tasks, at any depth
    #[arg(long)]
    tree: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    remark: NoteFlag,
}

impl UndoArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let targets = Targets::named(session, &self.ids, None)?;
        let queue = session.open()?;
        let undone = queue.undo(&UndoRequest {
            ids: &targets.ids,
            tree: self.tree,
            note: self.remark.note,
            dry_run: self.dry_run,
        })?;
        if undone.has_left_descendants {
            session
                .tell("The same command changed sub-tasks too. Add --tree to undo those changes.");
        }
        if self.dry_run {
            return print_previews(session, undone.previews, true);
        }
        if session.json {
            return targets.as_json(&queue)?.print();
        }
        if session.is_watched() {
            session.remark(&summary(&queue, &targets, &undone)?);
        }
        Ok(())
    }
}

fn summary(queue: &Queue, targets: &Targets, undone: &Undone) -> Result<String> {
    let mut line = match targets.ids[..] {
        [id] => render::summary(&queue.task(id)?, 60),
        _ => counted(undone.named, "task"),
    };
    if undone.descendants > 0 {
        line += &format!(", with {}", counted(undone.descendants, "sub-task"));
    }
    if undone.unparked > 0 {
        line += &format!("; {} no longer parked", counted(undone.unparked, "task"));
    }
    Ok(format!("Put back {line}"))
}
