//! `workers`.

use crate::error::Result;
use crate::model::{Outlook, Task, Worker, WorkerId};
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::{names_of, params};
use crate::queue::store::{Store, WorkerChange};

impl Store {
    /// Every worker in the register, oldest first.
    pub fn workers(&self) -> Result<Vec<Worker>> {
        self.records("workers ORDER BY started_at, pid", [])
    }

    pub fn worker(&self, id: WorkerId) -> Result<Option<Worker>> {
        Ok(self.records("workers WHERE id = $1", [id])?.pop())
    }

    pub fn change_worker(&self, change: &WorkerChange) -> Result<()> {
        match change {
            WorkerChange::Beat(worker) => {
                let (columns, row) = (names_of::<Worker>(), self.encode(&**worker));
                let news = "seen_at = excluded.seen_at, replaced = 0, stays = \
                    CASE WHEN workers.stays > excluded.stays THEN workers.stays ELSE excluded.stays END";
                self.insert_rows("workers", &columns, OnConflict::Set(news), [row])
            }
            WorkerChange::Resize { id, jobs } => {
                self.ring_for_all();
                self.execute(
                    "UPDATE workers SET jobs = $2 WHERE id = $1",
                    params![id, jobs],
                )
            }
            WorkerChange::Stop(id) => {
                self.ring_for_all();
                let sql = "UPDATE workers SET stays = $2 WHERE id = $1";
                self.execute(sql, params![id, Outlook::Stopping])
            }
            WorkerChange::MarkReplaced(id) => {
                self.execute("UPDATE workers SET replaced = 1 WHERE id = $1", [id])
            }
            WorkerChange::Remove(id) => {
                // Whoever waits for this worker's lanes may now have nobody to wait for.
                self.ring_for_all();
                self.execute("DELETE FROM workers WHERE id = $1", [id])
            }
            WorkerChange::Forget { seen_before } => {
                self.execute("DELETE FROM workers WHERE seen_at < $1", [seen_before])
            }
        }
    }

    pub fn each_task_of_a_worker(&self, visit: impl FnMut(Task) -> Result<bool>) -> Result<()> {
        let by_held = self.indexed_by("tasks_held");
        let held = format!("{by_held} WHERE claimed_by IS NOT NULL AND worker IS NOT NULL");
        self.each_task(&held, [], visit)
    }
}
