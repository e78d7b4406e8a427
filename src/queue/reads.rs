//! Looking at tasks and at the log. Whatever leaves here has passed the rule of visibility.

use super::Reader;
use crate::error::Result;
use crate::model::permission::{can_see, no_such_task};
use crate::model::readiness::waiting_on;
use crate::model::{Entry, EntryId, Filter, Key, Lanes, LogFilter, Status, Task, TaskId, TaskView, Texts, Wait};

/// A task with its log.
#[derive(Debug)]
pub struct Detail {
    pub view: TaskView,
    pub log: Vec<Entry>,
}

/// How a task stands for somebody who waits for it.
#[derive(Debug, PartialEq)]
pub enum Progress {
    Succeeded,
    Underway,
    /// It will not succeed unless a person steps in. The text completes "task 7 …".
    Stuck(String),
}

impl Reader<'_> {
    /// Any task, hidden or not.
    pub(super) fn load(&self, id: TaskId) -> Result<Task> {
        self.store.task(id)?.ok_or_else(|| no_such_task(id))
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        Some(self.load(id)?).filter(|task| can_see(task, &self.context)).ok_or_else(|| no_such_task(id))
    }

    pub fn id_of_key(&self, key: Option<&Key>) -> Result<Option<TaskId>> {
        key.map_or(Ok(None), |key| self.store.id_of_key(key))
    }

    pub fn texts(&self, task: &Task) -> Result<Texts> {
        self.store.texts(task.id)
    }

    pub fn view(&self, task: Task) -> Result<TaskView> {
        let lanes = if task.status == Status::New { self.store.lanes()? } else { Lanes::default() };
        let waits = waiting_on(&task, &lanes, self.context.now);
        self.view_of_listed(task, waits)
    }

    pub fn view_of_listed(&self, task: Task, waiting_on: Vec<Wait>) -> Result<TaskView> {
        Ok(TaskView { texts: self.texts(&task)?, blocked_by: self.store.prerequisites(task.id)?, waiting_on, task })
    }

    pub fn detail(&self, task: Task, most_entries: Option<u32>) -> Result<Detail> {
        Ok(Detail { log: self.store.latest_entries(task.id, most_entries)?, view: self.view(task)? })
    }

    /// Visits the matching tasks one at a time, each with what it waits on.
    pub fn list(&self, filter: &Filter, mut visit: impl FnMut(Task, Vec<Wait>) -> Result<()>) -> Result<()> {
        let lanes = self.store.lanes()?;
        self.store.each_match(&self.resolve(filter)?, &self.context, |task| {
            let waits = waiting_on(&task, &lanes, self.context.now);
            visit(task, waits).map(|()| true)
        })
    }

    /// For a filter whose limit keeps the answer small.
    pub fn tasks(&self, filter: &Filter) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        self.list(filter, |task, _| {
            tasks.push(task);
            Ok(())
        })?;
        Ok(tasks)
    }

    pub fn count(&self, filter: &Filter) -> Result<i64> {
        self.store.count_matches(&self.resolve(filter)?, &self.context)
    }

    fn resolve(&self, filter: &Filter) -> Result<Filter> {
        Ok(Filter {
            assigned_to: self.account_if_any(filter.assigned_to.as_ref())?,
            author: self.account_if_any(filter.author.as_ref())?,
            ..filter.clone()
        })
    }

    /// The next entries, few enough to hold in memory, and the id to go on from. An empty page is the end for now.
    pub fn log_page(&self, filter: &LogFilter) -> Result<(Vec<Entry>, EntryId)> {
        const PAGE_BYTES: usize = 1 << 20;
        const ENTRY_BYTES: usize = 1 << 10;
        filter.task.map(|id| self.task(id)).transpose()?;
        let (mut entries, mut bytes) = (Vec::new(), 0);
        self.store.each_matching_entry(filter, &self.context, |entry| {
            bytes += ENTRY_BYTES + entry.note.as_ref().map_or(0, |note| note.len());
            entries.push(entry);
            Ok(bytes < PAGE_BYTES)
        })?;
        let resume = entries.last().map_or_else(|| self.store.last_entry_id(), |last| Ok(last.id))?;
        Ok((entries, resume.max(filter.after)))
    }

    pub fn progress(&self, id: TaskId) -> Result<Progress> {
        let task = self.task(id)?;
        let stuck = |reason: &str| Progress::Stuck(reason.to_owned());
        Ok(match task.status {
            _ if task.trashed => stuck("is in the trash"),
            status if status.is_success() => Progress::Succeeded,
            Status::Failed => stuck("has failed"),
            Status::Cancelled => stuck("was cancelled"),
            _ if task.stranded => stuck("is pending, because a prerequisite was dropped"),
            _ if task.open_prerequisites == 0 => Progress::Underway,
            _ => self.store.stuck_prerequisite(id)?.map_or(Progress::Underway, |prerequisite| {
                stuck(&format!("waits on task {prerequisite}, which has failed or lost a prerequisite"))
            }),
        })
    }
}
