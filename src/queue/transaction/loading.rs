//! Loading tasks and gathering their changes, with a few round trips for a whole set of them.
//!
//! A task that is loaded by its id shows the operation's changes at once, and so do its links. Any other
//! question goes through `store()`, which saves any changes first. A save forgets what was loaded.

use std::collections::{BTreeSet, HashMap};

use crate::error::Result;
use crate::model::permission::no_such_task;
use crate::model::{Controls, EdgeKind, Status, Task, TaskId};
use crate::queue::store::Changes;
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::transaction::working_set::Links;
use crate::queue::{Reader, Writer};

/// What is remembered of more tasks than this is dropped, so that memory stays bounded.
const MOST_REMEMBERED: usize = 4 * TASKS_AT_A_TIME;

/// What a transaction knows that a save leaves true.
#[derive(Default)]
pub struct Surroundings {
    /// The tasks that the operation is at. A question about one of them is asked about all.
    set: Vec<TaskId>,
    links: HashMap<TaskId, Links>,
}

impl Surroundings {
    fn make_room(&mut self) {
        if self.links.len() > MOST_REMEMBERED {
            self.links.clear();
        }
    }
}

impl Reader<'_> {
    pub fn save_changes(&self) -> Result<()> {
        if self.memory.borrow().changes.len() == 0 {
            return Ok(());
        }
        let turned_gates = self.store_as_saved().save(&self.memory.take().changes)?;
        (self.loose_ends.borrow_mut().to_pass_down).extend(turned_gates);
        Ok(())
    }

    /// Saves the changes and forgets the rest. It must follow a statement that changes tasks itself.
    pub fn forget(&self) -> Result<()> {
        self.save_changes()?;
        self.memory.take();
        self.surroundings.borrow_mut().links.clear();
        Ok(())
    }

    /// Loads these tasks together, for the calls of `find` that follow.
    pub fn preload(&self, ids: &[TaskId]) -> Result<()> {
        if self.memory.borrow().loaded.len() > MOST_REMEMBERED {
            self.save_changes()?;
            self.memory.take();
        }
        self.surroundings.borrow_mut().set = ids.to_vec();
        self.fetch(ids.to_vec())
    }

    /// Visits each of `ids`, with their tasks loaded a set at a time.
    pub fn each_loaded(
        &self,
        ids: &[TaskId],
        mut visit: impl FnMut(TaskId) -> Result<()>,
    ) -> Result<()> {
        let outer = std::mem::take(&mut self.surroundings.borrow_mut().set);
        let outcome = ids.chunks(TASKS_AT_A_TIME).try_for_each(|set| {
            self.preload(set)?;
            set.iter().copied().try_for_each(&mut visit)
        });
        self.surroundings.borrow_mut().set = outer;
        outcome
    }

    /// Any task, hidden or not.
    pub fn find(&self, id: TaskId) -> Result<Option<Task>> {
        loop {
            if !self.memory.borrow().knows(id) {
                self.fetch(self.likely_needed_with(id))?;
            }
            {
                let (memory, around) = (self.memory.borrow(), self.surroundings.borrow());
                let Some(task) = memory.task(id) else {
                    return Ok(None);
                };
                if let Some(task) = memory.shown(task, around.links.get(&id)) {
                    return Ok(Some(task));
                }
            }
            // After either of these the store has counted, and the next task's links are known.
            if self.is_at_many() {
                self.links(id)?;
            } else {
                self.save_changes()?;
            }
        }
    }

    /// Any task, hidden or not.
    pub fn load(&self, id: TaskId) -> Result<Task> {
        self.find(id)?.ok_or_else(|| no_such_task(id))
    }

    fn is_at_many(&self) -> bool {
        self.surroundings.borrow().set.len() > 1
    }

    fn fetch(&self, mut ids: Vec<TaskId>) -> Result<()> {
        ids.retain(|id| !self.memory.borrow().knows(*id));
        if ids.is_empty() {
            return Ok(());
        }
        let tasks = self.store_as_saved().tasks(&ids)?;
        let loaded = &mut self.memory.borrow_mut().loaded;
        loaded.extend(ids.into_iter().map(|id| (id, None)));
        loaded.extend(tasks.into_iter().map(|task| (task.id, Some(task))));
        Ok(())
    }

    /// With one task of the set a server is asked for the rest, and with a task that one of them refers
    /// to, for those that the others refer to. A file answers as quickly one by one.
    fn likely_needed_with(&self, id: TaskId) -> Vec<TaskId> {
        let (memory, around) = (self.memory.borrow(), self.surroundings.borrow());
        if !self.store_as_saved().is_remote() {
            return vec![id];
        }
        if around.set.contains(&id) {
            return around.set.clone();
        }
        let tasks = around.set.iter().filter_map(|id| memory.task(*id));
        let related = tasks.flat_map(|task| {
            let links = around.links.get(&task.id).into_iter().flat_map(Links::keys);
            (task.parent.iter().chain(&task.dropped_prerequisites)).chain(links)
        });
        let later = related.skip_while(|other| **other != id);
        let unknown = later.filter(|other| !memory.knows(**other)).copied();
        let mut ids = BTreeSet::from_iter(unknown.take(TASKS_AT_A_TIME));
        ids.insert(id);
        Vec::from_iter(ids)
    }

    /// The task's prerequisites other than its children.
    pub fn links(&self, task: TaskId) -> Result<Links> {
        if let Some(links) = self.surroundings.borrow().links.get(&task) {
            return Ok(links.clone());
        }
        let store = self.store()?;
        let around = &mut *self.surroundings.borrow_mut();
        around.make_room();
        let Surroundings { set, links } = around;
        let mut ids = BTreeSet::from_iter(set.iter().copied().chain([task]));
        ids.retain(|id| !links.contains_key(id));
        let edges = store.edges_but_to_children(&Vec::from_iter(ids.iter().copied()))?;
        links.extend(ids.into_iter().map(|id| (id, Links::new())));
        for edge in edges {
            (links.entry(edge.task).or_default()).insert(edge.prerequisite, edge.kind);
        }
        Ok(links.get(&task).cloned().unwrap_or_default())
    }

    /// The kind of the edge from `task` to one that is not its child.
    pub fn link_between(&self, task: TaskId, prerequisite: TaskId) -> Result<Option<EdgeKind>> {
        if let Some(links) = self.surroundings.borrow().links.get(&task) {
            return Ok(links.get(&prerequisite).copied());
        }
        // To read a parent's links is to pass over all its children, which pays only for a set.
        if !self.is_at_many() {
            return self.store()?.edge_kind(task, prerequisite);
        }
        Ok(self.links(task)?.get(&prerequisite).copied())
    }

    pub fn controls(&self, task: &Task) -> Result<Controls> {
        let controls = self.controls_of(std::slice::from_ref(task))?;
        Ok(controls.into_iter().next().unwrap_or_default())
    }

    /// In their order. Only a `new` task is held back by its lane or its mutex.
    pub fn controls_of(&self, tasks: &[Task]) -> Result<Vec<Controls>> {
        let is_new = |task: &&Task| task.status == Status::New;
        let new = || tasks.iter().filter(is_new);
        let mut lanes = BTreeSet::from_iter(new().map(|task| task.lane_name().clone()));
        let mutexes = BTreeSet::from_iter(new().filter_map(|task| task.mutex.clone()));
        if !lanes.is_empty() || !mutexes.is_empty() {
            self.save_changes()?;
        }
        let held = self
            .store_as_saved()
            .held_mutexes(&Vec::from_iter(mutexes))?;
        let known = &mut self.memory.borrow_mut().lanes;
        lanes.retain(|name| !known.contains_key(name));
        let lanes = Vec::from_iter(lanes);
        let controlled = self
            .store_as_saved()
            .lanes_named(&lanes, self.context.now)?;
        known.extend(lanes.into_iter().map(|name| (name, None)));
        known.extend(
            controlled
                .into_iter()
                .map(|lane| (lane.name.clone(), Some(lane))),
        );
        let controls = |task: &Task| Controls {
            lane: known.get(task.lane_name()).cloned().flatten(),
            mutex_is_held: task.mutex.as_ref().is_some_and(|name| held.contains(name)),
        };
        let each = tasks.iter().map(|task| Some(task).filter(is_new));
        Ok(each
            .map(|task| task.map(controls).unwrap_or_default())
            .collect())
    }
}

impl Writer<'_> {
    /// Before judging a claim by their limits and rates.
    pub fn lock_lanes<'t>(&self, tasks: impl IntoIterator<Item = &'t Task>) -> Result<()> {
        let names = BTreeSet::from_iter(tasks.into_iter().map(|task| task.lane_name().clone()));
        self.memory.borrow_mut().lanes.clear();
        self.store_as_saved().lock_lanes(&Vec::from_iter(names))
    }

    /// Adds to what will be saved. `text_bytes` is the length of any large texts among it.
    pub fn change(&self, text_bytes: usize, add: impl FnOnce(&mut Changes)) -> Result<()> {
        let is_full = {
            let memory = &mut *self.memory.borrow_mut();
            add(&mut memory.changes);
            memory.text_bytes += text_bytes;
            memory.is_full()
        };
        if is_full { self.save_changes() } else { Ok(()) }
    }

    /// Changes a task's row and nothing else. `before` is `None` for a new task.
    pub fn put(&self, before: Option<&Task>, after: Task) -> Result<()> {
        if let Some(before) = before {
            self.keep_notices_true(before, &after)?;
            if before.passed_down() != after.passed_down() {
                self.loose_ends.borrow_mut().to_pass_down.insert(after.id);
            }
        }
        if self.memory.borrow().is_in_the_way(before, &after) {
            self.save_changes()?;
        }
        self.memory.borrow_mut().put(before, after);
        self.change(0, |_| {})
    }

    /// Comes before a change to an edge. A save counts a finished or revived `prerequisite` along the
    /// edges that it has by then, so that save must come first.
    pub fn settle_effect_of(&self, prerequisite: TaskId) -> Result<()> {
        if self.memory.borrow().effect_of(prerequisite) == 0 {
            return Ok(());
        }
        self.save_changes()
    }

    /// Follows a change to an edge. `None` removes it.
    pub fn note_link(&self, task: TaskId, prerequisite: TaskId, kind: Option<EdgeKind>) {
        if let Some(links) = self.surroundings.borrow_mut().links.get_mut(&task) {
            match kind {
                None | Some(EdgeKind::Child) => links.remove(&prerequisite),
                Some(kind) => links.insert(prerequisite, kind),
            };
        }
    }

    /// Spares the question for a task that is just being made.
    pub fn note_no_links(&self, task: TaskId) {
        let around = &mut *self.surroundings.borrow_mut();
        around.make_room();
        around.links.insert(task, Links::new());
    }
}
