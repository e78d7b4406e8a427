//! Loading tasks, with a few round trips for a whole set of them. What is loaded here shows the
//! operation's unsaved changes, and nothing here saves any.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::working_set::Links;
use super::{TASKS_AT_A_TIME, Transaction};
use crate::error::Result;
use crate::model::permission::{can_see, no_such_task};
use crate::model::{Edge, Task, TaskId, Texts};

impl Transaction<'_> {
    /// Loads these tasks together, for the calls of `find` that follow.
    pub fn preload(&self, ids: &[TaskId]) -> Result<()> {
        self.working_set.borrow_mut().turn_to(ids);
        self.fetch(ids.to_vec())
    }

    /// As `preload`, for `ids` whose `tasks` this transaction has loaded already.
    pub fn keep_loaded(&self, ids: &[TaskId], tasks: Vec<Task>) {
        let working_set = &mut *self.working_set.borrow_mut();
        working_set.turn_to(ids);
        working_set.keep(ids, tasks);
    }

    /// Visits each of `ids`, with their tasks loaded a set at a time.
    pub fn each_loaded(
        &self,
        ids: &[TaskId],
        mut visit: impl FnMut(TaskId) -> Result<()>,
    ) -> Result<()> {
        let outer = std::mem::take(&mut self.working_set.borrow_mut().current);
        let outcome = ids.chunks(TASKS_AT_A_TIME).try_for_each(|set| {
            self.preload(set)?;
            set.iter().copied().try_for_each(&mut visit)
        });
        self.working_set.borrow_mut().current = outer;
        outcome
    }

    /// Finds any task, hidden or not.
    pub fn find(&self, id: TaskId) -> Result<Option<Task>> {
        if !self.working_set.borrow().knows(id) {
            self.fetch(self.likely_needed_with(id))?;
        }
        let Some(task) = self.working_set.borrow().task(id).cloned() else {
            return Ok(None);
        };
        let mut links = None;
        if self
            .working_set
            .borrow()
            .may_lose_or_gain_prerequisites(&task)
        {
            links = Some(self.links_to(id, || self.working_set.borrow().finished_or_revived())?);
        }
        Ok(Some(
            self.working_set.borrow().recounted(task, links.as_deref()),
        ))
    }

    /// Loads any task, hidden or not.
    pub fn load(&self, id: TaskId) -> Result<Task> {
        self.find(id)?.ok_or_else(|| no_such_task(id))
    }

    pub fn find_visible(&self, id: TaskId) -> Result<Option<Task>> {
        Ok(self.find(id)?.filter(|task| can_see(task, &self.context)))
    }

    /// Loads a task that the caller may see.
    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.find_visible(id)?.ok_or_else(|| no_such_task(id))
    }

    pub fn texts(&self, id: TaskId) -> Result<Texts> {
        Ok(self.with_unsaved_texts(id, self.store.texts(id)?))
    }

    pub fn with_unsaved_texts(&self, id: TaskId, stored: Texts) -> Texts {
        self.working_set.borrow().changed_texts(id, stored)
    }

    pub(super) fn fetch(&self, mut ids: Vec<TaskId>) -> Result<()> {
        ids.retain(|id| !self.working_set.borrow().knows(*id));
        let tasks = self.store.tasks(&ids)?;
        self.working_set.borrow_mut().keep(&ids, tasks);
        Ok(())
    }

    /// With one task of the current set a server is asked for the rest, and with a task that one of them
    /// refers to, for those that the others refer to. A file answers as quickly one by one.
    fn likely_needed_with(&self, id: TaskId) -> Vec<TaskId> {
        let known = self.working_set.borrow();
        if !self.store.is_remote() {
            return vec![id];
        }
        if known.current.contains(&id) {
            return known.current.clone();
        }
        let tasks = known.current.iter().filter_map(|id| known.task(*id));
        let related = tasks.flat_map(|task| {
            let links = known.links.get(&task.id).into_iter();
            let links = links.flat_map(|links| links.keys());
            (task.parent.iter().chain(&task.dropped_prerequisites)).chain(links)
        });
        let later = related.skip_while(|other| **other != id);
        let unknown = later.filter(|other| !known.knows(**other)).copied();
        let mut ids = BTreeSet::from_iter(unknown.take(TASKS_AT_A_TIME));
        ids.insert(id);
        Vec::from_iter(ids)
    }

    /// The task's prerequisites other than its children. Those of the current set are loaded with them.
    pub fn links(&self, task: TaskId) -> Result<Rc<Links>> {
        let known = &mut *self.working_set.borrow_mut();
        if !known.links.contains_key(&task) {
            known.limit_links();
            let mut ids = BTreeSet::from_iter(known.current.iter().copied().chain([task]));
            ids.retain(|id| !known.links.contains_key(id));
            let ids = Vec::from_iter(ids);
            let found = known.changed_links(&ids, self.store.edges_but_to_children(&ids)?);
            known.links.extend(found);
        }
        Ok(known.links.get(&task).cloned().unwrap_or_default())
    }

    /// The edge from `task` to one that is not its child.
    pub fn link_between(&self, task: TaskId, prerequisite: TaskId) -> Result<Option<Edge>> {
        let links = self.links_to(task, || vec![prerequisite])?;
        Ok(links.get(&prerequisite).copied())
    }

    /// The task's links, or at least those to some `prerequisites`. To read all of a parent's links is to
    /// pass over all its children, which pays only for a set.
    fn links_to(
        &self,
        task: TaskId,
        prerequisites: impl FnOnce() -> Vec<TaskId>,
    ) -> Result<Rc<Links>> {
        let known = self.working_set.borrow();
        if known.links.contains_key(&task) || known.current.len() > 1 {
            drop(known);
            return self.links(task);
        }
        let edges = self.store.edges_between(task, &prerequisites())?;
        Ok(known
            .changed_links(&[task], edges)
            .remove(&task)
            .unwrap_or_default())
    }
}
