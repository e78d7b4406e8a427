//! A task's row with what is worked out around it: why it waits, for whom, and its texts.

use std::collections::BTreeSet;

use super::gather::{Gathered, TextsAhead};
use crate::error::Result;
use crate::model::readiness::waiting_on;
use crate::model::{
    Controls, Prerequisites, Status, Task, TaskId, TaskView, WaitReason, WorkerNeed,
};
use crate::queue::Reader;

/// How many of the prerequisites that a task waits for are named in a list.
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
    pub fn controls(&self, task: &Task) -> Result<Controls> {
        let controls = self.controls_of(std::slice::from_ref(task))?;
        Ok(controls.into_iter().next().unwrap_or_default())
    }

    /// The controls of each task, in their order. Only a `new` task is held back by its lane or its mutex.
    pub fn controls_of(&self, tasks: &[Task]) -> Result<Vec<Controls>> {
        let new = || tasks.iter().filter(|task| task.status == Status::New);
        let store = self.store();
        let lanes = BTreeSet::from_iter(new().map(|task| task.lane_name().clone()));
        let lanes = store.lanes_named(&Vec::from_iter(lanes), self.context.now)?;
        let lane_of = |task: &Task| lanes.iter().find(|lane| lane.name == *task.lane_name());
        let mutexes = BTreeSet::from_iter(new().filter_map(|task| task.mutex.clone()));
        let held = store.held_mutexes(&Vec::from_iter(mutexes))?;
        let controls = |task: &Task| match task.status {
            Status::New => Controls {
                lane: lane_of(task).cloned(),
                mutex_is_held: task.mutex.as_ref().is_some_and(|name| held.contains(name)),
            },
            _ => Controls::default(),
        };
        Ok(tasks.iter().map(controls).collect())
    }

    pub fn view(&self, task: Task) -> Result<TaskView> {
        let waiting_on = waiting_on(&task, &self.controls(&task)?, self.context.now);
        Ok(TaskView {
            needs_worker: self.worker_need(&task, &waiting_on)?,
            waiting_on,
            texts: self.texts(task.id)?,
            prerequisites: self.store().prerequisites(task.id)?,
            new_notes: None,
            hides_variables: self.context.over_http,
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
        let store = self.store();
        let ids = Vec::from_iter(tasks.iter().map(|task| task.id));
        let (mut texts, mut edges) = (TextsAhead::of(&ids), Gathered::about(&ids));
        store.each_edge_of(&ids, |id, edge| Ok(edges.add(id, edge, 0)))?;
        for (controls, task) in self.controls_of(&tasks)?.into_iter().zip(tasks) {
            let id = task.id;
            let waiting_on = waiting_on(&task, &controls, self.context.now);
            visit(TaskView {
                needs_worker: self.worker_need(&task, &waiting_on)?,
                waiting_on,
                texts: texts.take(self, id)?,
                prerequisites: match edges.take(id) {
                    Some(edges) => Prerequisites::of(edges),
                    None => store.prerequisites(id)?,
                },
                new_notes: None,
                hides_variables: self.context.over_http,
                task: self.noting_lost_worker(task)?,
            })?;
        }
        Ok(())
    }

    pub(super) fn listed(&self, tasks: Vec<Task>) -> Result<Vec<Listed>> {
        let store = self.store();
        // A parent names its children first, and may have any number of them.
        let is_plain = |task: &&Task| task.open_prerequisites > 0 && task.children.total == 0;
        let plain = Vec::from_iter(tasks.iter().filter(is_plain).map(|task| task.id));
        let mut gathered = Gathered::about(&plain);
        if !plain.is_empty() {
            store.each_awaited(&plain, |id, awaited| Ok(gathered.add(id, awaited, 0)))?;
        }
        let mut listed = Vec::new();
        for (controls, task) in self.controls_of(&tasks)?.into_iter().zip(tasks) {
            let waiting_on = waiting_on(&task, &controls, self.context.now);
            let mut awaited = match gathered.take(task.id) {
                _ if !waiting_on.contains(&WaitReason::Prerequisites) => Vec::new(),
                Some(awaited) => awaited,
                None => store.awaited(&task, AWAITED_NAMED)?,
            };
            awaited.truncate(AWAITED_NAMED as usize);
            listed.push(Listed {
                needs_worker: self.worker_need(&task, &waiting_on)?,
                task: self.noting_lost_worker(task)?,
                waiting_on,
                awaited,
            });
        }
        Ok(listed)
    }
}
