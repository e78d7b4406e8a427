//! Edges between tasks: adding them and removing them.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::hint::Suggest;
use crate::model::{
    Clearable, Edge, EdgeKind, Edit, MOST_PREREQUISITES, Prerequisites, Prospect, Standing, Task,
    TaskId, Upset, too_many_prerequisites,
};
use crate::queue::Writer;
use crate::queue::tasks::cycles::start_node;
use crate::time::Timestamp;

impl Writer<'_> {
    /// Makes `task` wait for `blocked_by` to succeed and for `after` to end, in place of any other wait
    /// for them. A task in both must succeed. The caller sees to cycles, where one is possible.
    pub fn block(&self, task: TaskId, blocked_by: &[TaskId], after: &[TaskId]) -> Result<()> {
        let mut linked = BTreeSet::from_iter(self.links(task)?.keys().copied());
        let needed = BTreeSet::from_iter(blocked_by);
        self.each_loaded(&[blocked_by, after].concat(), |id| {
            let is_needed = needed.contains(&id);
            if self.is_child(id, task)? {
                return Ok(());
            }
            if !linked.insert(id) {
                match self.link_between(task, id)? {
                    Some(edge) if edge.prospect.is_none() != is_needed => self.unlink(task, id)?,
                    _ => return Ok(()),
                }
            }
            if linked.len() > MOST_PREREQUISITES {
                return Err(too_many_prerequisites());
            }
            let prerequisite = self.task(id)?;
            if is_needed && prerequisite.is_dropped() {
                return Err(Error::conflict(format!(
                    "task {id} is cancelled or trashed, so nothing can wait for it"
                ))
                .hint("leave it out, or reopen or restore it first"));
            }
            let prospect = match Standing::of(&prerequisite).prospect() {
                _ if is_needed => None,
                None => Some(self.prospect_for_new_edge(&prerequisite)?),
                known => known,
            };
            let edge = Edge::new(task, &prerequisite, self.context.now);
            self.add_edge(Edge { prospect, ..edge }, &prerequisite)
        })
    }

    fn is_child(&self, id: TaskId, of: TaskId) -> Result<bool> {
        Ok(self.find(id)?.is_some_and(|task| task.parent == Some(of)))
    }

    /// Adds an edge, with no questions asked, and has `settle` correct the prospects that it bears on.
    /// A child must already name its parent.
    pub fn link(
        &self,
        task: TaskId,
        prerequisite: &Task,
        prospect: Option<Prospect>,
        at: Timestamp,
    ) -> Result<()> {
        let mut edge = Edge::new(task, prerequisite, at);
        edge.prospect = prospect.filter(|_| edge.kind != EdgeKind::Child);
        self.upset(Upset::Other, [prerequisite.id]);
        self.add_edge(edge, prerequisite)
    }

    /// Adds an edge and counts it. The caller sees to the prospects.
    pub fn add_edge(&self, edge: Edge, prerequisite: &Task) -> Result<()> {
        self.save_effect_of(prerequisite.id)?;
        self.update(&self.load(edge.task)?, |task| {
            if prerequisite.is_unfinished() && edge.counts() {
                task.open_prerequisites += 1;
                task.open_gates += u32::from(edge.kind == EdgeKind::Gate);
            }
        })?;
        self.note_link(edge.task, prerequisite.id, Some(edge));
        self.change(0, |changes| changes.added_edges.push(edge))
    }

    /// A child must still name its parent.
    pub fn unlink(&self, task: TaskId, prerequisite: TaskId) -> Result<()> {
        self.save_effect_of(prerequisite)?;
        let awaited = self.load(prerequisite)?;
        let link = match awaited.is_unfinished() && awaited.parent != Some(task) {
            true => self.link_between(task, prerequisite)?,
            false => None,
        };
        let was_open = awaited.is_unfinished() && link.is_none_or(|edge| edge.counts());
        let is_open_gate = was_open && link.is_some_and(|edge| edge.kind == EdgeKind::Gate);
        self.update(&self.load(task)?, |task| {
            task.open_prerequisites = task.open_prerequisites.saturating_sub(was_open.into());
            task.open_gates = task.open_gates.saturating_sub(is_open_gate.into());
            task.dropped_prerequisites.retain(|id| *id != prerequisite);
        })?;
        self.note_link(task, prerequisite, None);
        self.upset(Upset::Other, was_open.then_some(task));
        self.upset(Upset::Other, is_open_gate.then(|| start_node(task)));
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
        let store = self.flush()?.store();
        store.set_edge_kind(task, prerequisite, to)?;
        let edge = store.edges_between(task, &[prerequisite])?.pop();
        self.note_link(task, prerequisite, edge);
        if !self.load(prerequisite)?.is_unfinished() || edge.is_some_and(|edge| !edge.counts()) {
            return Ok(());
        }
        self.upset(Upset::Other, [start_node(task)]);
        let change = if to == EdgeKind::Gate { 1 } else { -1 };
        self.update(&self.load(task)?, |task| {
            task.open_gates = task.open_gates.saturating_add_signed(change);
        })
    }

    /// Returns the task's prerequisites other than its children, before and after.
    pub fn rewire(&self, task: TaskId, edit: &Edit) -> Result<[Prerequisites; 2]> {
        self.each_loaded(&edit.unblock, |id| {
            if !self.is_child(id, task)? {
                return Ok(());
            }
            Err(Error::conflict(format!(
                "task {task} waits for task {id} because task {id} is its sub-task"
            ))
            .hint("detach the sub-task with " + Suggest::Clear("parent").on(id) + ", or cancel it"))
        })?;
        let others = || -> Result<_> {
            let links = self.links(task)?;
            let edges = links
                .values()
                .map(|edge| (edge.prerequisite, edge.prospect));
            Ok(Prerequisites::of(edges))
        };
        let before = others()?;
        let unwanted: BTreeSet<&TaskId> = edit.unblock.iter().collect();
        for (field, ids) in [
            (Clearable::BlockedBy, &before.blocked_by),
            (Clearable::After, &before.after),
        ] {
            for id in ids {
                if edit.clear.contains(&field) || unwanted.contains(id) {
                    self.unlink(task, *id)?;
                }
            }
        }
        if !(edit.block_on.is_empty() && edit.after.is_empty()) {
            self.block(task, &edit.block_on, &edit.after)?;
            self.upset(Upset::Other, [task, start_node(task)]);
            self.pending.borrow_mut().links.rewired.push(task);
        }
        Ok([before, others()?])
    }
}
