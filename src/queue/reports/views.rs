//! Tasks with what lies around them, loaded a set at a time: a server may be far away, and a question
//! for each task would cost a round trip.

use std::collections::HashMap;

use crate::error::Result;
use crate::model::readiness::waiting_on;
use crate::model::{Entry, Task, TaskId, TaskView, Texts, WaitReason, WorkerNeed};
use crate::queue::Reader;
use crate::queue::transaction::TASKS_AT_A_TIME;

const AWAITED_NAMED: u32 = 3;
/// For each kind of thing that is gathered. The tasks that find no room are asked about one by one.
const MOST_GATHERED_BYTES: usize = 1 << 20;

pub struct Listed {
    pub task: Task,
    pub waiting_on: Vec<WaitReason>,
    pub needs_worker: Option<WorkerNeed>,
    /// The first few of its unfinished prerequisites.
    pub awaited: Vec<TaskId>,
}

/// What one scan, in the order of their ids, found for some tasks.
pub(in crate::queue) struct Gathered<T> {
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
    fn add(&mut self, id: TaskId, item: T, text_bytes: usize) -> bool {
        if self.bytes > MOST_GATHERED_BYTES {
            self.whole.retain(|earlier, _| *earlier < id);
            return false;
        }
        self.bytes += size_of::<T>() + text_bytes;
        self.whole.entry(id).or_default().push(item);
        true
    }

    /// `None` if the task found no room.
    pub fn get(&self, id: TaskId) -> Option<&[T]> {
        self.whole.get(&id).map(Vec::as_slice)
    }

    /// `None` if the task found no room, or was taken before.
    pub fn take(&mut self, id: TaskId) -> Option<Vec<T>> {
        self.whole.remove(&id)
    }
}

/// The texts of some tasks, read as many at a time as there is room for.
pub(in crate::queue) struct TextsAhead<'a> {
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

    /// The tasks are to be taken in their order, and none of those to come may change meanwhile.
    pub fn take(&mut self, reader: &Reader, id: TaskId) -> Result<Texts> {
        let place = self.ids.iter().position(|other| *other == id);
        self.ids = &self.ids[place.unwrap_or(0)..];
        if self.gathered.get(id).is_none() && self.ids.len() > 1 {
            let asked = &self.ids[..self.ids.len().min(self.reach)];
            self.gathered = reader.gather_texts(asked)?;
            let found = self.gathered.whole.len();
            let reach = if found < asked.len() {
                found
            } else {
                2 * found
            };
            self.reach = reach.clamp(1, TASKS_AT_A_TIME);
        }
        match self.gathered.take(id) {
            Some(mut found) => Ok(found.pop().unwrap_or_default()),
            None => reader.store()?.texts(id),
        }
    }
}

/// Hands on what `scan` finds, a set at a time.
pub(in crate::queue) fn in_sets<T>(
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

impl Reader<'_> {
    pub(in crate::queue) fn texts(&self, task: &Task) -> Result<Texts> {
        self.store()?.texts(task.id)
    }

    pub(in crate::queue) fn view(&self, task: Task) -> Result<TaskView> {
        let waiting_on = waiting_on(&task, &self.controls(&task)?, self.context.now);
        Ok(TaskView {
            needs_worker: self.worker_need(&task, &waiting_on)?,
            waiting_on,
            texts: self.texts(&task)?,
            blocked_by: self.store()?.prerequisites(task.id)?,
            new_notes: None,
            task: self.noting_lost_worker(task)?,
        })
    }

    /// `visit` must change none of the tasks that are still to come.
    pub(in crate::queue) fn each_view_of(
        &self,
        mut tasks: Vec<Task>,
        mut visit: impl FnMut(TaskView) -> Result<()>,
    ) -> Result<()> {
        // The questions about one task compile faster.
        if tasks.len() < 2 {
            return tasks.pop().map_or(Ok(()), |task| visit(self.view(task)?));
        }
        let (store, ids) = (self.store()?, ids_of(&tasks));
        let (mut texts, mut edges) = (TextsAhead::of(&ids), Gathered::about(&ids));
        store.each_edge_of(&ids, |id, prerequisite| Ok(edges.add(id, prerequisite, 0)))?;
        for (controls, task) in self.controls_of(&tasks)?.into_iter().zip(tasks) {
            let id = task.id;
            let waiting_on = waiting_on(&task, &controls, self.context.now);
            visit(TaskView {
                needs_worker: self.worker_need(&task, &waiting_on)?,
                waiting_on,
                texts: texts.take(self, id)?,
                blocked_by: edges.take(id).map_or_else(|| store.prerequisites(id), Ok)?,
                new_notes: None,
                task: self.noting_lost_worker(task)?,
            })?;
        }
        Ok(())
    }

    pub(in crate::queue) fn each_listed_of(
        &self,
        tasks: Vec<Task>,
        mut visit: impl FnMut(Listed) -> Result<()>,
    ) -> Result<()> {
        let store = self.store()?;
        // A parent names its children first, and may have any number of them.
        let is_plain = |task: &&Task| task.open_prerequisites > 0 && task.children.total == 0;
        let plain = ids_of(tasks.iter().filter(is_plain));
        let mut gathered = Gathered::about(&plain);
        if !plain.is_empty() {
            store.each_awaited(&plain, |id, awaited| Ok(gathered.add(id, awaited, 0)))?;
        }
        for (controls, task) in self.controls_of(&tasks)?.into_iter().zip(tasks) {
            let waiting_on = waiting_on(&task, &controls, self.context.now);
            let mut awaited = match gathered.take(task.id) {
                _ if !waiting_on.contains(&WaitReason::Prerequisites) => Vec::new(),
                Some(awaited) => awaited,
                None => store.awaited(&task, AWAITED_NAMED)?,
            };
            awaited.truncate(AWAITED_NAMED as usize);
            visit(Listed {
                needs_worker: self.worker_need(&task, &waiting_on)?,
                task: self.noting_lost_worker(task)?,
                waiting_on,
                awaited,
            })?;
        }
        Ok(())
    }

    pub(in crate::queue) fn gather_texts(&self, ids: &[TaskId]) -> Result<Gathered<Texts>> {
        let mut gathered = Gathered::about(ids);
        self.store()?.each_texts(ids, |id, texts| {
            let bytes = texts.bytes();
            Ok(gathered.add(id, texts, bytes))
        })?;
        Ok(gathered)
    }

    /// Each task's entries, oldest first.
    pub(in crate::queue) fn gather_logs(&self, tasks: &[Task]) -> Result<Gathered<Entry>> {
        let ids = ids_of(tasks);
        let mut gathered = Gathered::about(&ids);
        self.store()?.each_entry_of(&ids, |entry| {
            let (id, bytes) = (entry.task, entry.bytes());
            Ok(gathered.add(id, entry, bytes))
        })?;
        Ok(gathered)
    }
}

fn ids_of<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Vec<TaskId> {
    tasks.into_iter().map(|task| task.id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_gathered_whole_or_not_at_all() {
        let mut gathered = Gathered::about(&[1, 2, 3, 4].map(TaskId));
        assert!(
            gathered.add(TaskId(2), 'a', 0) && gathered.add(TaskId(3), 'b', MOST_GATHERED_BYTES)
        );
        assert!(!gathered.add(TaskId(3), 'c', 0));
        assert_eq!(
            [1, 2, 3, 4, 2].map(|id| gathered.take(TaskId(id))),
            [Some(vec![]), Some(vec!['a']), None, None, None]
        );
    }
}
