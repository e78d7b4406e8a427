//! Reading the texts, edges or log entries of many tasks at once, within a bound on memory. A server
//! may be far away, and a question for each task would cost a round trip.

use std::collections::HashMap;

use crate::error::Result;
use crate::model::{TaskId, Texts};
use crate::queue::Transaction;
use crate::queue::transaction::TASKS_AT_A_TIME;

/// The room for one scan. The tasks that find no room are asked about one by one.
const MOST_GATHERED_BYTES: usize = 1 << 20;

/// What one scan in id order found for some tasks. Each task has all of its items, or is left out.
pub struct Gathered<T> {
    whole: HashMap<TaskId, Vec<T>>,
    bytes: usize,
}

impl<T> Gathered<T> {
    pub fn about(ids: &[TaskId]) -> Self {
        Self {
            whole: ids.iter().map(|id| (*id, Vec::new())).collect(),
            bytes: 0,
        }
    }

    /// Returns whether the item found room. The one that fills the room still does.
    pub fn add(&mut self, id: TaskId, item: T, text_bytes: usize) -> bool {
        if self.bytes > MOST_GATHERED_BYTES {
            self.whole.retain(|earlier, _| *earlier < id);
            return false;
        }
        self.bytes += size_of::<T>() + text_bytes;
        self.whole.entry(id).or_default().push(item);
        true
    }

    /// Returns `None` if the task found no room.
    pub fn get(&self, id: TaskId) -> Option<&[T]> {
        self.whole.get(&id).map(Vec::as_slice)
    }

    /// Returns `None` if the task found no room, or was taken before.
    pub fn take(&mut self, id: TaskId) -> Option<Vec<T>> {
        self.whole.remove(&id)
    }
}

/// The texts of some tasks, read as many at a time as there is room for.
pub struct TextsAhead<'a> {
    ids: &'a [TaskId],
    gathered: Gathered<Texts>,
    /// How many tasks to ask about next, which follows how many found room the last time.
    reach: usize,
}

impl<'a> TextsAhead<'a> {
    pub fn of(ids: &'a [TaskId]) -> Self {
        Self {
            ids,
            gathered: Gathered::about(&[]),
            reach: TASKS_AT_A_TIME,
        }
    }

    /// The caller must take the tasks in their order, and must not change any that is still to come.
    pub fn take(&mut self, transaction: &Transaction, id: TaskId) -> Result<Texts> {
        let place = self.ids.iter().position(|other| *other == id);
        self.ids = &self.ids[place.unwrap_or(0)..];
        if self.gathered.get(id).is_none() && self.ids.len() > 1 {
            let asked = &self.ids[..self.ids.len().min(self.reach)];
            self.gathered = transaction.gather_texts(asked)?;
            let found = self.gathered.whole.len();
            let reach = if found < asked.len() {
                found
            } else {
                2 * found
            };
            self.reach = reach.clamp(1, TASKS_AT_A_TIME);
        }
        let Some(mut found) = self.gathered.take(id) else {
            return transaction.texts(id);
        };
        Ok(transaction.with_unsaved_texts(id, found.pop().unwrap_or_default()))
    }
}

/// Hands what `scan` finds to `visit`, a set at a time.
pub fn in_sets<T>(
    scan: impl FnOnce(&mut dyn FnMut(T) -> Result<bool>) -> Result<()>,
    mut visit: impl FnMut(Vec<T>) -> Result<()>,
) -> Result<()> {
    let mut set = Vec::new();
    scan(&mut |item| {
        set.push(item);
        if set.len() == TASKS_AT_A_TIME {
            visit(std::mem::take(&mut set))?;
        }
        Ok(true)
    })?;
    if set.is_empty() { Ok(()) } else { visit(set) }
}

impl Transaction<'_> {
    /// The texts as they were last saved.
    pub(super) fn gather_texts(&self, ids: &[TaskId]) -> Result<Gathered<Texts>> {
        let mut gathered = Gathered::about(ids);
        self.store_as_saved().each_texts(ids, |id, texts| {
            let bytes = texts.bytes();
            Ok(gathered.add(id, texts, bytes))
        })?;
        Ok(gathered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_gathered_whole_or_not_at_all() {
        let mut gathered = Gathered::about(&[1, 2, 3, 4].map(TaskId));
        assert!(gathered.add(TaskId(2), 'a', 0));
        assert!(gathered.add(TaskId(3), 'b', MOST_GATHERED_BYTES));
        assert!(!gathered.add(TaskId(3), 'c', 0));
        assert_eq!(
            [1, 2, 3, 4, 2].map(|id| gathered.take(TaskId(id))),
            [Some(vec![]), Some(vec!['a']), None, None, None]
        );
    }
}
