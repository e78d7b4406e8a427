//! Recurring work: what a slot creates, when one is skipped, and how a schedule stands.

use serde::{Deserialize, Serialize};

use crate::model::{
    Account, Alarm, Controls, History, Keep, NAME_CHARS, Name, NewTask, Progress, Stage, Status,
    Task, TaskId,
};
use crate::time::{Recurrence, Span, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub name: Name,
    /// The creator is the author of the schedule's tasks.
    pub creator: Account,
    pub recurrence: Recurrence,
    pub template: Template,
    pub overlap: bool,
    /// The next slot, or `None` while the schedule is paused.
    pub next_at: Option<Timestamp>,
    pub last_task: Option<TaskId>,
    /// How many tasks the schedule's workflow has, if it has one. A workflow is large, and is kept apart.
    pub plan_tasks: Option<u32>,
    /// All the tasks of the last run, if that was of a workflow.
    #[serde(default)]
    pub last_steps: Vec<TaskId>,
    pub last_slot: Option<Timestamp>,
    /// Why the schedule paused itself, if it did.
    pub fault: Option<String>,
    /// The creator is told of a run that succeeds and prints something.
    #[serde(default)]
    pub report_output: bool,
    /// The schedule is stuck once no run has succeeded for this long.
    pub expect: Option<Span>,
    #[serde(default)]
    pub history: History,
    pub alarm: Option<Alarm>,
    pub keep: Option<Keep>,
    /// Runs before this time were those of an earlier schedule with the same name.
    pub added_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// The task of each slot. Beside a workflow, this holds only the defaults that its rows were read with.
    pub task: NewTask,
    /// The time from the slot to the task's due date.
    pub due_in: Option<Span>,
}

impl Schedule {
    pub fn task_for(&self, slot: Timestamp) -> NewTask {
        let mut task = self.template.task.clone();
        task.due_at = self.template.due_in.map(|span| slot + span);
        // Skipping slots is not enough: an earlier run may be retried, run by hand or still dying.
        if task.command.is_some() && !self.overlap && task.mutex.is_none() {
            let name = format!("schedule:{}", self.name);
            let name = String::from_iter(name.chars().take(NAME_CHARS));
            task.mutex = name.parse().ok();
        }
        task
    }

    pub fn first_own_slot(&self) -> Timestamp {
        self.added_at.unwrap_or(Timestamp::from_millis(0))
    }

    pub fn last_run(&self) -> &[TaskId] {
        if self.last_steps.is_empty() {
            self.last_task.as_slice()
        } else {
            &self.last_steps
        }
    }

    pub fn record_run(&mut self, slot: Timestamp, tasks: &[TaskId]) {
        (self.last_slot, self.last_task) = (Some(slot), tasks.last().copied());
        self.last_steps = self.plan_tasks.map_or(Vec::new(), |_| tasks.to_vec());
        self.history.skipped_for_run = 0;
    }

    /// Whether a slot would be skipped for a run that is being worked on.
    pub fn waits_for_a_holder(&self, last_run: &[Task], now: Timestamp) -> bool {
        let mut claims = last_run.iter().flat_map(|task| &task.claim);
        !self.overlap && claims.any(|claim| !claim.is_expired(now))
    }

    /// A slot is late once the next one has come too, or five minutes have passed. One that would be
    /// skipped for a run that is being worked on is not owed.
    pub fn is_late(&self, last_run: &[Task], now: Timestamp) -> bool {
        let Some(due) = self.next_at.filter(|due| *due + Span::SECOND < now) else {
            return false;
        };
        if self.waits_for_a_holder(last_run, now) {
            return false;
        }
        let next = self.recurrence.first_after(due);
        due + Span::MINUTE.times(5) < now || next.is_ok_and(|next| next < now)
    }
}

/// Whether a task of the last run can hold back the next slot. A paused lane is no excuse, or each slot
/// would add to its backlog.
pub fn is_outstanding(task: &Task) -> bool {
    task.stage == Stage::Active && Progress::of(task, &Controls::default()) == Progress::Underway
}

/// The status of a whole run, which is that of the task furthest from success.
pub fn outcome_of_run(tasks: &[Task]) -> Option<Status> {
    const MOST_TELLING_FIRST: [Status; 10] = [
        Status::Failed,
        Status::InProgress,
        Status::Claimed,
        Status::Pending,
        Status::Review,
        Status::Deferred,
        Status::Cancelled,
        Status::New,
        Status::Resolved,
        Status::Closed,
    ];
    let status = |task: &Task| {
        if task.is_abandoned() {
            Status::Cancelled
        } else {
            task.status
        }
    };
    MOST_TELLING_FIRST
        .into_iter()
        .find(|sought| tasks.iter().any(|task| status(task) == *sought))
}
