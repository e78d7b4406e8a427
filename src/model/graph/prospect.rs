//! When a task has ended, for the tasks that are to run after it, whatever it comes to.
//!
//! A task has ended once it is finished or has failed for good. So has one that a failure keeps from
//! running, once nothing that it waits for can still run. An edge keeps the answer as its `Prospect`, so that
//! a claim reads no other row.

use std::collections::HashMap;
use std::iter::successors;

use serde::{Deserialize, Serialize};

use crate::model::{Status, Task, TaskId};

/// How a prerequisite stands for the tasks that wait only for it to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prospect {
    /// The prerequisite has failed, or a failure keeps it and all that it waits for from running.
    Ended,
    /// No failure is in the prerequisite's way, so it ends when it is finished.
    Clear,
    /// A failure is in the way, but the prerequisite also waits for this task, which can still run. Only
    /// this task's end is watched for, so that the others cost nothing as they finish.
    Behind(TaskId),
}

/// What a task's own state says about whether it will run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Finished,
    Failed,
    /// A prerequisite was dropped, or else an ancestor or one of its prerequisites.
    Parked,
    Blocked,
    /// The task is held or in review, or waits for nothing but a worker, a time or a person.
    Live,
}

/// A change that may alter prospects. Each kind leaves some of them as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Upset {
    /// A live task has finished or failed.
    Ending,
    /// A task has a new child, which waits for nothing of its own.
    NewChild,
    Other,
    /// Something has changed for a task that this one runs after, which passes no failure on.
    Follower,
}

/// A prerequisite, or an unfinished task that it needs, directly or not.
pub struct Needed {
    pub id: TaskId,
    pub parent: Option<TaskId>,
    pub status: Status,
    /// Whether the task is stranded, or its ancestry is cut off.
    pub is_parked: bool,
    /// Whether the task needs an unfinished one. For an ancestor, only its gates count.
    pub needs_more: bool,
    /// A task that can still run, and that this one is to run after, directly or not.
    pub follows: Option<TaskId>,
}

impl Standing {
    pub fn of(task: &Task) -> Self {
        if !task.is_unfinished() {
            return Self::Finished;
        }
        let is_blocked = task.open_prerequisites > 0 || task.ancestry.blocked.is_some();
        let is_parked = task.stranded || task.ancestry.is_cut_off();
        Self::of_unfinished(task.status, is_parked, is_blocked)
    }

    fn of_unfinished(status: Status, is_parked: bool, is_blocked: bool) -> Self {
        match status {
            Status::Failed => Self::Failed,
            _ if status.is_held() || status == Status::Review => Self::Live,
            _ if is_parked => Self::Parked,
            _ if is_blocked => Self::Blocked,
            _ => Self::Live,
        }
    }

    /// The task's prospect, unless that depends on what it waits for.
    pub fn prospect(self) -> Option<Prospect> {
        match self {
            Self::Finished | Self::Live => Some(Prospect::Clear),
            Self::Failed => Some(Prospect::Ended),
            Self::Parked | Self::Blocked => None,
        }
    }
}

impl Prospect {
    /// `tasks` are a prerequisite and all that it needs, and `ancestors` are theirs.
    pub fn of(tasks: &[Needed], ancestors: &[Needed]) -> Self {
        let ancestors = HashMap::<_, _>::from_iter(ancestors.iter().map(|one| (one.id, one)));
        let (mut has_failure, mut last_live) = (false, None);
        for task in tasks {
            let parent_of = |task: &&Needed| ancestors.get(&task.parent?).copied();
            // The bound is for a move that is about to be refused as a cycle.
            let lineage = successors(Some(task), parent_of).take(ancestors.len() + 1);
            let is_blocked = lineage.clone().any(|task| task.needs_more);
            let standing = Standing::of_unfinished(task.status, task.is_parked, is_blocked);
            has_failure |= matches!(standing, Standing::Failed | Standing::Parked);
            let live = match standing {
                Standing::Live => Some(task.id),
                Standing::Parked | Standing::Blocked => {
                    lineage.filter_map(|task| task.follows).max()
                }
                Standing::Failed | Standing::Finished => None,
            };
            // The newest task is the likeliest to end last.
            last_live = last_live.max(live);
        }
        match has_failure {
            true => last_live.map_or(Self::Ended, Self::Behind),
            false => Self::Clear,
        }
    }

    /// An export leaves out which task is watched, because a restore may choose another.
    pub fn as_exported(self) -> Self {
        match self {
            Self::Behind(_) => Self::Clear,
            other => other,
        }
    }
}

impl Upset {
    /// What a transition may mean for prospects. The store itself notices when a watched task finishes.
    pub fn of(before: &Task, after: &Task) -> Option<Self> {
        match (Standing::of(before), Standing::of(after)) {
            (before, after) if before == after => None,
            (Standing::Live, Standing::Finished) => None,
            (Standing::Live, Standing::Failed) => Some(Self::Ending),
            _ => Some(Self::Other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needed(id: i64, status: Status, needs_more: bool) -> Needed {
        Needed {
            id: TaskId(id),
            parent: None,
            status,
            is_parked: false,
            needs_more,
            follows: None,
        }
    }

    #[test]
    fn a_task_behind_a_failure_ends_with_the_last_that_can_run() {
        use Status::{Claimed, Deferred, Failed, New, Review};
        for (first, second, expected) in [
            (New, Claimed, Prospect::Clear),
            (Failed, Claimed, Prospect::Behind(TaskId(2))),
            (Review, Failed, Prospect::Behind(TaskId(1))),
            (Failed, Deferred, Prospect::Behind(TaskId(2))),
            (Failed, Failed, Prospect::Ended),
        ] {
            let tasks = [
                needed(1, first, false),
                needed(2, second, false),
                needed(3, New, true),
            ];
            assert_eq!(Prospect::of(&tasks, &[]), expected, "{first} {second}");
        }
    }

    #[test]
    fn a_task_behind_its_ancestors_gate_cannot_run() {
        let child_of = |parent, id| Needed {
            parent: Some(TaskId(parent)),
            ..needed(id, Status::New, false)
        };
        let tasks = [needed(1, Status::Failed, false), child_of(3, 4)];
        let ancestors = [needed(2, Status::New, true), child_of(2, 3)];
        assert_eq!(Prospect::of(&tasks, &ancestors), Prospect::Ended);
    }
}
