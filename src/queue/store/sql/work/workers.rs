//! `workers`.

use crate::error::Result;
use crate::model::{Task, Worker, WorkerId};
use crate::queue::store::Store;
use crate::queue::store::WorkerChange;

impl Store {
    /// Oldest first.
    pub fn workers(&self) -> Result<Vec<Worker>> {
        self.records("workers ORDER BY started_at, pid", [])
    }

    pub fn worker(&self, id: WorkerId) -> Result<Option<Worker>> {
        Ok(self.records("workers WHERE id = ?", [id])?.pop())
    }

    pub fn change_worker(&self, change: &WorkerChange) -> Result<()> {
        match change {
            WorkerChange::Save(worker) => {
                self.execute("DELETE FROM workers WHERE id = ?", [worker.id])?;
                self.insert_records("INSERT INTO workers", std::slice::from_ref(&**worker))?;
            }
            WorkerChange::Remove(id) => {
                self.execute("DELETE FROM workers WHERE id = ?", [id])?;
            }
            WorkerChange::Forget { seen_before } => {
                self.execute("DELETE FROM workers WHERE seen_at < ?", [seen_before])?;
            }
        }
        Ok(())
    }

    pub fn each_task_of_a_worker(&self, visit: impl FnMut(Task) -> Result<bool>) -> Result<()> {
        let held = "INDEXED BY tasks_held WHERE claimed_by IS NOT NULL AND worker IS NOT NULL";
        self.each_task(held, [], visit)
    }
}
