//! Edges between tasks: adding them, keeping them free of cycles, and following them.

use std::collections::{BTreeSet, HashSet};

use super::{Reader, Writer};
use crate::error::{Error, Result};
use crate::model::permission::can_see;
use crate::model::{
    Clearable, CycleSearch, Edge, Edit, MOST_PREREQUISITES, Task, TaskId, cycle_error, too_many_prerequisites,
    transition,
};

/// A task that another refers to. One that the caller may not see is a bare id.
#[derive(Debug)]
pub struct Link {
    pub id: TaskId,
    pub task: Option<Task>,
}

/// A task in a dependency tree, with the tasks one step further from the root.
#[derive(Debug)]
pub struct Branch {
    pub link: Link,
    pub branches: Vec<Branch>,
    /// How many branches were left out, because they are drawn elsewhere or the tree is too large.
    pub omitted: usize,
}

const DEEPEST_TREE: usize = 20;
const LARGEST_TREE: usize = 200;

impl Reader<'_> {
    /// The prerequisites of a task and its dependents, each to `depth` levels at most.
    pub fn trees(&self, id: TaskId, depth: usize) -> Result<[Branch; 2]> {
        let depth = depth.min(DEEPEST_TREE);
        let above = self.branch(id, depth, &|id| self.store.prerequisites(id), &mut HashSet::new())?;
        Ok([above, self.branch(id, depth, &|id| self.store.dependents(id), &mut HashSet::new())?])
    }

    fn branch(
        &self,
        id: TaskId,
        depth: usize,
        neighbours: &dyn Fn(TaskId) -> Result<Vec<TaskId>>,
        drawn: &mut HashSet<TaskId>,
    ) -> Result<Branch> {
        let task = self.store.task(id)?.filter(|task| can_see(task, &self.context));
        let next = if task.is_some() { neighbours(id)? } else { Vec::new() };
        let mut branches = Vec::new();
        if drawn.insert(id) && depth > 0 {
            for neighbour in &next {
                if drawn.len() < LARGEST_TREE {
                    branches.push(self.branch(*neighbour, depth - 1, neighbours, drawn)?);
                }
            }
        }
        Ok(Branch { link: Link { id, task }, omitted: next.len() - branches.len(), branches })
    }

    pub fn find_cycle(&self, search: &mut CycleSearch, from: TaskId) -> Result<Option<Vec<TaskId>>> {
        search.from(from, |task, after| self.store.next_prerequisite(task, after))
    }
}

impl Writer<'_> {
    /// Makes `task` wait for `prerequisites`. The caller checks for a cycle, where one is possible.
    pub fn block(&self, task: TaskId, prerequisites: &[TaskId]) -> Result<()> {
        let mut linked: BTreeSet<TaskId> = self.store.prerequisites(task)?.into_iter().collect();
        for &id in prerequisites {
            if !linked.insert(id) {
                continue;
            }
            if linked.len() > MOST_PREREQUISITES {
                return Err(too_many_prerequisites());
            }
            let prerequisite = self.task(id)?;
            if prerequisite.is_dropped() {
                return Err(Error::conflict(format!("task {id} is cancelled or trashed, so nothing can wait for it"))
                    .hint("leave it out, or reopen or restore it first"));
            }
            let edge = Edge { task, prerequisite: id, created_at: self.context.now };
            self.store.insert_edge(edge, prerequisite.is_unfinished())?;
        }
        Ok(())
    }

    pub(super) fn rewire(&self, task: TaskId, edit: &Edit) -> Result<()> {
        let unwanted: BTreeSet<&TaskId> = edit.unblock.iter().collect();
        for id in self.store.prerequisites(task)? {
            if edit.clear.contains(&Clearable::BlockedBy) || unwanted.contains(&id) {
                self.store.delete_edge(task, id, self.load(id)?.is_unfinished())?;
            }
        }
        self.block(task, &edit.block_on)?;
        match self.find_cycle(&mut CycleSearch::default(), task)? {
            Some(cycle) => Err(cycle_error(cycle.iter().map(TaskId::to_string))),
            None => Ok(()),
        }
    }

    pub(super) fn tell_dependents(&self) -> Result<()> {
        for dropped in self.dropped.take() {
            for id in self.store.dependents(dropped)? {
                let dependent = self.load(id)?;
                if dependent.is_unfinished() {
                    self.save(&dependent, transition::prerequisite_dropped(&dependent, dropped, &self.context))?;
                }
            }
        }
        Ok(())
    }
}
