//! What a task's ancestors mean for it.
//!
//! Each task keeps its own copy, so that a claim and a list can judge the task from its row alone.
//! The copy is always what `Task::passed_down` gives for its parent.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::model::{Account, Status, Task, TaskId};
use crate::time::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ancestry {
    /// The author of the topmost ancestor.
    pub top_author: Option<Account>,
    /// The nearest ancestor that has an unfinished gate.
    pub blocked: Option<TaskId>,
    /// The nearest ancestor that only a person can set going again.
    pub stopped: Option<Stop>,
    /// The latest start time among the ancestors, which may have passed.
    pub start: Option<Start>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub ancestor: TaskId,
    pub cause: StopCause,
}

keywords!(StopCause as "cause" {
    Deferred = "deferred",
    Cancelled = "cancelled",
    Trashed = "trashed",
    /// The ancestor has lost a prerequisite.
    Parked = "parked",
});

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub ancestor: TaskId,
    pub at: Timestamp,
}

/// Why an ancestor keeps a task waiting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    Stopped(Stop),
    Blocked(TaskId),
    Late(Start),
}

impl Ancestry {
    /// The reason that is likely to last longest.
    pub fn hold(&self, now: Timestamp) -> Option<Hold> {
        let late = self.start.filter(|start| start.at > now);
        (self.stopped.map(Hold::Stopped))
            .or(self.blocked.map(Hold::Blocked))
            .or(late.map(Hold::Late))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether an ancestor keeps the task waiting, whatever the time is.
    pub fn holds_back(&self) -> bool {
        self.blocked.is_some() || self.stopped.is_some()
    }

    pub fn starts_at(&self) -> Option<Timestamp> {
        self.start.map(|start| start.at)
    }
}

/// Completes "the task is part of …".
impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.cause {
            StopCause::Deferred => "is deferred",
            StopCause::Cancelled => "was cancelled",
            StopCause::Trashed => "is in the trash",
            StopCause::Parked => "has lost a prerequisite",
        };
        write!(f, "task {}, which {state}", self.ancestor)
    }
}

impl Task {
    /// The ancestry of each of its children.
    pub fn passed_down(&self) -> Ancestry {
        let (above, ancestor) = (&self.ancestry, self.id);
        let stop = self.stop_cause().map(|cause| Stop { ancestor, cause });
        let start = self
            .scheduled_for
            .filter(|at| Some(*at) >= above.starts_at());
        Ancestry {
            top_author: Some(above.top_author.as_ref().unwrap_or(&self.author).clone()),
            blocked: (self.open_gates > 0).then_some(ancestor).or(above.blocked),
            stopped: stop.or(above.stopped),
            start: start.map(|at| Start { ancestor, at }).or(above.start),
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

    /// The ancestor because of which a task that is otherwise `new` needs a person.
    pub fn stopped_by(&self) -> Option<Stop> {
        let is_new = self.status == Status::New && !self.trashed;
        self.ancestry.stopped.filter(|_| is_new)
    }

    /// Whether the task waits for other tasks: its own prerequisites, or an ancestor.
    pub fn waits_for_others(&self) -> bool {
        self.open_prerequisites > 0 || self.ancestry.holds_back()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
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
            stopped: Some(Stop {
                ancestor: middle.id,
                cause: StopCause::Cancelled,
            }),
            start: Some(Start {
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
