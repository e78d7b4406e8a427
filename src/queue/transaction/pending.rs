//! What an operation's changes mean for other tasks, until `settle` has brought it about.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Account, IdSet, Name, Prospect, Stage, TaskId, Upset};
use crate::time::Timestamp;

/// The effects on other tasks that `settle` has still to bring about. They come last,
/// in case the same command changes those tasks too.
#[derive(Default)]
pub struct PendingEffects {
    /// New tasks, and their parents that were still to be stored.
    pub early_children: BTreeMap<TaskId, TaskId>,
    pub links: NewLinks,
    /// The stage of each of these tasks has changed.
    pub restaged: BTreeMap<TaskId, Restaging>,
    /// These tasks were dropped, each with its parent. Their other dependents are to be told.
    pub dropped: Vec<(TaskId, Option<TaskId>)>,
    /// These tasks are no longer dropped, so their dependents have no longer lost them.
    pub regained: Vec<TaskId>,
    /// These tasks came back, and had lost a prerequisite meanwhile.
    pub revived: Vec<TaskId>,
    /// The children of these tasks, if they have any, may have an ancestry that is out of date.
    pub to_pass_down: IdSet,
    /// The prospects of these tasks, and of all that needs them, may be out of date.
    pub upsets: BTreeMap<Upset, IdSet>,
    /// The prospects that new edges were given since the last transition, which spares a batch a walk for each task.
    pub known_prospects: BTreeMap<TaskId, Prospect>,
    /// A task of each of these schedules is no longer underway. Those that succeeded are listed.
    pub ended_runs: BTreeMap<Name, Vec<RunSuccess>>,
}

impl PendingEffects {
    /// Whether any of them could stop a ready task, or make a task ready.
    pub fn may_change_readiness(&self) -> bool {
        !(self.dropped.is_empty()
            && self.revived.is_empty()
            && self.to_pass_down.is_empty()
            && self.upsets.is_empty())
    }
}

/// Where an operation may have closed a cycle, or opened one.
#[derive(Default)]
pub struct NewLinks {
    /// These tasks gained prerequisites.
    pub rewired: Vec<TaskId>,
    /// These tasks got a parent, and have prerequisites or descendants.
    pub adopted: Vec<TaskId>,
    /// An edge to a child of one of these tasks is gone, so an edge above may be a gate again.
    pub loosened: BTreeSet<TaskId>,
    /// The search starts from each of these tasks, whose links came in bulk or long ago.
    pub unchecked: IdSet,
}

/// A task's change of stage, which its author's descendants follow if they had the same stage.
#[derive(Clone)]
pub struct Restaging {
    pub top: TaskId,
    pub author: Account,
    pub from: Stage,
    pub to: Stage,
}

/// A scheduled task that has succeeded.
pub struct RunSuccess {
    pub task: TaskId,
    pub author: Account,
    pub slot: Timestamp,
    /// The attempt that completed the task, unless a person did without one.
    pub attempt: Option<u32>,
}
