//! Finding a task by its key.

use std::collections::HashMap;

use crate::error::{Error, Result, quoted};
use crate::model::permission::can_see;
use crate::model::{Key, TaskId};
use crate::queue::Queue;
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::selection::{TaskList, TaskRef};

impl Queue {
    pub fn find_all(&self, lists: &[TaskList]) -> Result<Vec<TaskId>> {
        let mut ids = Vec::new();
        self.append_all(lists, &mut ids).and(Ok(ids))
    }

    pub fn append_all(&self, lists: &[TaskList], ids: &mut Vec<TaskId>) -> Result<()> {
        let found = self.visible_keys(&Vec::from_iter(lists.iter().flat_map(TaskList::keys)))?;
        (lists.iter()).try_for_each(|list| list.append_to(ids, |key| id_among(&found, key)))
    }

    /// A key never moves to another task while its own exists, and an id is never reused, so the
    /// answer can be used in a later transaction. A hidden task's key is not found.
    pub fn find(&self, task: &TaskRef) -> Result<TaskId> {
        match task {
            TaskRef::Id(id) => Ok(*id),
            TaskRef::Key(key) => id_among(&self.visible_keys(&[key])?, key),
        }
    }

    fn visible_keys(&self, keys: &[&Key]) -> Result<HashMap<Key, TaskId>> {
        let mut found = HashMap::new();
        for set in keys.chunks(TASKS_AT_A_TIME) {
            self.read(|reader| {
                let (_, ids): (Vec<_>, Vec<_>) =
                    reader.store().ids_of_keys(set)?.into_iter().unzip();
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
