//! Edges between tasks: adding them and removing them.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::hint::Suggest;
use crate::model::{
    Clearable, Edge, EdgeKind, Edit, MOST_PREREQUISITES, Task, TaskId, too_many_prerequisites,
};
use crate::queue::Writer;
use crate::time::Timestamp;

impl Writer<'_> {
    /// Makes `task` wait for `prerequisites`. The caller sees to cycles, where one is possible.
    pub fn block(&self, task: TaskId, prerequisites: &[TaskId]) -> Result<()> {
        let mut linked = BTreeSet::from_iter(self.links(task)?.keys().copied());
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
        self.save_effect_of(prerequisite.id)?;
        let (edge, before) = (Edge::new(task, prerequisite, at), self.load(task)?);
        self.update(&before, |task| {
            if prerequisite.is_unfinished() {
                task.open_prerequisites += 1;
                task.open_gates += u32::from(edge.kind == EdgeKind::Gate);
            }
        })?;
        self.note_link(task, prerequisite.id, Some(edge.kind));
        self.change(0, |changes| changes.added_edges.push(edge))
    }

    /// A child must still name its parent.
    pub fn unlink(&self, task: TaskId, prerequisite: TaskId) -> Result<()> {
        self.save_effect_of(prerequisite)?;
        let awaited = self.load(prerequisite)?;
        let is_open_gate = awaited.is_unfinished()
            && awaited.parent != Some(task)
            && self.link_between(task, prerequisite)? == Some(EdgeKind::Gate);
        self.update(&self.load(task)?, |task| {
            let was_open = awaited.is_unfinished().into();
            task.open_prerequisites = task.open_prerequisites.saturating_sub(was_open);
            task.open_gates = task.open_gates.saturating_sub(is_open_gate.into());
            task.dropped_prerequisites.retain(|id| *id != prerequisite);
        })?;
        self.note_link(task, prerequisite, None);
        (self.pending.borrow_mut().links.loosened).extend(awaited.parent);
        self.change(0, |changes| {
            // A save removes edges before it adds any, so an unsaved edge is taken back here.
            let added = &mut changes.added_edges;
            added.retain(|edge| (edge.task, edge.prerequisite) != (task, prerequisite));
            changes.removed_edges.push((task, prerequisite))
        })
    }

    /// Makes an edge a gate that was none, or the other way round.
    pub fn turn_gate(&self, task: TaskId, prerequisite: TaskId, to: EdgeKind) -> Result<()> {
        self.flush()?
            .store()
            .set_edge_kind(task, prerequisite, to)?;
        self.note_link(task, prerequisite, Some(to));
        if !self.load(prerequisite)?.is_unfinished() {
            return Ok(());
        }
        let change = if to == EdgeKind::Gate { 1 } else { -1 };
        self.update(&self.load(task)?, |task| {
            task.open_gates = task.open_gates.saturating_add_signed(change);
        })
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
            .hint("take it out with " + Suggest::Clear("parent").on(id) + ", or cancel it"))
        })?;
        let others = || Ok::<_, Error>(Vec::from_iter(self.links(task)?.keys().copied()));
        let before = others()?;
        let unwanted: BTreeSet<&TaskId> = edit.unblock.iter().collect();
        for id in &before {
            if edit.clear.contains(&Clearable::BlockedBy) || unwanted.contains(id) {
                self.unlink(task, *id)?;
            }
        }
        if !edit.block_on.is_empty() {
            self.block(task, &edit.block_on)?;
            self.pending.borrow_mut().links.rewired.push(task);
        }
        Ok([before, others()?])
    }
}
