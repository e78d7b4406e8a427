//! What an import writes into the log, besides the edits that it makes.

use super::change::Change;
use super::lifecycle::created;
use crate::model::{Account, Context, Event, Inheritance, Name, Note, Task};

/// Logs a new task with the comments that it had. Nobody is told of work that is over.
pub fn arrived<'a>(
    task: &Task,
    notes: Vec<Note>,
    actor: Option<&Account>,
    context: &'a Context,
) -> Change<'a> {
    let mut change = created(task, actor, context);
    if !task.is_unfinished() {
        change.notices.clear();
    }
    for note in notes {
        change.log(Event::Note, Some(note));
    }
    change
}

/// Gives a new task what its row left to its parent. Returns `None` if that changes nothing.
pub fn inherited<'a>(
    task: &Task,
    parent: &Task,
    inheritance: Inheritance,
    context: &'a Context,
) -> Option<Change<'a>> {
    let mut change = Change::new(task, context);
    inheritance.apply(&mut change.task, parent);
    if change.task.stage != task.stage {
        change.tell_of_proposal();
    }
    (change.task != *task).then_some(change)
}

/// Gives an existing task the tags and the further comments of its row.
pub fn amended<'a>(
    task: &Task,
    tags: Vec<Name>,
    notes: Vec<Note>,
    context: &'a Context,
) -> Change<'a> {
    let mut change = Change::new(task, context);
    if tags != task.tags {
        let entry = change.log(Event::Updated, None);
        entry.with_change("tags", &task.tags, &tags);
        change.task.tags = tags;
    }
    for note in notes {
        change.log(Event::Note, Some(note));
    }
    change.into_activity()
}

/// Logs that a task which was in the queue before has gained links, in `fields`.
pub fn linked<'a>(task: &Task, fields: &[&str], context: &'a Context) -> Change<'a> {
    let mut change = Change::new(task, context);
    change.log(Event::Updated, None).with("fields", fields);
    change.into_activity()
}
