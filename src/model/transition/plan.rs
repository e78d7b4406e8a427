//! The transitions of a plan: of descendants that follow an ancestor, and of a parent that splits.

use super::change::Change;
use crate::error::Result;
use crate::model::plan::{MOST_LEVELS, MOST_ROUNDS};
use crate::model::{Context, Event, Note, Stage, Status, Task, TaskId};

/// Cancels a descendant on the authority of whoever cancelled `top`.
pub fn cancel_with<'a>(
    task: &Task,
    top: TaskId,
    note: Option<Note>,
    context: &'a Context,
) -> Change<'a> {
    let mut change = Change::new(task, context);
    change.set_status(Status::Cancelled);
    change.log(Event::Cancelled, note).with("with_task", top);
    change.remember(task);
    change.into_activity()
}

/// Moves a descendant to the stage that `top` has just been given. One in the trash stays there.
pub fn restage_with<'a>(
    task: &Task,
    top: TaskId,
    stage: Stage,
    context: &'a Context,
) -> Change<'a> {
    let mut change = Change::new(task, context);
    change.set_stage(stage);
    change.task.trashed = task.trashed;
    change
        .log(Event::Updated, None)
        .with_change("stage", task.stage, stage)
        .with("with_task", top);
    change.remember(task);
    change.tell_of_proposal();
    if task.is_unfinished() {
        change.tell_assignee();
    }
    change.into_activity()
}

/// Ends a command that splits without end, whether or not it heeds the refusal of its `add`.
pub fn fail_as_too_deep<'a>(task: &Task, context: &'a Context) -> Result<Change<'a>> {
    let mut change = Change::new(task, context);
    change.fail_for_good(format!(
        "it added a sub-task past the limit of {MOST_LEVELS} levels"
    ))?;
    Ok(change.into_activity())
}

impl Change<'_> {
    /// Gives a task back to wait for children, in place of finishing it. No retry is used.
    pub(super) fn end_round(&mut self, note: Option<Note>) -> Result<()> {
        let splits = self.task.splits.get_or_insert_default();
        if splits.rounds >= MOST_ROUNDS {
            return self.fail_for_good(format!(
                "it was still adding sub-tasks after {MOST_ROUNDS} rounds"
            ));
        }
        let added = std::mem::take(&mut splits.uncounted);
        splits.children = splits.children.saturating_add(added);
        splits.attempts.push(self.task.claims);
        splits.rounds += 1;
        self.set_status(Status::New);
        self.log(Event::Released, note).with("children", added);
        Ok(())
    }

    fn fail_for_good(&mut self, reason: String) -> Result<()> {
        self.fail_attempt(&reason, None, true)?;
        self.log(Event::Failed, Some(Note::trusted(reason)));
        Ok(())
    }
}
