//! Sub-tasks.
//!
//! A child is a prerequisite of its parent, so an edge holds the parent back like any other. This is
//! what a task remembers besides: how many children it has, and how its runs under `work` made them.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::hint::{Suggest, cli_only};
use crate::model::{Context, NewTask, Status, Task};
use crate::time::Timestamp;

/// How many levels of sub-tasks a task can have below it.
pub const MOST_LEVELS: usize = 20;
/// How often `work` gives one task back to wait for children.
pub const MOST_ROUNDS: u32 = 20;

/// The trash is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Children {
    pub total: u32,
    pub unfinished: u32,
}

impl Children {
    pub fn finished(self) -> u32 {
        self.total.saturating_sub(self.unfinished)
    }

    /// Such as `3/5`. `None` if there are no children.
    pub fn progress(self) -> Option<String> {
        (self.total > 0).then(|| format!("{}/{}", self.finished(), self.total))
    }
}

/// What a task's attempts under `work` have added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Splits {
    /// The numbers of the attempts that ended well, and then waited for children.
    pub attempts: Vec<u32>,
    /// How many children those added.
    pub children: u32,
    /// How many of those attempts came since the last `retry`.
    pub rounds: u32,
    /// The children of the latest attempt, which count only once it has ended well.
    pub uncounted: u32,
}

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
    /// What it adds to its parent's counts.
    pub fn as_child(&self) -> Children {
        Children {
            total: (!self.trashed).into(),
            unfinished: self.is_unfinished().into(),
        }
    }

    /// The edge between the two is the caller's to add or remove.
    pub fn with_parent(&self, parent: Option<&Task>, now: Timestamp) -> Task {
        let ancestry = parent.map(Task::passed_down).unwrap_or_default();
        Task {
            parent: parent.map(|parent| parent.id),
            parent_author: parent.map(|parent| parent.author.clone()),
            parent_attempt: None,
            ..self.with_ancestry(ancestry, now)
        }
    }

    /// What `CLAIMQ_CHILDREN` says.
    pub fn children_of_splits(&self) -> u32 {
        self.splits.as_ref().map_or(0, |splits| splits.children)
    }

    /// Whether a worker of the caller's is running it.
    pub fn is_run_by(&self, context: &Context) -> bool {
        let by_a_worker = |claim: &crate::model::Claim| claim.worker.is_some();
        context.is(self.holder()) && self.claim.as_ref().is_some_and(by_a_worker)
    }

    pub(in crate::model) fn is_splitting(&self) -> bool {
        self.splits
            .as_ref()
            .is_some_and(|splits| splits.uncounted > 0)
    }
}

/// `parent` and `child` once the running attempt has the child to its credit, or `None` if nothing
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

/// Work that is over, or is being judged, takes no more parts.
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
    .hint("do it as it is, or add the parts higher up")
}

pub(in crate::model) fn unfinished_children(parent: &Task) -> Error {
    let (id, Children { total, unfinished }) = (parent.id, parent.children);
    let hint = match parent.claim {
        Some(_) => {
            "give it back with "
                + Suggest::Release.on(id)
                + "; it is ready again when they are over"
        }
        None => "finish or cancel them first; " + Suggest::ShowTree.on(id) + " shows them",
    };
    Error::conflict(format!(
        "task {id} has unfinished sub-tasks: {unfinished} of {total}"
    ))
    .hint(hint)
}
