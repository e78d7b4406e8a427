//! Writing what an operation decided.

use super::Store;
use crate::error::Result;
use crate::model::TaskId;
use crate::queue::store::Changes;

impl Store {
    /// Returns the tasks whose last unfinished gate it finished, or that have one again.
    pub fn save(&self, changes: &Changes) -> Result<Vec<TaskId>> {
        self.foreseen.borrow_mut().allow_for(changes);
        self.ring_for(changes);
        if let Some(postgres) = self.postgres() {
            postgres.take_note_of(changes);
        }
        self.save_tasks(changes.tasks.values())?;
        self.insert_for_tasks("INSERT INTO task_texts", &changes.texts)?;
        self.update_texts(&changes.text_changes)?;
        self.insert_for_tasks("REPLACE INTO attempts", &changes.attempts)?;
        for output in &changes.output {
            self.save_output(output)?;
        }
        self.delete_edges(&changes.removed_edges)?;
        self.insert_records("INSERT INTO edges", &changes.added_edges)?;
        self.insert_records("INSERT INTO log", &changes.entries)?;
        self.withdraw(&changes.withdrawals)?;
        self.insert_records("INSERT INTO notices", &changes.notices)?;
        let mut mutexes = self.change_mutexes(&changes.mutexes)?;
        for change in &changes.workers {
            self.change_worker(change)?;
        }
        for (lane, rate, at) in &changes.rated_claims {
            self.count_rated_claim(lane, *rate, *at)?;
        }

        self.adjust_parents(changes)?;
        let turned_gates = self.adjust_dependents(changes.tasks.values(), &mut mutexes)?;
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
        self.line_up(&mutexes)?;
        Ok(turned_gates)
    }
}
