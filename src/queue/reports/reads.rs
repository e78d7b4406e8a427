//! Looking at tasks and at the log. Whatever leaves here has passed the rule of visibility.
//!
//! An answer of any size is handed to a visitor, one item at a time, from one snapshot.

use std::collections::HashMap;

use super::results::Kin;
use super::views::in_sets;
use crate::error::Result;
use crate::model::permission::{can_see, no_such_task};
use crate::model::{
    Action, Attempt, Context, Entry, EntryId, Filter, Key, LogFilter, Request, Task, TaskId,
    TaskView, Title, transition,
};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Branch, Extent, Listed, Queue, Reader, Relative};

/// A task with its history.
#[derive(Debug)]
pub struct Detail {
    pub view: TaskView,
    pub log: Vec<Entry>,
    /// `None` in the reply to a claim.
    pub attempts: Option<Vec<Attempt>>,
    /// The first of `view.blocked_by`.
    pub prerequisites: Vec<Relative>,
    pub children: Vec<TaskId>,
    /// The nearest first.
    pub ancestors: Vec<Relative>,
}

pub struct Page {
    pub tasks: Vec<Listed>,
    /// How many match, whatever the limit and the offset.
    pub total: i64,
}

impl Queue {
    /// Proves the caller.
    pub fn whoami(&self) -> Result<Context> {
        self.read(|reader| Ok(reader.context.clone()))
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.read(|reader| reader.task(id))
    }

    pub fn tasks_by_id(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        self.read(|reader| reader.tasks_by_id(ids))
    }

    pub fn each_view(
        &self,
        ids: &[TaskId],
        mut visit: impl FnMut(TaskView) -> Result<()>,
    ) -> Result<()> {
        self.read(|reader| {
            ids.chunks(TASKS_AT_A_TIME)
                .try_for_each(|set| reader.each_view_of(reader.tasks_by_id(set)?, &mut visit))
        })
    }

    pub fn detail(&self, id: TaskId, extent: &Extent) -> Result<Detail> {
        self.read(|reader| reader.detail(id, extent))
    }

    /// With its direct prerequisites and dependents.
    pub fn detail_with_links(&self, id: TaskId) -> Result<(Detail, [Branch; 2])> {
        self.read(|reader| Ok((reader.detail(id, &Extent::REPLY)?, reader.trees(id, 1)?)))
    }

    pub fn list(&self, filter: &Filter, visit: impl FnMut(Listed) -> Result<()>) -> Result<()> {
        self.read(|reader| reader.list(filter, visit))
    }

    pub fn list_views(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(TaskView) -> Result<()>,
    ) -> Result<()> {
        self.read(|reader| reader.each_set(filter, |tasks| reader.each_view_of(tasks, &mut visit)))
    }

    /// For a filter whose limit keeps the answer small.
    pub fn tasks(&self, filter: &Filter) -> Result<Vec<Task>> {
        self.read(|reader| reader.tasks(filter))
    }

    /// Refuses a task that the caller could not do `action` to, before they are asked for the rest.
    pub fn task_open_to(&self, id: TaskId, action: &Action) -> Result<Task> {
        self.read(|reader| {
            let task = reader.task(id)?;
            transition::apply(&task, &Request::new(action.clone()), &reader.context)?;
            Ok(task)
        })
    }

    /// The first `most` of the filter's tasks that the caller could do `action` to, with no token.
    pub fn tasks_open_to(
        &self,
        action: &Action,
        filter: &Filter,
        most: usize,
    ) -> Result<Vec<Task>> {
        let request = Request::new(action.clone());
        self.read(|reader| {
            let (context, mut tasks) = (&reader.context, Vec::new());
            reader.store()?.each_match(filter, context, |task| {
                if transition::apply(&task, &request, context).is_ok() {
                    tasks.push(task);
                }
                Ok(tasks.len() < most)
            })?;
            Ok(tasks)
        })
    }

    /// For a filter whose limit keeps the answer small.
    pub fn page(&self, filter: &Filter) -> Result<Page> {
        self.read(|reader| {
            Ok(Page {
                tasks: reader.listed(filter)?,
                total: reader.count(filter)?,
            })
        })
    }

    pub fn count(&self, filter: &Filter) -> Result<i64> {
        self.read(|reader| reader.count(filter))
    }

    /// It stops counting at `most`, and so costs no more than a few pages.
    pub fn count_up_to(&self, filter: &Filter, most: i64) -> Result<i64> {
        self.read(|reader| reader.count_up_to(filter, most))
    }

    /// For a list of ready tasks, how many more the caller could claim but cannot see, up to `most`.
    pub fn count_unseen(&self, filter: &Filter, most: i64) -> Result<i64> {
        self.read(|reader| match filter.unseen_ready(&reader.context) {
            Some(unseen) => reader.count_up_to(&unseen, most),
            None => Ok(0),
        })
    }

    /// Those of the entries' tasks that are still there for the caller to see.
    pub fn titles(&self, entries: &[Entry]) -> Result<HashMap<TaskId, Title>> {
        let mut ids = Vec::from_iter(entries.iter().map(|entry| entry.task));
        ids.sort_unstable();
        ids.dedup();
        self.read(|reader| {
            let tasks = reader.store()?.tasks(&ids)?.into_iter();
            let seen = tasks.filter(|task| can_see(task, &reader.context));
            Ok(seen.map(|task| (task.id, task.title)).collect())
        })
    }

    /// The next entries, few enough to hold in memory, and the id to go on from. An empty page is
    /// the end for now.
    pub fn log_page(&self, filter: &LogFilter) -> Result<(Vec<Entry>, EntryId)> {
        const PAGE_BYTES: usize = 1 << 20;
        const ENTRY_BYTES: usize = 1 << 10;
        let end = self.store.settled_end_of_log()?;
        self.read(|reader| {
            if let Some(id) = filter.task {
                reader.task(id)?;
            }
            let mut filter = filter.clone();
            for actor in &mut filter.actors {
                *actor = reader.account(actor)?;
            }
            let (mut entries, mut bytes) = (Vec::new(), 0);
            reader
                .store()?
                .each_matching_entry(&filter, &reader.context, |entry| {
                    if end.is_some_and(|end| entry.id > end) {
                        return Ok(false);
                    }
                    bytes += ENTRY_BYTES + entry.bytes();
                    entries.push(entry);
                    Ok(bytes < PAGE_BYTES)
                })?;
            let resume = match (entries.last(), end) {
                (Some(last), _) => last.id,
                (None, Some(end)) => end,
                (None, None) => reader.store()?.last_entry_id()?,
            };
            Ok((entries, resume.max(filter.after)))
        })
    }
}

impl Reader<'_> {
    /// A task that the caller may see.
    pub(in crate::queue) fn task(&self, id: TaskId) -> Result<Task> {
        self.find(id)?
            .filter(|task| can_see(task, &self.context))
            .ok_or_else(|| no_such_task(id))
    }

    pub(in crate::queue) fn id_of_key(&self, key: Option<&Key>) -> Result<Option<TaskId>> {
        let Some(key) = key else { return Ok(None) };
        Ok(self.store()?.ids_of_keys(&[key])?.pop().map(|(_, id)| id))
    }

    /// Each of them, which the caller must be allowed to see.
    pub(in crate::queue) fn tasks_by_id(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        self.preload(ids)?;
        ids.iter().map(|id| self.task(*id)).collect()
    }

    fn detail(&self, id: TaskId, extent: &Extent) -> Result<Detail> {
        let task = self.task(id)?;
        let (attempts, log) = (self.attempts(&task)?, self.latest_entries(id, usize::MAX)?);
        Ok(Detail {
            attempts: Some(attempts),
            ..self.briefing(self.view(task)?, log, extent)?
        })
    }

    /// What its holder needs to know of a task.
    pub(in crate::queue) fn briefing(
        &self,
        view: TaskView,
        log: Vec<Entry>,
        extent: &Extent,
    ) -> Result<Detail> {
        let kin = &mut self.kin_of(&[&view], extent)?;
        self.briefing_among(kin, view, log, extent)
    }

    pub(in crate::queue) fn briefing_among(
        &self,
        kin: &mut Kin,
        view: TaskView,
        log: Vec<Entry>,
        extent: &Extent,
    ) -> Result<Detail> {
        Ok(Detail {
            log,
            attempts: None,
            prerequisites: self.prerequisites(&view, kin, extent)?,
            children: kin.children.remove(&view.task.id).unwrap_or_default(),
            ancestors: self.shown_ancestors(&view.task, kin, extent)?,
            view,
        })
    }

    /// Oldest first.
    pub(in crate::queue) fn latest_entries(&self, id: TaskId, most: usize) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.store()?.entries_backwards(id, |entry| {
            entries.push(entry);
            Ok(entries.len() < most)
        })?;
        entries.reverse();
        Ok(entries)
    }

    pub(in crate::queue) fn list(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Listed) -> Result<()>,
    ) -> Result<()> {
        self.each_set(filter, |tasks| self.each_listed_of(tasks, &mut visit))
    }

    fn each_set(&self, filter: &Filter, visit: impl FnMut(Vec<Task>) -> Result<()>) -> Result<()> {
        let (store, filter) = (self.store()?, self.resolve(filter)?);
        in_sets(
            |found| store.each_match(&filter, &self.context, found),
            visit,
        )
    }

    fn listed(&self, filter: &Filter) -> Result<Vec<Listed>> {
        let mut tasks = Vec::new();
        self.list(filter, |listed| {
            tasks.push(listed);
            Ok(())
        })?;
        Ok(tasks)
    }

    pub(in crate::queue) fn tasks(&self, filter: &Filter) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        self.each_set(filter, |set| {
            tasks.extend(set);
            Ok(())
        })?;
        Ok(tasks)
    }

    pub(in crate::queue) fn count(&self, filter: &Filter) -> Result<i64> {
        self.count_up_to(filter, i64::MAX)
    }

    fn count_up_to(&self, filter: &Filter, most: i64) -> Result<i64> {
        self.store()?
            .count_matches(&self.resolve(filter)?, &self.context, most)
    }

    fn resolve(&self, filter: &Filter) -> Result<Filter> {
        if let Some(parent) = filter.parent {
            self.task(parent)?;
        }
        Ok(Filter {
            completed_by: self.account_if_any(filter.completed_by.as_ref())?,
            assigned_to: self.account_if_any(filter.assigned_to.as_ref())?,
            author: self.account_if_any(filter.author.as_ref())?,
            ..filter.clone()
        })
    }
}
