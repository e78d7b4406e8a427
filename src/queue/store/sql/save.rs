//! Writing what an operation decided.

use super::Store;
use crate::error::Result;
use crate::model::TaskId;
use crate::queue::store::Changes;
use crate::queue::store::backend::OnConflict;

/// The other tasks whose counts of prerequisites a save changed in a way that a rule cares about.
#[derive(Default)]
pub struct Affected {
    /// These tasks have no unfinished gate now, or had none before.
    pub gated: Vec<TaskId>,
    /// These tasks have an assignee, and have no unfinished prerequisite now or had none before.
    pub assigned: Vec<TaskId>,
    /// These tasks have finished, and a prospect was behind one of them.
    pub watched: Vec<TaskId>,
}

impl Store {
    pub fn save(&self, changes: &Changes) -> Result<Affected> {
        self.announcement.borrow_mut().add(changes);
        self.save_tasks(changes)?;
        self.insert_for_tasks("task_texts", OnConflict::Fail, &changes.texts)?;
        self.update_texts(&changes.text_changes)?;
        self.insert_for_tasks("attempts", OnConflict::Replace, &changes.attempts)?;
        for output in &changes.output {
            self.save_output(output)?;
        }
        self.delete_edges(&changes.removed_edges)?;
        self.insert_records("edges", &changes.added_edges)?;
        self.insert_records("log", &changes.entries)?;
        self.withdraw(&changes.withdrawals)?;
        self.insert_records("notices", &changes.notices)?;
        let mut mutexes = self.change_mutexes(&changes.mutexes)?;
        for change in &changes.workers {
            self.change_worker(change)?;
        }
        for (lane, rate, at) in &changes.rated_claims {
            self.count_rated_claim(lane, *rate, *at)?;
        }

        self.adjust_parents(changes)?;
        let mut affected = self.adjust_dependents(changes, &mut mutexes)?;
        self.set_prospects(&changes.prospects, &mut mutexes, &mut affected)?;
        for change in changes.tasks.values() {
            for task in change.before.iter().chain([&change.after]) {
                // A task that is in no pool is in no line.
                if let Some(name) = task.mutex.as_ref().filter(|_| task.pool().is_some()) {
                    mutexes.insert(name.clone());
                }
            }
        }
        if !mutexes.is_empty() {
            self.ring_for_all();
        }
        self.line_up(mutexes)?;
        Ok(affected)
    }
}
