//! What a transaction has loaded and decided since its last save. It does no I/O.
//!
//! When a task finishes, the store counts the prerequisites of its dependents again, and the children of
//! its parent. So the tasks here keep their counts as the store has them, and `shown` works out what a
//! save will make of those. That spares a save, and its round trip, between one task and the next.

use std::collections::{BTreeMap, HashMap};

use crate::model::{EdgeKind, Lane, Name, Task, TaskId};
use crate::queue::store::{Changes, TaskChange};

/// More unsaved rows, or more bytes of text in them, are saved early, so that memory stays bounded.
const MOST_UNSAVED_ROWS: usize = 1000;
const MOST_UNSAVED_BYTES: usize = 1 << 20;

/// A task's prerequisites other than its children.
pub type Links = BTreeMap<TaskId, EdgeKind>;

#[derive(Default)]
pub struct Memory {
    pub changes: Changes,
    pub text_bytes: usize,
    /// `None` for an id that no task has.
    pub loaded: HashMap<TaskId, Option<Task>>,
    pub lanes: HashMap<Name, Option<Lane>>,
    /// The last task whose depth was asked for, and then its ancestors.
    pub lineage: Vec<TaskId>,
    /// An unsaved change finishes a task, or makes one unfinished again.
    any_finished: bool,
    any_revived: bool,
    shifts: HashMap<TaskId, Shift>,
}

/// By how much the unsaved changes to its children alter a parent's counts.
#[derive(Clone, Copy, Default)]
struct Shift {
    children: i32,
    unfinished_children: i32,
    open_prerequisites: i32,
}

impl Memory {
    pub fn is_full(&self) -> bool {
        self.changes.len() >= MOST_UNSAVED_ROWS || self.text_bytes >= MOST_UNSAVED_BYTES
    }

    pub fn knows(&self, id: TaskId) -> bool {
        self.changes.tasks.contains_key(&id) || self.loaded.contains_key(&id)
    }

    /// The task as it was last changed, with its counts as the store has them.
    pub fn task(&self, id: TaskId) -> Option<&Task> {
        match self.changes.tasks.get(&id) {
            Some(change) => Some(&change.after),
            None => self.loaded.get(&id)?.as_ref(),
        }
    }

    /// By how much the next save changes the `open_prerequisites` of the task's dependents.
    pub fn effect_of(&self, id: TaskId) -> i32 {
        let change = self.changes.tasks.get(&id);
        change.map_or(0, |change| change.effect_on_dependents() as i32)
    }

    /// The task as it will be after the next save. `None` if that depends on `links` that are not given.
    pub fn shown(&self, task: &Task, links: Option<&Links>) -> Option<Task> {
        let mut task = task.clone();
        let shift = self.shifts.get(&task.id).copied().unwrap_or_default();
        let (mut open, mut gates) = (shift.open_prerequisites, 0);
        if self.any_revived || (self.any_finished && task.open_prerequisites > 0) {
            for (prerequisite, kind) in links? {
                let effect = self.effect_of(*prerequisite);
                open += effect;
                gates += if *kind == EdgeKind::Gate { effect } else { 0 };
            }
        }
        for (count, change) in [
            (&mut task.open_prerequisites, open),
            (&mut task.open_gates, gates),
            (&mut task.children.total, shift.children),
            (&mut task.children.unfinished, shift.unfinished_children),
        ] {
            *count = count.saturating_add_signed(change);
        }
        Some(task)
    }

    /// Whether the task's unsaved change must be saved before this one is added. A task that is saved
    /// for the first time adjusts no dependents, and a repeated id is the store's to refuse.
    pub fn is_in_the_way(&self, before: Option<&Task>, after: &Task) -> bool {
        let unsaved = self.changes.tasks.get(&after.id);
        unsaved.is_some_and(|earlier| {
            before.is_none_or(|before| earlier.before.is_none() && turn(before, after) != 0)
        })
    }

    /// `before` is `None` for a new task.
    pub fn put(&mut self, before: Option<&Task>, mut after: Task) {
        self.note_effects(before, &after);
        let stored = self.task(after.id).or(before);
        if let Some((stored, before)) = stored.zip(before) {
            let moved = |count: fn(&Task) -> u32| {
                (count(stored).saturating_add(count(&after))).saturating_sub(count(before))
            };
            (after.open_prerequisites, after.open_gates) = (
                moved(|task| task.open_prerequisites),
                moved(|task| task.open_gates),
            );
            after.children = stored.children;
        }
        let before = match self.changes.tasks.remove(&after.id) {
            Some(earlier) => earlier.before,
            None => before.map(|before| {
                let loaded = self.loaded.remove(&after.id).flatten();
                loaded.unwrap_or_else(|| before.clone())
            }),
        };
        (self.changes.tasks).insert(after.id, TaskChange { before, after });
    }

    fn note_effects(&mut self, before: Option<&Task>, after: &Task) {
        let turn = before.map_or(0, |before| turn(before, after));
        self.any_revived |= turn > 0;
        self.any_finished |= turn < 0;
        for (task, sign) in before.iter().map(|task| (*task, -1)).chain([(after, 1)]) {
            if let Some(parent) = task.parent {
                let (shift, share) = (self.shifts.entry(parent).or_default(), task.as_child());
                shift.children += sign * share.total.cast_signed();
                shift.unfinished_children += sign * share.unfinished.cast_signed();
                shift.open_prerequisites += if sign > 0 { turn } else { 0 };
            }
        }
        let was_moved = before.is_some_and(|before| before.parent != after.parent);
        if was_moved && self.lineage.contains(&after.id) {
            self.lineage.clear();
        }
    }
}

/// 1 if the change makes the task unfinished again, and -1 if it finishes it.
fn turn(before: &Task, after: &Task) -> i32 {
    i32::from(after.is_unfinished()) - i32::from(before.is_unfinished())
}
