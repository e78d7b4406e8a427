//! Gathering what the rules decide, and handing it to the store in one piece.

use std::rc::Rc;

use super::working_set::{Links, set_link};
use super::{Reader, Writer};
use crate::error::{Error, Result};
use crate::model::{Edge, Task, TaskId, Upset};
use crate::queue::store::Changes;

impl<'a> Writer<'a> {
    /// Saves the changes so far, and returns a reader that can be asked anything until the next change.
    /// A save forgets the tasks that were loaded, because the store has counted their prerequisites again.
    pub fn flush(&self) -> Result<&Reader<'a>> {
        let changes = self.working_set.borrow_mut().take_changes();
        if let Some(changes) = changes {
            let affected = self.store.save(&changes)?;
            self.reader.post(&changes.notices)?;
            self.pending
                .borrow_mut()
                .to_pass_down
                .extend(affected.gated);
            self.upset(Upset::Ending, affected.watched);
            self.reader.announce_readiness(affected.assigned)?;
        }
        Ok(&self.reader)
    }

    /// Forgets all that was loaded. It must follow a statement that changes tasks itself.
    pub fn forget(&self) -> Result<()> {
        self.flush()?;
        self.working_set.borrow_mut().forget();
        Ok(())
    }

    /// Adds to what will be saved. `text_bytes` is the length of any large texts among it.
    pub fn change(&self, text_bytes: usize, add: impl FnOnce(&mut Changes)) -> Result<()> {
        let is_full = self.working_set.borrow_mut().change(text_bytes, add);
        if is_full {
            self.flush()?;
        }
        Ok(())
    }

    /// Changes a task's row and nothing else. `before` is `None` for a new task.
    pub fn put(&self, before: Option<&Task>, after: Task) -> Result<()> {
        if let Some(before) = before {
            self.keep_notices_true(before, &after)?;
            self.note_end_of_run(before, &after);
            if before.ancestry.is_cut_off() != after.ancestry.is_cut_off() {
                self.upset(Upset::Other, [after.id]);
            }
            if before.passed_down() != after.passed_down() {
                self.pending.borrow_mut().to_pass_down.insert(after.id);
            }
        }
        if self.working_set.borrow().is_in_the_way(before, &after) {
            self.flush()?;
        }
        // `before` shows the unsaved counts, and the save needs the row that the store has.
        if before.is_some() && self.working_set.borrow().may_have_dropped_rows {
            self.fetch(vec![after.id])?;
        }
        self.working_set.borrow_mut().put(before, after);
        self.change(0, |_| {})
    }

    /// As `put`, for a `change` to some fields of a task that exists.
    pub fn update(&self, before: &Task, change: impl FnOnce(&mut Task)) -> Result<()> {
        let mut after = before.clone();
        change(&mut after);
        self.put(Some(before), after)
    }

    /// Call this before a change to an edge. A save counts a finished or revived `prerequisite` along the
    /// edges that it has by then, so that save must come first.
    pub fn save_effect_of(&self, prerequisite: TaskId) -> Result<()> {
        if self.working_set.borrow().effect_of(prerequisite) != 0 {
            self.flush()?;
        }
        Ok(())
    }

    /// Keeps the loaded links true after a change to an edge. `None` removes the edge.
    pub fn note_link(&self, task: TaskId, prerequisite: TaskId, edge: Option<Edge>) {
        if let Some(links) = self.working_set.borrow_mut().links.get_mut(&task) {
            set_link(Rc::make_mut(links), prerequisite, edge);
        }
    }

    /// Has `settle` review the prospects of `nodes`, and of all that needs them. A node is a task's id, or
    /// its `start_node` for its descendants.
    pub fn upset(&self, upset: Upset, nodes: impl IntoIterator<Item = TaskId>) {
        for node in nodes {
            if self.working_set.borrow().may_have_dependents(node) {
                let upsets = &mut self.pending.borrow_mut().upsets;
                upsets.entry(upset).or_default().insert(node);
            }
        }
    }

    /// Spares the question about the links of a task that is just being made.
    pub fn note_no_links(&self, task: TaskId) {
        let known = &mut *self.working_set.borrow_mut();
        known.limit_links();
        known.links.insert(task, Links::new().into());
    }

    /// How many levels of its plan lie above `task`. The answer is remembered, since one parent may be
    /// given any number of children.
    pub fn depth_of(&self, task: &Task) -> Result<usize> {
        if task.parent.is_none() {
            return Ok(0);
        }
        if self.working_set.borrow().lineage.first() != Some(&task.id) {
            let above = self
                .flush()?
                .ancestors(task)?
                .into_iter()
                .map(|task| task.id);
            self.working_set.borrow_mut().lineage = [task.id].into_iter().chain(above).collect();
        }
        Ok(self.working_set.borrow().lineage.len() - 1)
    }

    pub fn new_task_id(&self) -> Result<TaskId> {
        self.new_task_ids(1)?.pop().ok_or_else(out_of_ids)
    }

    pub fn new_task_ids(&self, count: usize) -> Result<Vec<TaskId>> {
        if let Some(ids) = self.store.draw_task_ids(count)? {
            return Ok(ids);
        }
        let last = match self.last_id.get() {
            Some(last) => last,
            None => self.store.counters()?.tasks,
        };
        let end = last.checked_add(count as i64 + 1).ok_or_else(out_of_ids)?;
        self.last_id.set(Some(end - 1));
        Ok((last + 1..end).map(TaskId).collect())
    }
}

fn out_of_ids() -> Error {
    Error::conflict("the queue has used up its ids").hint("move the open tasks to a new queue")
}
