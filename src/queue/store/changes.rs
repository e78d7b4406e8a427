//! Everything that an operation has decided and that is still to be written.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::model::{
    Attempt, Edge, Entry, Name, Notice, NoticeKind, OutputChunk, Prospect, Rate, Task, TaskId,
    TextChanges, Texts, Worker, WorkerId,
};
use crate::time::Timestamp;

/// A store writes the parts in this order, and then brings what it derives from them up to date.
#[derive(Default)]
pub struct Changes {
    /// The map's nodes are half empty, so it holds boxes.
    pub tasks: BTreeMap<TaskId, Box<TaskChange>>,
    /// The texts of new tasks.
    pub texts: Vec<(TaskId, Texts)>,
    pub text_changes: Vec<(TaskId, TextChanges)>,
    /// Attempts that are no longer their task's latest. One of the same number is replaced.
    pub attempts: Vec<(TaskId, Attempt)>,
    pub output: Vec<OutputChange>,
    /// The tasks' counts of prerequisites and gates already allow for removed and added edges.
    pub removed_edges: Vec<(TaskId, TaskId)>,
    pub added_edges: Vec<Edge>,
    pub prospects: Vec<ProspectChange>,
    pub entries: Vec<Entry>,
    pub withdrawals: Vec<Withdrawal>,
    pub notices: Vec<Notice>,
    pub mutexes: Vec<MutexChange>,
    /// The claims that were made in lanes that have a rate.
    pub rated_claims: Vec<(Name, Rate, Timestamp)>,
    pub workers: Vec<WorkerChange>,
    pub parents: BTreeMap<TaskId, Recount>,
    /// The operation has found that nothing waits for these tasks, so the save need not ask.
    pub without_dependents: BTreeSet<TaskId>,
}

pub struct TaskChange {
    /// The task as it is stored, or `None` for a new task.
    pub before: Option<Task>,
    pub after: Task,
}

/// By how much a change to a task changes the `open_prerequisites` of each of its dependents: 1 if it
/// makes the task unfinished again, and -1 if it finishes it.
pub fn effect_on_dependents(before: Option<&Task>, after: &Task) -> i32 {
    i32::from(after.is_unfinished()) - i32::from(before.unwrap_or(after).is_unfinished())
}

impl TaskChange {
    pub fn effect_on_dependents(&self) -> i32 {
        effect_on_dependents(self.before.as_ref(), &self.after)
    }
}

/// A new prospect for every edge to `prerequisite` that has one.
pub struct ProspectChange {
    pub prerequisite: TaskId,
    pub is_unfinished: bool,
    pub prospect: Prospect,
}

/// Unread notices that are deleted, because their cause is gone.
pub enum Withdrawal {
    OfTask(TaskId, NoticeKind),
    OfSchedule(Name, NoticeKind),
}

pub struct OutputChange {
    pub task: TaskId,
    pub attempt: u32,
    pub added: Vec<OutputChunk>,
    /// The output in this range is deleted, once the chunks are added.
    pub dropped: Range<u64>,
}

/// A mutex belongs to one attempt.
pub struct MutexChange {
    pub task: TaskId,
    pub attempt: u32,
    pub step: MutexStep,
}

#[derive(PartialEq)]
pub enum MutexStep {
    Take(Name),
    /// The claim has ended, but its command may be running until this time.
    KeepUntil(Timestamp),
    Release,
}

pub enum WorkerChange {
    /// Enters a worker, or notes that it is still there. It keeps what `Resize` and `Stop` have set.
    Beat(Box<Worker>),
    Resize {
        id: WorkerId,
        jobs: u32,
    },
    Stop(WorkerId),
    /// Another worker has taken over from this lost one.
    MarkReplaced(WorkerId),
    Remove(WorkerId),
    Forget {
        seen_before: Timestamp,
    },
}

/// By how much the changes to its children alter a parent's counts.
#[derive(Clone, Copy, Default)]
pub struct Recount {
    pub children: i32,
    pub unfinished_children: i32,
    /// The save counts this one again along the edges, as it does for any dependent.
    pub open_prerequisites: i32,
}

impl Changes {
    /// How many rows it writes, roughly.
    pub fn len(&self) -> usize {
        self.tasks.len()
            + self.texts.len()
            + self.text_changes.len()
            + self.attempts.len()
            + self.output.len()
            + self.removed_edges.len()
            + self.added_edges.len()
            + self.prospects.len()
            + self.entries.len()
            + self.withdrawals.len()
            + self.notices.len()
            + self.mutexes.len()
            + self.rated_claims.len()
            + self.workers.len()
    }
}
