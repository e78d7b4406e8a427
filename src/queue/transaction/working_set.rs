//! What a transaction has loaded and decided since its last save. It does no I/O.
//!
//! When a task finishes, the store counts the prerequisites of its dependents again, and the children of
//! its parent. So the tasks here keep their counts as the store has them, and `recounted` works out what a
//! save will make of those. That spares a save, and its round trip, between one task and the next.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;
use std::rc::Rc;

use crate::model::{Edge, EdgeKind, Task, TaskId, Texts};
use crate::queue::store::{Changes, TaskChange, effect_on_dependents};

/// Past this many tasks, what is remembered of them is dropped, so that memory stays bounded.
const MOST_REMEMBERED: usize = 2000;
/// More unsaved rows, or more bytes of text in them, are saved early, so that memory stays bounded.
const MOST_UNSAVED_ROWS: usize = 1000;
const MOST_UNSAVED_BYTES: usize = 1 << 20;

/// A task's prerequisites other than its children.
pub type Links = BTreeMap<TaskId, Edge>;

#[derive(Default)]
pub struct WorkingSet {
    /// The tasks that the operation is at. A question about one of them is asked about all.
    pub current: Vec<TaskId>,
    /// Links are kept up to date as edges change, so they outlive a save.
    pub links: HashMap<TaskId, Rc<Links>>,
    /// The last task whose depth was asked for, and then its ancestors.
    pub lineage: Vec<TaskId>,
    /// Loaded rows have been dropped while unsaved changes alter some task's counts.
    pub may_have_dropped_rows: bool,
    /// Tasks as the store has them, with `None` for an id that no task has.
    loaded: HashMap<TaskId, Option<Box<Task>>>,
    changes: Changes,
    text_bytes: usize,
    /// An unsaved change finishes a task, or makes one unfinished again.
    any_finished: bool,
    any_revived: bool,
}

impl WorkingSet {
    /// Makes `ids` the current set.
    pub fn turn_to(&mut self, ids: &[TaskId]) {
        self.current = ids.to_vec();
        if self.loaded.len() > MOST_REMEMBERED {
            self.loaded.clear();
            self.may_have_dropped_rows =
                self.any_finished || self.any_revived || !self.changes.parents.is_empty();
        }
    }

    /// Remembers the `tasks` that were found for `ids`.
    pub fn keep(&mut self, ids: &[TaskId], tasks: Vec<Task>) {
        self.loaded.extend(ids.iter().map(|id| (*id, None)));
        (self.loaded).extend(
            tasks
                .into_iter()
                .map(|task| (task.id, Some(Box::new(task)))),
        );
    }

    pub fn limit_links(&mut self) {
        if self.links.len() > MOST_REMEMBERED {
            self.links.clear();
        }
    }

    /// Returns whether so much is unsaved now that it is time for a save.
    pub fn change(&mut self, text_bytes: usize, add: impl FnOnce(&mut Changes)) -> bool {
        add(&mut self.changes);
        self.text_bytes += text_bytes;
        self.changes.len() >= MOST_UNSAVED_ROWS || self.text_bytes >= MOST_UNSAVED_BYTES
    }

    /// If there are changes, hands them over and forgets what their save will make untrue.
    pub fn take_changes(&mut self) -> Option<Changes> {
        if self.changes.len() == 0 {
            return None;
        }
        let Self {
            changes,
            current,
            links,
            ..
        } = take(self);
        (self.current, self.links) = (current, links);
        Some(changes)
    }

    pub fn forget(&mut self) {
        self.current = take(self).current;
    }

    pub fn knows(&self, id: TaskId) -> bool {
        self.changes.tasks.contains_key(&id) || self.loaded.contains_key(&id)
    }

    /// The task as it was last changed, with its counts as the store has them.
    pub fn task(&self, id: TaskId) -> Option<&Task> {
        match self.changes.tasks.get(&id) {
            Some(change) => Some(&change.after),
            None => self.loaded.get(&id)?.as_deref(),
        }
    }

    /// By how much the next save changes the `open_prerequisites` of the task's dependents.
    pub fn effect_of(&self, id: TaskId) -> i32 {
        let change = self.changes.tasks.get(&id);
        change.map_or(0, |change| change.effect_on_dependents())
    }

    pub fn may_have_dependents(&self, id: TaskId) -> bool {
        !self.changes.without_dependents.contains(&id)
    }

    /// The tasks that have an effect on their dependents.
    pub fn finished_or_revived(&self) -> Vec<TaskId> {
        let ids = self.changes.tasks.keys().copied();
        ids.filter(|id| self.effect_of(*id) != 0).collect()
    }

    /// Whether `recounted` needs the task's links.
    pub fn may_lose_or_gain_prerequisites(&self, task: &Task) -> bool {
        self.any_revived || (self.any_finished && task.open_prerequisites > 0)
    }

    /// The task as it will be after the next save.
    pub fn recounted(&self, mut task: Task, links: Option<&Links>) -> Task {
        let recount = self
            .changes
            .parents
            .get(&task.id)
            .copied()
            .unwrap_or_default();
        let (mut open, mut gates) = (recount.open_prerequisites, 0);
        let edges = links.into_iter().flat_map(Links::values);
        for edge in edges.filter(|edge| edge.counts()) {
            let effect = self.effect_of(edge.prerequisite);
            open += effect;
            gates += if edge.kind == EdgeKind::Gate {
                effect
            } else {
                0
            };
        }
        for (count, change) in [
            (&mut task.open_prerequisites, open),
            (&mut task.open_gates, gates),
            (&mut task.children.total, recount.children),
            (&mut task.children.unfinished, recount.unfinished_children),
        ] {
            *count = count.saturating_add_signed(change);
        }
        task
    }

    /// The links that `tasks` will have after the next save, given their `stored` edges.
    pub fn changed_links(&self, tasks: &[TaskId], stored: Vec<Edge>) -> HashMap<TaskId, Rc<Links>> {
        let mut all = HashMap::<_, _>::from_iter(tasks.iter().map(|id| (*id, Links::new())));
        let set = |edge: &Edge| (edge.task, edge.prerequisite, Some(*edge));
        let removed = self.changes.removed_edges.iter();
        let removed = removed.map(|(task, prerequisite)| (*task, *prerequisite, None));
        let added = self.changes.added_edges.iter().map(set);
        for (task, prerequisite, edge) in stored.iter().map(set).chain(removed).chain(added) {
            if let Some(links) = all.get_mut(&task) {
                set_link(links, prerequisite, edge);
            }
        }
        (all.into_iter().map(|(id, links)| (id, Rc::new(links)))).collect()
    }

    /// The texts that a task will have after the next save, given its `stored` ones.
    pub fn changed_texts(&self, task: TaskId, stored: Texts) -> Texts {
        let new = self.changes.texts.iter().find(|(id, _)| *id == task);
        let mut texts = new.map_or(stored, |(_, texts)| texts.clone());
        for (_, change) in self
            .changes
            .text_changes
            .iter()
            .filter(|(id, _)| *id == task)
        {
            texts = texts.with(change);
        }
        texts
    }

    /// Whether the task's unsaved change must be saved before this one is added. A task that is saved
    /// for the first time adjusts no dependents, and a repeated id is the store's to refuse.
    pub fn is_in_the_way(&self, before: Option<&Task>, after: &Task) -> bool {
        let unsaved = self.changes.tasks.get(&after.id);
        unsaved.is_some_and(|earlier| {
            before.is_none()
                || (earlier.before.is_none() && effect_on_dependents(before, after) != 0)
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
        if let Some(earlier) = self.changes.tasks.get_mut(&after.id) {
            earlier.after = after;
            return;
        }
        let before = before.map(|before| {
            let loaded = self.loaded.remove(&after.id).flatten();
            loaded.map_or_else(|| before.clone(), |loaded| *loaded)
        });
        (self.changes.tasks).insert(after.id, Box::new(TaskChange { before, after }));
    }

    fn note_effects(&mut self, before: Option<&Task>, after: &Task) {
        let effect = effect_on_dependents(before, after);
        self.any_revived |= effect > 0;
        self.any_finished |= effect < 0;
        for (task, sign) in before.iter().map(|task| (*task, -1)).chain([(after, 1)]) {
            if let Some(parent) = task.parent {
                let (recount, share) = (
                    self.changes.parents.entry(parent).or_default(),
                    task.as_child(),
                );
                recount.children += sign * share.total.cast_signed();
                recount.unfinished_children += sign * share.unfinished.cast_signed();
                recount.open_prerequisites += if sign > 0 { effect } else { 0 };
            }
        }
        let was_moved = before.is_some_and(|before| before.parent != after.parent);
        if was_moved && self.lineage.contains(&after.id) {
            self.lineage.clear();
        }
    }
}

/// `None` removes the edge, and an edge to a child is no link.
pub fn set_link(links: &mut Links, prerequisite: TaskId, edge: Option<Edge>) {
    match edge.filter(|edge| edge.kind != EdgeKind::Child) {
        None => links.remove(&prerequisite),
        Some(edge) => links.insert(prerequisite, edge),
    };
}
