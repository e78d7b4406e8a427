//! Plans: what a parent passes down to its sub-tasks, and when it may be given more.
//!
//! A child is a prerequisite of its parent, so an edge holds the parent back like any other.

use crate::error::{Error, Result};
use crate::hint::{Suggest, cli_only};
use crate::model::{
    AncestorStart, AncestorStop, Ancestry, Children, Context, NewTask, Status, StopCause, Task,
};
use crate::time::Timestamp;

/// How many levels of sub-tasks a task can have below it.
pub const MOST_LEVELS: usize = 20;
/// How often `work` gives one task back to wait for children.
pub const MOST_ROUNDS: u32 = 20;

/// Which fields a new child takes from its parent, because they were not given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inheritance {
    lane: bool,
    priority: bool,
    stage: bool,
}

impl Inheritance {
    pub fn of(new: &NewTask) -> Self {
        Self {
            lane: new.lane.is_none(),
            priority: new.priority.is_none(),
            stage: new.stage.is_none(),
        }
    }

    pub fn apply(self, child: &mut Task, parent: &Task) {
        if self.lane {
            child.lane.clone_from(&parent.lane);
        }
        if self.priority {
            child.priority = parent.priority;
        }
        if self.stage {
            child.stage = parent.stage;
        }
    }
}

impl Task {
    /// The ancestry that each of the task's children has.
    pub fn passed_down(&self) -> Ancestry {
        let (above, ancestor) = (&self.ancestry, self.id);
        let stop = |cause| AncestorStop { ancestor, cause };
        let start = match self.scheduled_for {
            Some(at) if Some(at) >= above.starts_at() => Some(AncestorStart { ancestor, at }),
            _ => above.start,
        };
        Ancestry {
            top_author: Some(above.top_author.as_ref().unwrap_or(&self.author).clone()),
            blocked: (self.open_gates > 0).then_some(ancestor).or(above.blocked),
            stopped: self.stop_cause().map(stop).or(above.stopped),
            start,
        }
    }

    fn stop_cause(&self) -> Option<StopCause> {
        let has_lost_one = self.stranded || !self.dropped_prerequisites.is_empty();
        match self.status {
            _ if self.trashed => Some(StopCause::Trashed),
            Status::Cancelled => Some(StopCause::Cancelled),
            Status::Deferred => Some(StopCause::Deferred),
            status => (has_lost_one && !status.is_success()).then_some(StopCause::Parked),
        }
    }

    pub fn with_ancestry(&self, ancestry: Ancestry, now: Timestamp) -> Task {
        let mut task = Task {
            ancestry,
            ..self.clone()
        };
        if task.ancestry.start != self.ancestry.start {
            task.wake_at = task.delayed_until(now);
        }
        task
    }

    /// What the task adds to its parent's counts.
    pub fn as_child(&self) -> Children {
        Children {
            total: (!self.trashed).into(),
            unfinished: self.is_unfinished().into(),
        }
    }

    /// The task as a child of `parent`. The caller must add or remove the edge between the two.
    pub fn with_parent(&self, parent: Option<&Task>, now: Timestamp) -> Task {
        let ancestry = parent.map(Task::passed_down).unwrap_or_default();
        Task {
            parent: parent.map(|parent| parent.id),
            parent_author: parent.map(|parent| parent.author.clone()),
            parent_attempt: None,
            ..self.with_ancestry(ancestry, now)
        }
    }

    /// How many children the task's earlier attempts added, which a command reads in `CLAIMQ_CHILDREN`.
    pub fn children_of_splits(&self) -> u32 {
        self.splits.as_ref().map_or(0, |splits| splits.children)
    }

    /// Whether a worker of the caller's is running the task.
    pub fn is_run_by(&self, context: &Context) -> bool {
        let claim = self.claim.as_ref();
        claim.is_some_and(|claim| claim.holder == context.caller && claim.worker.is_some())
    }
}

/// Credits `child` to the running attempt of `parent`, and returns the two, or `None` if nothing
/// changes. A child that a crashed attempt left behind goes to the attempt that adds its key again.
pub fn credit_to_attempt(parent: &Task, child: &Task, context: &Context) -> Option<(Task, Task)> {
    let mut splits = parent.splits.clone().unwrap_or_default();
    let is_credited = |attempt| attempt == parent.claims || splits.attempts.contains(&attempt);
    if !parent.is_run_by(context) || child.parent_attempt.is_some_and(is_credited) {
        return None;
    }
    splits.uncounted = splits.uncounted.saturating_add(1);
    let (mut parent, mut child) = (parent.clone(), child.clone());
    parent.splits = Some(splits);
    child.parent_attempt = Some(parent.claims);
    Some((parent, child))
}

/// A task that is finished or in review takes no more sub-tasks.
pub fn require_open_to_children(parent: &Task) -> Result<()> {
    let id = parent.id;
    let (state, way_out) = match parent.status {
        _ if parent.trashed => ("in the trash".to_owned(), cli_only("restore")),
        Status::Review => ("in review".to_owned(), Suggest::Return),
        status if status.is_terminal() => (status.to_string(), cli_only("reopen")),
        _ => return Ok(()),
    };
    Err(
        Error::conflict(format!("task {id} is {state}, so it takes no sub-tasks"))
            .hint("first run " + way_out.on(id)),
    )
}

pub fn too_deep(parent: &Task) -> Error {
    Error::conflict(format!(
        "task {} is {MOST_LEVELS} levels deep, so it takes no sub-tasks",
        parent.id
    ))
    .hint("do the task without splitting it, or add the sub-tasks to a task higher up")
}

pub(in crate::model) fn unfinished_children(parent: &Task) -> Error {
    let (id, Children { total, unfinished }) = (parent.id, parent.children);
    let hint = match parent.claim {
        Some(_) => {
            "give it back with "
                + Suggest::Release.on(id)
                + "; the task is ready again when its sub-tasks have ended"
        }
        None => "finish or cancel the sub-tasks first; " + Suggest::ShowTree.on(id) + " shows them",
    };
    Error::conflict(format!(
        "task {id} has unfinished sub-tasks: {unfinished} of {total}"
    ))
    .hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Account, TaskId};
    use crate::testing::task_in;

    fn ancestor(id: i64, status: Status, above: Option<&Task>) -> Task {
        Task {
            id: TaskId(id),
            author: Account::trusted(format!("author {id}")),
            ancestry: above.map(Task::passed_down).unwrap_or_default(),
            ..task_in(status, "holder")
        }
    }

    #[test]
    fn the_nearest_hindrance_the_latest_start_and_the_topmost_author_are_passed_down() {
        let [early, late] = [1, 2].map(Timestamp::from_millis);
        let mut top = ancestor(1, Status::Deferred, None);
        (top.open_gates, top.scheduled_for) = (1, Some(late));
        let mut middle = ancestor(2, Status::Cancelled, Some(&top));
        middle.scheduled_for = Some(early);
        let expected = Ancestry {
            top_author: Some(top.author.clone()),
            blocked: Some(top.id),
            stopped: Some(AncestorStop {
                ancestor: middle.id,
                cause: StopCause::Cancelled,
            }),
            start: Some(AncestorStart {
                ancestor: top.id,
                at: late,
            }),
        };
        assert_eq!(
            ancestor(3, Status::New, Some(&middle)).passed_down(),
            expected
        );
    }

    #[test]
    fn a_parent_that_is_held_pending_failed_or_done_stops_nothing() {
        use Status::{Claimed, Failed, Pending, Resolved, Review};
        for status in [Claimed, Pending, Failed, Review, Resolved] {
            let mut parent = ancestor(1, status, None);
            assert!(!parent.passed_down().holds_back(), "{status}");
            parent.dropped_prerequisites.push(TaskId(9));
            assert_eq!(parent.passed_down().holds_back(), status != Resolved);
        }
    }
}
