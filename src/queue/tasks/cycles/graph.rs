//! What each task waits for, read for many neighbouring tasks at once.
//!
//! The graph has two nodes for a task. Its id stands for its end, which waits for its prerequisites.
//! Its negated id stands for the start of its descendants, which waits for its gates. Both wait for
//! the start node of its parent.

use std::collections::HashMap;

use crate::error::Result;
use crate::model::TaskId;
use crate::queue::Reader;

const TASKS_IN_A_PAGE: i64 = 500;
/// Once so many edges are in memory, an edge that is in no page is asked for singly, so that memory stays bounded.
const MOST_EDGES: usize = 200_000;

pub fn start_node(task: TaskId) -> TaskId {
    TaskId(-task.0)
}

pub fn is_start_node(node: TaskId) -> bool {
    node.0 < 0
}

pub fn task_of(node: TaskId) -> TaskId {
    TaskId(node.0.abs())
}

/// Pairs of a task and another, by the page that the first is in. Each page is sorted.
#[derive(Default)]
struct Pages {
    pages: HashMap<i64, Vec<(TaskId, TaskId)>>,
    pairs: usize,
}

impl Pages {
    fn has(&self, task: TaskId) -> bool {
        self.pages.contains_key(&(task.0 / TASKS_IN_A_PAGE))
    }

    /// The lowest task above `after` that is paired with `task`.
    fn next(
        &mut self,
        task: TaskId,
        after: TaskId,
        load: impl FnOnce(&[TaskId]) -> Result<Vec<(TaskId, TaskId)>>,
    ) -> Result<Option<TaskId>> {
        let number = task.0 / TASKS_IN_A_PAGE;
        if !self.has(task) {
            let first = number * TASKS_IN_A_PAGE;
            let ids = (first..=first.saturating_add(TASKS_IN_A_PAGE - 1)).map(TaskId);
            let mut page = load(&Vec::from_iter(ids))?;
            page.sort();
            page.shrink_to_fit();
            self.pairs += page.len();
            self.pages.insert(number, page);
        }
        let page = self.pages.get(&number).map_or(&[][..], Vec::as_slice);
        let pair = page.get(page.partition_point(|pair| *pair <= (task, after)));
        Ok(pair.filter(|pair| pair.0 == task).map(|pair| pair.1))
    }

    fn remove(&mut self, task: TaskId, other: TaskId) {
        if let Some(page) = self.pages.get_mut(&(task.0 / TASKS_IN_A_PAGE)) {
            page.retain(|pair| *pair != (task, other));
        }
    }
}

#[derive(Default)]
pub struct Graph {
    edges: Pages,
    gates: Pages,
    parents: Pages,
}

impl Graph {
    /// The lowest prerequisite of `task` above `after`.
    pub fn next_prerequisite(
        &mut self,
        reader: &Reader,
        task: TaskId,
        after: Option<TaskId>,
    ) -> Result<Option<TaskId>> {
        if self.edges.pairs >= MOST_EDGES && !self.edges.has(task) {
            return reader.store().next_prerequisite(task, after);
        }
        let load = |ids: &[TaskId]| reader.store().edges_of(ids);
        self.edges.next(task, after.unwrap_or(TaskId(0)), load)
    }

    /// The lowest node above `after` that `node` waits for.
    pub fn next_node(
        &mut self,
        reader: &Reader,
        node: TaskId,
        after: Option<TaskId>,
    ) -> Result<Option<TaskId>> {
        let task = task_of(node);
        let parents = |ids: &[TaskId]| reader.store().parents_of(ids);
        if after.is_none()
            && let Some(parent) = self.parents.next(task, TaskId(0), parents)?
        {
            return Ok(Some(start_node(parent)));
        }
        if !is_start_node(node) {
            return self.next_prerequisite(reader, task, after);
        }
        let gates = |ids: &[TaskId]| reader.store().gates_of(ids);
        self.gates.next(task, after.unwrap_or(TaskId(0)), gates)
    }

    pub fn remove_edge(&mut self, task: TaskId, prerequisite: TaskId) {
        self.edges.remove(task, prerequisite);
    }

    pub fn remove_gate(&mut self, task: TaskId, prerequisite: TaskId) {
        self.gates.remove(task, prerequisite);
    }
}
