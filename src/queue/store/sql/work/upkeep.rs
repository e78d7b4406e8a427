//! What time alone brings about: expired leases, delayed tasks, quiet tasks and old ones.

use crate::error::Result;
use crate::model::{NO_LANE, Name, Task, TaskId};
use crate::queue::store::Lock;
use crate::queue::store::Store;
use crate::queue::store::query::{Param, params};
use crate::queue::store::sql::values::unless_blank;
use crate::time::Timestamp;

/// The earliest lease expiry, end of a delay, slot of a schedule and end of a kept mutex.
pub const DEADLINES: &str = "
    (SELECT min(lease_expires_at) FROM tasks INDEXED BY tasks_held WHERE claimed_by IS NOT NULL),
    (SELECT wake_at FROM tasks INDEXED BY tasks_waking WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1),
    (SELECT min(next_at) FROM schedules),
    (SELECT min(until) FROM mutexes WHERE until IS NOT NULL)";

impl Store {
    pub fn next_deadline(&self) -> Result<Option<Timestamp>> {
        if let Some(deadline) = self.foreseen.borrow().next_deadline {
            return Ok(deadline);
        }
        let earliest = self.first(&format!("SELECT {DEADLINES}"), [], |row| {
            (0..row.0.len())
                .map(|place| row.get(place))
                .collect::<Result<Vec<Option<Timestamp>>>>()
        })?;
        Ok(earliest.into_iter().flatten().flatten().min())
    }

    /// The first of the claims whose leases had ended by `time`.
    pub fn expired_claims(&self, time: Timestamp, most: u32) -> Result<Vec<TaskId>> {
        let sql = format!(
            "SELECT id FROM tasks INDEXED BY tasks_held WHERE claimed_by IS NOT NULL \
             AND lease_expires_at <= ? ORDER BY lease_expires_at, id LIMIT ? {}",
            // Even the lock on the whole queue does not keep a renewal out.
            if self
                .postgres()
                .is_some_and(|postgres| postgres.lock() != Lock::None)
            {
                "FOR NO KEY UPDATE"
            } else {
                ""
            }
        );
        self.column(&sql, params![time, most])
    }

    /// Moves up to `most` of the tasks whose delay is over into the indexes of ready tasks, from
    /// `lane` or from any. Returns how many.
    pub fn wake_tasks(&self, lane: Option<&Name>, now: Timestamp, most: u32) -> Result<usize> {
        self.foreseen.take();
        let (mut values, mut due) = (vec![now.param(), most.param()], "tasks_waking WHERE");
        if let Some(lane) = lane {
            values.push(if *lane == *NO_LANE {
                "".param()
            } else {
                lane.param()
            });
            due = "tasks_waking_lane WHERE lane = ?3 AND";
        }
        let sql = format!(
            "UPDATE tasks SET wake_at = NULL WHERE id IN (
               SELECT id FROM tasks INDEXED BY {due} wake_at <= ?1 ORDER BY wake_at LIMIT ?2 {})
             RETURNING id, mutex, assigned_to",
            self.locking()
        );
        let woken = self.all(&sql, &values[..], |row| {
            Ok((
                row.get(0)?,
                unless_blank(row.get(1)?),
                row.get::<Option<i64>>(2)?,
            ))
        })?;
        self.line_up(
            &woken
                .iter()
                .filter_map(|(_, mutex, _)| mutex.clone())
                .collect(),
        )?;
        let assigned = woken
            .iter()
            .filter_map(|(id, _, assignee)| assignee.and(Some(*id)));
        self.announce_ready(&Vec::from_iter(assigned), now)?;
        Ok(woken.len())
    }

    /// The tasks that may be owed a follow-up, longest quiet first, from just after `after` on. The
    /// terms are those of the index.
    pub fn each_quiet_task(
        &self,
        since: Timestamp,
        after: Option<&Task>,
        visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        const QUIET: &str = "INDEXED BY tasks_quiet WHERE (assigned_to IS NOT NULL OR personal = 1) \
            AND open = 1 AND stage = 'active' AND follow_ups < 2 AND open_prerequisites = 0 AND wake_at IS NULL";
        let (mut visit, mut go_on) = (visit, true);
        // Two queries, since one would step through every task of the same instant to find its place.
        if let Some(after) = after {
            let clauses = format!("{QUIET} AND quiet_since = ? AND id > ? ORDER BY id");
            self.each_task(&clauses, params![after.quiet_since, after.id], |task| {
                go_on = visit(task)?;
                Ok(go_on)
            })?;
        }
        if !go_on {
            return Ok(());
        }
        let start = after.map_or(i64::MIN, |after| after.quiet_since.millis());
        let clauses =
            format!("{QUIET} AND quiet_since > ? AND quiet_since <= ? ORDER BY quiet_since, id");
        self.each_task(&clauses, params![start, since], visit)
    }

    /// Visits the tasks above `after` that are not open, in the order of their ids.
    pub fn each_closed_task(
        &self,
        after: TaskId,
        visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        self.each_task("WHERE id > ? AND open = 0 ORDER BY id", [after], visit)
    }
}
