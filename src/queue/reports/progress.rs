//! How tasks stand for somebody who waits for them.

use crate::error::Result;
use crate::model::readiness::Hindrance;
use crate::model::{Controls, Stage, Status, Task, TaskId};
use crate::queue::Queue;
use crate::queue::transaction::TASKS_AT_A_TIME;

/// Each text completes "task 7 …".
#[derive(Debug, PartialEq)]
pub enum Progress {
    Succeeded,
    Underway,
    Hindered(Hindrance, String),
}

fn own_progress(task: &Task, controls: &Controls) -> Progress {
    let stuck = |reason: &str| Progress::Hindered(Hindrance::Failure, reason.to_owned());
    let needs_person = |reason: &str| Progress::Hindered(Hindrance::Person, reason.to_owned());
    let is_paused_for_good = controls
        .lane
        .as_ref()
        .is_some_and(|lane| lane.paused && lane.paused_until.is_none());
    match (task.status, task.shown_stage()) {
        (_, Stage::Trashed) => stuck("is in the trash"),
        (status, _) if status.is_success() => Progress::Succeeded,
        (Status::Failed, _) => match &task.last_error {
            Some(reason) => stuck(&format!("has failed: {reason}")),
            None => stuck("has failed"),
        },
        (Status::Cancelled, _) => stuck("was cancelled"),
        _ if task.stranded => stuck("is pending, because a prerequisite was dropped"),
        (Status::Pending, _) => needs_person("is pending"),
        (Status::Review, _) => needs_person("is in review"),
        (Status::Deferred, _) => needs_person("is deferred"),
        (Status::New, Stage::Draft) => needs_person("is a draft"),
        (Status::New, Stage::Proposed) => needs_person("is only proposed"),
        (Status::New, Stage::Private) => needs_person("is private"),
        _ if let Some(stop) = task.stopped_by() => needs_person(&format!("is part of {stop}")),
        _ if is_paused_for_good => needs_person("is in a paused lane"),
        _ => Progress::Underway,
    }
}

impl Queue {
    /// In the order of `ids`, each with whether it waits for other tasks.
    pub fn progress(&self, ids: &[TaskId]) -> Result<Vec<(Progress, bool)>> {
        self.read(|reader| {
            let mut progress = Vec::new();
            for set in ids.chunks(TASKS_AT_A_TIME) {
                let tasks = reader.tasks_by_id(set)?;
                for (task, controls) in tasks.iter().zip(reader.controls_of(&tasks)?) {
                    progress.push((own_progress(task, &controls), task.waits_for_others()));
                }
            }
            Ok(progress)
        })
    }

    /// A task that is hindered in this way, and one of `ids` that waits for it.
    pub fn hindered_prerequisite(
        &self,
        ids: &[TaskId],
        hindrance: Hindrance,
    ) -> Result<Option<(TaskId, TaskId)>> {
        self.read(|reader| reader.store()?.hindered_prerequisite(ids, hindrance))
    }
}
