//! Recurring tasks.

use serde::{Deserialize, Serialize};

use super::{Account, Name, NewTask, Stage, Status, Task, TaskId};
use crate::time::{Recurrence, Span, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub name: Name,
    /// The author of its tasks.
    pub creator: Account,
    pub recurrence: Recurrence,
    pub template: Template,
    pub overlap: bool,
    /// The next slot, or `None` while it is paused.
    pub next_at: Option<Timestamp>,
    pub last_task: Option<TaskId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Template {
    pub task: NewTask,
    /// From the slot to the task's due date.
    pub due_in: Option<Span>,
}

impl Schedule {
    /// The task for `slot`, unless the last one is still to be done.
    pub fn task_for(&self, slot: Timestamp, last: Option<&Task>) -> Option<NewTask> {
        let in_the_way =
            |task: &Task| task.shown_stage() == Stage::Active && (task.status == Status::New || task.status.is_held());
        (self.overlap || !last.is_some_and(in_the_way))
            .then(|| NewTask { due_at: self.template.due_in.map(|span| slot + span), ..self.template.task.clone() })
    }
}
