//! Whether a task can move without a person.
//!
//! `Progress::of` is the rule for one task. `wait` applies it to the tasks that it is given, a schedule
//! to its last run, and the store's walks along prerequisites spell it in SQL, as `underway`.

use crate::model::readiness::waiting_on;
use crate::model::{Context, Controls, Stage, Status, Task, WaitReason};

#[derive(Debug, PartialEq)]
pub enum Progress {
    Succeeded,
    /// The task is held, or a claimer can take it once its prerequisites, its delay and its lane allow.
    Underway,
    /// The text completes "task 7 …".
    Hindered(Hindrance, String),
}

/// What keeps a task from succeeding by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hindrance {
    /// The task has failed, or it or a prerequisite was dropped.
    Failure,
    /// The task waits for a person, in the ordinary course of things.
    Person,
}

impl Progress {
    pub fn of(task: &Task, controls: &Controls) -> Self {
        let failure = |reason: &str| Self::Hindered(Hindrance::Failure, reason.to_owned());
        let needs_person = |reason: &str| Self::Hindered(Hindrance::Person, reason.to_owned());
        let lane = controls.lane.as_ref();
        let is_paused_for_good =
            lane.is_some_and(|lane| lane.paused && lane.paused_until.is_none());
        match (task.status, task.shown_stage()) {
            (_, Stage::Trashed) => failure("is in the trash"),
            (status, _) if status.is_success() => Self::Succeeded,
            (Status::Failed, _) => match &task.last_error {
                Some(reason) => failure(&format!("has failed: {reason}")),
                None => failure("has failed"),
            },
            (Status::Cancelled, _) => failure("was cancelled"),
            _ if task.stranded => failure("is pending, because a prerequisite was dropped"),
            (Status::Pending, _) => needs_person("is pending"),
            (Status::Review, _) => needs_person("is in review"),
            (Status::Deferred, _) => needs_person("is deferred"),
            (Status::New, Stage::Draft) => needs_person("is a draft"),
            (Status::New, Stage::Proposed) => needs_person("is only proposed"),
            (Status::New, Stage::Private) => needs_person("is private"),
            _ if let Some(stop) = task.stopped_by() => needs_person(&format!("is part of {stop}")),
            _ if is_paused_for_good => needs_person("is in a paused lane"),
            _ => Self::Underway,
        }
    }
}

/// Why an open, active task is left over from a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leftover {
    Failed,
    Pending,
    InReview,
    /// An ancestor is deferred, cancelled, trashed or parked.
    Stopped,
    Held,
    Blocked,
    Delayed,
    LanePaused,
    /// The lane is at its limit, or has used up its rate.
    LaneFull,
    MutexHeld,
    AssignedToAnother,
    Ready,
}

impl Leftover {
    pub fn of(task: &Task, controls: &Controls, context: &Context) -> Self {
        let waits = waiting_on(task, controls, context.now);
        let assignee = task.assigned_to.as_ref();
        match task.status {
            Status::Failed => Self::Failed,
            Status::Pending => Self::Pending,
            Status::Review => Self::InReview,
            status if status.is_held() => Self::Held,
            _ if task.stopped_by().is_some() => Self::Stopped,
            _ if task.waits_for_others() => Self::Blocked,
            _ if task.delayed_until(context.now).is_some() => Self::Delayed,
            _ if waits.contains(&WaitReason::LanePaused) => Self::LanePaused,
            _ if assignee.is_some() && !context.is(assignee) => Self::AssignedToAnother,
            _ if waits.contains(&WaitReason::Mutex) => Self::MutexHeld,
            _ if waits.is_empty() => Self::Ready,
            _ => Self::LaneFull,
        }
    }

    /// Whether the caller would take the task as soon as its slots, the lane and the mutex had room.
    pub fn needs_only_room(self) -> bool {
        matches!(self, Self::Ready | Self::LaneFull | Self::MutexHeld)
    }
}
