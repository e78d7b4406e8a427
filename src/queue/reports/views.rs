//! A task's row with what is worked out around it: why it waits, for whom, and its texts.

use super::gather::{Gathered, TextsAhead};
use crate::error::Result;
use crate::model::readiness::waiting_on;
use crate::model::{Task, TaskId, TaskView, Texts, WaitReason, WorkerNeed};
use crate::queue::Reader;

const AWAITED_NAMED: u32 = 3;

/// A task as a list shows it.
pub struct Listed {
    pub task: Task,
    pub waiting_on: Vec<WaitReason>,
    pub needs_worker: Option<WorkerNeed>,
    /// The first few of the task's unfinished prerequisites.
    pub awaited: Vec<TaskId>,
}

impl Reader<'_> {
    pub fn texts(&self, task: &Task) -> Result<Texts> {
        self.store()?.texts(task.id)
    }

    pub fn view(&self, task: Task) -> Result<TaskView> {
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
    pub fn each_view_of(
        &self,
        mut tasks: Vec<Task>,
        mut visit: impl FnMut(TaskView) -> Result<()>,
    ) -> Result<()> {
        // The statements for one task compile faster than the statements for a set.
        if tasks.len() < 2 {
            return tasks.pop().map_or(Ok(()), |task| visit(self.view(task)?));
        }
        let (store, ids) = (
            self.store()?,
            Vec::from_iter(tasks.iter().map(|task| task.id)),
        );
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

    pub(super) fn each_listed_of(
        &self,
        tasks: Vec<Task>,
        mut visit: impl FnMut(Listed) -> Result<()>,
    ) -> Result<()> {
        let store = self.store()?;
        // A parent names its children first, and may have any number of them.
        let is_plain = |task: &&Task| task.open_prerequisites > 0 && task.children.total == 0;
        let plain = Vec::from_iter(tasks.iter().filter(is_plain).map(|task| task.id));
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
}
