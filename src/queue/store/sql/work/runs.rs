//! The tasks that schedules have created.
//!
//! No question here locks a task. A writer locks a schedule after the task that it ends, so one that
//! locked tasks after their schedule could deadlock with it.

use crate::error::Result;
use crate::model::{Account, Name, Task, TaskId};
use crate::queue::store::Store;
use crate::queue::store::columns::params;
use crate::queue::store::terms::{OF_SCHEDULE, STOPPED};
use crate::time::Timestamp;

/// A status that `Status::is_success`.
const SUCCEEDED: &str = "status IN ('resolved', 'closed')";

/// A scheduled command that has failed for good.
pub struct FailedRun {
    pub schedule: Name,
    pub author: Account,
    pub slot: Timestamp,
    pub lane: Option<Name>,
    pub task: TaskId,
}

impl Store {
    /// The tasks among `ids` that exist, in id order.
    pub fn tasks_of_run(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        if !ids.is_empty() {
            let (among, ids) = self.among(ids);
            self.each_task(&format!("WHERE id {among} ORDER BY id"), [ids], |task| {
                tasks.push(task);
                Ok(true)
            })?;
        }
        Ok(tasks)
    }

    /// Whether every task that the schedule made for `slot` has succeeded.
    pub fn has_run_succeeded(
        &self,
        schedule: &Name,
        creator: &Account,
        slot: Timestamp,
    ) -> Result<bool> {
        let by_schedule = self.indexed_by("tasks_schedule");
        let sql = format!(
            "SELECT NOT EXISTS (SELECT 1 FROM tasks {by_schedule} \
             WHERE {OF_SCHEDULE} AND slot = $3 AND NOT {SUCCEEDED})"
        );
        self.value(
            &sql,
            params![schedule, self.find_account_id(creator)?, slot],
        )
    }

    /// The latest slot for which a task of the schedule has succeeded and is still in the queue.
    pub fn latest_successful_slot(
        &self,
        schedule: &Name,
        creator: &Account,
    ) -> Result<Option<Timestamp>> {
        let by_schedule = self.indexed_by("tasks_schedule");
        let sql = format!(
            "SELECT slot FROM tasks {by_schedule} WHERE {OF_SCHEDULE} AND slot IS NOT NULL AND {SUCCEEDED} \
             ORDER BY slot DESC LIMIT 1"
        );
        self.first(
            &sql,
            params![schedule, self.find_account_id(creator)?],
            |row| row.get(0),
        )
    }

    pub fn each_failed_run(&self, mut visit: impl FnMut(FailedRun) -> Result<()>) -> Result<()> {
        let [by_stopped, by_schedule] =
            ["tasks_stopped", "tasks_schedule"].map(|index| self.indexed_by(index));
        // The last term spares a queue that has no runs the reading of its failed tasks.
        let sql = format!(
            "SELECT schedule, author, slot, nullif(lane, ''), id FROM tasks {by_stopped} \
             WHERE {STOPPED} AND open = 1 \
             AND status = 'failed' AND schedule != '' AND runs_on IS NOT NULL AND slot IS NOT NULL \
             AND EXISTS (SELECT 1 FROM tasks {by_schedule} WHERE schedule != '')"
        );
        self.each(&sql, [], |row| {
            visit(FailedRun {
                schedule: row.get(0)?,
                author: self.account_name(row.get(1)?)?,
                slot: row.get(2)?,
                lane: row.get(3)?,
                task: row.get(4)?,
            })
        })
    }
}
