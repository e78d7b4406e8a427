//! Finding a task by its key, or as a schedule's latest.

use std::collections::HashMap;

use crate::error::{Error, Result, quoted};
use crate::model::permission::can_see;
use crate::model::{Filter, Key, Name, Sort, TaskId};
use crate::queue::Queue;
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::selection::{TaskList, TaskRef};

impl Queue {
    pub fn find_all(&self, lists: &[TaskList]) -> Result<Vec<TaskId>> {
        let mut ids = Vec::new();
        self.append_all(lists, &mut ids).and(Ok(ids))
    }

    pub fn append_all(&self, lists: &[TaskList], ids: &mut Vec<TaskId>) -> Result<()> {
        let keys = lists
            .iter()
            .flat_map(TaskList::names)
            .filter_map(|name| match name {
                TaskRef::Key(key) => Some(key),
                _ => None,
            });
        let found = self.visible_keys(&Vec::from_iter(keys))?;
        let find = |name: &TaskRef| match name {
            TaskRef::Key(key) => id_among(&found, key),
            _ => self.find(name),
        };
        lists.iter().try_for_each(|list| list.append_to(ids, find))
    }

    /// A key never moves to another task while its own exists, and an id is never reused, so the
    /// answer can be used in a later transaction. A hidden task's key is not found.
    pub fn find(&self, task: &TaskRef) -> Result<TaskId> {
        match task {
            TaskRef::Id(id) => Ok(*id),
            TaskRef::Key(key) => id_among(&self.visible_keys(&[key])?, key),
            TaskRef::Schedule(name) => self.latest_of_schedule(name),
        }
    }

    /// The schedule's last task spares a search through all its runs, unless that task is gone or hidden.
    fn latest_of_schedule(&self, name: &Name) -> Result<TaskId> {
        self.read(|reader| {
            if let Some(schedule) = reader.readable_schedule(name)?
                && let Some(last) = reader.store().tasks(schedule.last_task.as_slice())?.pop()
                && last.author == schedule.creator
                && can_see(&last, &reader.context)
            {
                return Ok(last.id);
            }
            let latest = reader.tasks(&Filter {
                schedule: Some(name.clone()),
                all: true,
                sort: Some(Sort::Newest),
                limit: Some(1),
                ..Filter::default()
            })?;
            latest.first().map(|task| task.id).ok_or_else(|| {
                Error::not_found(format!(
                    "no task comes from a schedule named {}",
                    quoted(name)
                ))
                .hint("check the name, or wait for its first run")
            })
        })
    }

    fn visible_keys(&self, keys: &[&Key]) -> Result<HashMap<Key, TaskId>> {
        let mut found = HashMap::new();
        for set in keys.chunks(TASKS_AT_A_TIME) {
            self.read(|reader| {
                let ids = Vec::from_iter(reader.ids_by_key(set)?.into_values());
                for task in reader.store().tasks(&ids)? {
                    if can_see(&task, &reader.context) {
                        found.extend(task.key.zip(Some(task.id)));
                    }
                }
                Ok(())
            })?;
        }
        Ok(found)
    }
}

fn id_among(found: &HashMap<Key, TaskId>, key: &Key) -> Result<TaskId> {
    found.get(key).copied().ok_or_else(|| {
        Error::not_found(format!("no task has the key {}", quoted(key)))
            .hint("a key is matched exactly, letter case included")
    })
}
