//! What was loaded along with BEGIN, so that a worker's turn asks a distant server nothing more.
//!
//! The store answers from here while it can. Whatever a save may have made untrue is forgotten, and is
//! then asked for as usual. For a file it stays empty.

use std::collections::{HashMap, HashSet};

use super::sql::Head;
use super::{Changes, Search};
use crate::model::{Name, Task, TaskId, Texts};
use crate::time::Timestamp;

/// What an operation is going to load.
#[derive(Default)]
pub struct Lookahead<'a> {
    pub tasks: &'a [TaskId],
    pub search: Option<Search<'a>>,
}

#[derive(Default)]
pub struct Foreseen {
    /// They are locked.
    pub tasks: HashMap<TaskId, Task>,
    pub texts: HashMap<TaskId, Texts>,
    pub without_dependents: HashSet<TaskId>,
    pub without_prerequisites: HashSet<TaskId>,
    /// The first ready tasks of each group that the search wants.
    pub heads: Option<Vec<Vec<Head>>>,
    pub lanes_without_controls: HashSet<Name>,
    pub no_lane_is_timed: bool,
    pub next_deadline: Option<Option<Timestamp>>,
}

impl Foreseen {
    pub fn tasks(&self, ids: &[TaskId]) -> Option<Vec<Task>> {
        ids.iter().map(|id| self.tasks.get(id).cloned()).collect()
    }

    pub fn allow_for(&mut self, changes: &Changes) {
        if self.next_deadline.is_none() {
            return;
        }
        let reaches_others = changes.tasks.values().any(|change| {
            change.effect_on_dependents() != 0
                && !self.without_dependents.contains(&change.after.id)
        });
        if reaches_others || !changes.mutexes.is_empty() || !changes.added_edges.is_empty() {
            *self = Self::default();
            return;
        }
        for (id, _) in &changes.text_changes {
            self.texts.remove(id);
        }
        for (id, change) in &changes.tasks {
            let task = &change.after;
            if task.pool().is_some() && task.wake_at.is_none() {
                self.heads = None;
            }
            let lease = task.claim.as_ref().and_then(|claim| claim.lease.as_ref());
            let deadlines = [
                task.wake_at,
                lease.map(|lease| lease.expires_at),
                self.next_deadline.flatten(),
            ];
            self.next_deadline = Some(deadlines.into_iter().flatten().min());
            self.tasks.insert(*id, task.clone());
        }
    }
}
