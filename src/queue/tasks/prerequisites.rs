//! Edges between tasks: adding them, removing them and following them.

use std::collections::{BTreeSet, HashSet};

use crate::error::{Error, Result};
use crate::hint::Command;
use crate::model::permission::can_see;
use crate::model::{
    Clearable, Edge, EdgeKind, Edit, MOST_PREREQUISITES, Task, TaskId, too_many_prerequisites,
};
use crate::queue::{Queue, Reader, Writer};
use crate::time::Timestamp;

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

pub struct Trees {
    /// All that a task waits for.
    pub above: Branch,
    /// All that it holds back.
    pub below: Branch,
    /// The plan that it is part of.
    pub plan: Option<Branch>,
    pub children: Vec<TaskId>,
}

const DEEPEST_TREE: usize = 20;
const LARGEST_TREE: usize = 200;

impl Queue {
    pub fn trees(&self, id: TaskId) -> Result<Trees> {
        self.read(|reader| {
            let task = reader.task(id)?;
            let [above, below] = reader.trees(id, usize::MAX)?;
            Ok(Trees {
                above,
                below,
                plan: reader.plan(&task)?,
                children: reader.children(id)?,
            })
        })
    }
}

impl Reader<'_> {
    /// The prerequisites of a task and its dependents, each to `depth` levels at most.
    pub fn trees(&self, id: TaskId, depth: usize) -> Result<[Branch; 2]> {
        let depth = depth.min(DEEPEST_TREE);
        let above = |id| self.store()?.prerequisites(id);
        let below = |id| self.store()?.dependents(id);
        Ok([
            self.tree(id, depth, LARGEST_TREE, &above)?,
            self.tree(id, depth, LARGEST_TREE, &below)?,
        ])
    }

    /// With at most `largest` tasks.
    pub fn tree(
        &self,
        id: TaskId,
        depth: usize,
        largest: usize,
        neighbours: &dyn Fn(TaskId) -> Result<Vec<TaskId>>,
    ) -> Result<Branch> {
        self.branch(id, depth, largest, neighbours, &mut HashSet::new())
    }

    fn branch(
        &self,
        id: TaskId,
        depth: usize,
        largest: usize,
        neighbours: &dyn Fn(TaskId) -> Result<Vec<TaskId>>,
        drawn: &mut HashSet<TaskId>,
    ) -> Result<Branch> {
        let task = self.find(id)?.filter(|task| can_see(task, &self.context));
        let next = if task.is_some() {
            neighbours(id)?
        } else {
            Vec::new()
        };
        let mut branches = Vec::new();
        if drawn.insert(id) && depth > 0 {
            for neighbour in &next {
                if drawn.len() < largest {
                    branches.push(self.branch(
                        *neighbour,
                        depth - 1,
                        largest,
                        neighbours,
                        drawn,
                    )?);
                }
            }
        }
        Ok(Branch {
            link: Link { id, task },
            omitted: next.len() - branches.len(),
            branches,
        })
    }
}

impl Writer<'_> {
    /// Makes `task` wait for `prerequisites`. The caller sees to cycles, where one is possible.
    pub fn block(&self, task: TaskId, prerequisites: &[TaskId]) -> Result<()> {
        let mut linked = BTreeSet::from_iter(self.links(task)?.into_keys());
        self.each_loaded(prerequisites, |id| {
            if self.is_child(id, task)? || !linked.insert(id) {
                return Ok(());
            }
            if linked.len() > MOST_PREREQUISITES {
                return Err(too_many_prerequisites());
            }
            let prerequisite = self.task(id)?;
            if prerequisite.is_dropped() {
                return Err(Error::conflict(format!(
                    "task {id} is cancelled or trashed, so nothing can wait for it"
                ))
                .hint("leave it out, or reopen or restore it first"));
            }
            self.link(task, &prerequisite, self.context.now)
        })
    }

    fn is_child(&self, id: TaskId, of: TaskId) -> Result<bool> {
        Ok(self.find(id)?.is_some_and(|task| task.parent == Some(of)))
    }

    /// Adds an edge and counts it, with no questions asked. A child must already name its parent.
    pub fn link(&self, task: TaskId, prerequisite: &Task, at: Timestamp) -> Result<()> {
        self.settle_effect_of(prerequisite.id)?;
        let (edge, before) = (Edge::new(task, prerequisite, at), self.load(task)?);
        let mut after = before.clone();
        if prerequisite.is_unfinished() {
            after.open_prerequisites += 1;
            after.open_gates += u32::from(edge.kind == EdgeKind::Gate);
        }
        self.put(Some(&before), after)?;
        self.note_link(task, prerequisite.id, Some(edge.kind));
        self.change(0, |changes| changes.added_edges.push(edge))
    }

    /// A child must still name its parent.
    pub fn unlink(&self, task: TaskId, prerequisite: TaskId) -> Result<()> {
        self.settle_effect_of(prerequisite)?;
        let awaited = self.load(prerequisite)?;
        let is_open_gate = awaited.is_unfinished()
            && awaited.parent != Some(task)
            && self.link_between(task, prerequisite)? == Some(EdgeKind::Gate);
        let before = self.load(task)?;
        let mut after = before.clone();
        after.open_prerequisites =
            (after.open_prerequisites).saturating_sub(awaited.is_unfinished().into());
        after.open_gates = after.open_gates.saturating_sub(is_open_gate.into());
        after.dropped_prerequisites.retain(|id| *id != prerequisite);
        self.put(Some(&before), after)?;
        self.note_link(task, prerequisite, None);
        (self.loose_ends.borrow_mut().links.loosened).extend(awaited.parent);
        self.change(0, |changes| {
            // A save removes edges before it adds any, so an unsaved edge is taken back here.
            let added = &mut changes.added_edges;
            added.retain(|edge| (edge.task, edge.prerequisite) != (task, prerequisite));
            changes.removed_edges.push((task, prerequisite))
        })
    }

    /// Makes an edge a gate that was none, or the other way round.
    pub fn turn_gate(&self, task: TaskId, prerequisite: TaskId, to: EdgeKind) -> Result<()> {
        self.store()?.set_edge_kind(task, prerequisite, to)?;
        self.note_link(task, prerequisite, Some(to));
        if !self.load(prerequisite)?.is_unfinished() {
            return Ok(());
        }
        let before = self.load(task)?;
        let mut after = before.clone();
        let change = if to == EdgeKind::Gate { 1 } else { -1 };
        after.open_gates = after.open_gates.saturating_add_signed(change);
        self.put(Some(&before), after)
    }

    /// Returns the task's prerequisites other than its children, before and after.
    pub fn rewire(&self, task: TaskId, edit: &Edit) -> Result<[Vec<TaskId>; 2]> {
        self.each_loaded(&edit.unblock, |id| {
            if !self.is_child(id, task)? {
                return Ok(());
            }
            Err(Error::conflict(format!(
                "task {task} waits for task {id} because that is its sub-task"
            ))
            .hint("take it out with " + Command::Clear("parent").on(id) + ", or cancel it"))
        })?;
        let others = || Ok::<_, Error>(Vec::from_iter(self.links(task)?.into_keys()));
        let before = others()?;
        let unwanted: BTreeSet<&TaskId> = edit.unblock.iter().collect();
        for id in &before {
            if edit.clear.contains(&Clearable::BlockedBy) || unwanted.contains(id) {
                self.unlink(task, *id)?;
            }
        }
        if !edit.block_on.is_empty() {
            self.block(task, &edit.block_on)?;
            self.loose_ends.borrow_mut().links.rewired.push(task);
        }
        Ok([before, others()?])
    }
}
