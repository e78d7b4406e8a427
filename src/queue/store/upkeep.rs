//! What time alone brings about: expired leases, delayed tasks, quiet tasks and old ones.

use rusqlite::params;

use super::Store;
use crate::error::Result;
use crate::model::{Purge, Task, TaskId};
use crate::time::{Span, Timestamp};

impl Store {
    /// The earliest lease expiry, end of a delay or slot of a schedule.
    pub fn next_deadline(&self) -> Result<Option<Timestamp>> {
        let earliest = self.all(
            "SELECT (SELECT min(lease_expires_at) FROM tasks INDEXED BY tasks_held WHERE claimed_by IS NOT NULL), \
                    (SELECT min(wake_at) FROM tasks INDEXED BY tasks_waking WHERE wake_at IS NOT NULL), \
                    (SELECT min(next_at) FROM schedules)",
            [],
            |row| Ok([row.get::<_, Option<Timestamp>>(0)?, row.get(1)?, row.get(2)?]),
        )?;
        Ok(earliest.into_iter().flatten().flatten().min())
    }

    pub fn expired_claims(&self, now: Timestamp) -> Result<Vec<TaskId>> {
        self.column(
            "SELECT id FROM tasks INDEXED BY tasks_held WHERE claimed_by IS NOT NULL AND lease_expires_at <= ?",
            [now],
        )
    }

    /// Extends the leases that were live at `since`.
    pub fn extend_leases(&self, since: Timestamp, by: Span) -> Result<()> {
        let sql = "UPDATE tasks SET lease_expires_at = lease_expires_at + ? WHERE claimed_by IS NOT NULL AND lease_expires_at > ?";
        self.execute(sql, params![by, since]).map(drop)
    }

    /// Moves the tasks whose delay is over into the index of ready tasks.
    pub fn wake_tasks(&self, now: Timestamp) -> Result<()> {
        self.execute("UPDATE tasks SET wake_at = NULL WHERE wake_at <= ?", [now]).map(drop)
    }

    /// The tasks that may be owed a follow-up: the terms are those of the index `tasks_quiet`.
    pub fn each_quiet_task(&self, since: Timestamp, visit: impl FnMut(Task) -> Result<bool>) -> Result<()> {
        self.each_task(
            "INDEXED BY tasks_quiet WHERE (assigned_to IS NOT NULL OR personal = 1) AND open = 1 AND stage = 'active' \
             AND follow_ups < 2 AND open_prerequisites = 0 AND wake_at IS NULL AND quiet_since <= ?",
            [since],
            visit,
        )
    }

    /// Visits the tasks above `after` that `purge` takes, in the order of their ids.
    pub fn each_to_purge(&self, purge: Purge, after: TaskId, mut visit: impl FnMut(TaskId) -> bool) -> Result<()> {
        self.each_task("WHERE id > ? AND open = 0 ORDER BY id", [after], |task| {
            Ok(!purge.takes(&task) || visit(task.id))
        })
    }

    /// Hands the free pages back to the file system.
    pub fn shrink(&self) -> Result<()> {
        self.drop_empty_tallies()?;
        self.each("PRAGMA incremental_vacuum", [], |_| Ok(()))
    }

    /// Lets the file itself shrink while workers keep it open. It waits for nobody.
    pub fn checkpoint(&self) -> Result<()> {
        self.each("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
    }
}
