//! What time alone brings about: expired leases, delayed tasks, quiet tasks and old ones.

use crate::error::Result;
use crate::model::{NO_LANE, Name, Task, TaskId};
use crate::queue::store::columns::{FromValue, Param, Params, params, unless_blank};
use crate::queue::store::terms::deadlines;
use crate::queue::store::{Lock, Store};
use crate::time::Timestamp;

impl Store {
    pub fn next_deadline(&self) -> Result<Option<Timestamp>> {
        Ok(self.next_deadline_and::<i64>("CAST(NULL AS bigint)", [])?.0)
    }

    /// Reads the value `other` along with the deadline, which spares a turn a statement.
    pub(super) fn next_deadline_and<T: FromValue>(
        &self,
        other: &str,
        params: impl Params,
    ) -> Result<(Option<Timestamp>, Option<T>)> {
        let deadlines = deadlines(self.backend.dialect().indexed_by).join(", ");
        let found = self.first(&format!("SELECT {other}, {deadlines}"), params, |row| {
            let times = (1..row.0.len()).map(|place| row.get(place));
            let times = times.collect::<Result<Vec<Option<Timestamp>>>>()?;
            Ok((times.into_iter().flatten().min(), row.get(0)?))
        })?;
        Ok(found.unwrap_or_default())
    }

    /// The first of the claims whose leases had ended by `time`. They are locked even by a writer that
    /// has the whole queue, because that does not keep a renewal out.
    pub fn expired_claims(&self, time: Timestamp, most: u32) -> Result<Vec<TaskId>> {
        let by_held = self.indexed_by("tasks_held");
        let for_update = match self.lock() {
            Lock::None => "",
            _ => self.backend.dialect().for_update,
        };
        let sql = format!(
            "SELECT id FROM tasks {by_held} WHERE claimed_by IS NOT NULL \
             AND lease_expires_at <= $1 ORDER BY lease_expires_at, id LIMIT $2 {for_update}"
        );
        self.column(&sql, params![time, most])
    }

    /// Moves up to `most` of the tasks whose delay is over into the indexes of ready tasks, from
    /// `lane` or from any. Returns how many it woke, and those of them that have an assignee.
    pub fn wake_tasks(
        &self,
        lane: Option<&Name>,
        now: Timestamp,
        most: u32,
    ) -> Result<(usize, Vec<TaskId>)> {
        let mut values = vec![now.param(), most.param()];
        values.extend(lane.map(|lane| {
            if *lane == *NO_LANE {
                "".param()
            } else {
                lane.param()
            }
        }));
        let (index, in_lane) = match lane {
            None => (self.indexed_by("tasks_waking"), ""),
            Some(_) => (self.indexed_by("tasks_waking_lane"), "AND lane = $3"),
        };
        let sql = format!(
            "UPDATE tasks SET wake_at = NULL WHERE id IN (
               SELECT id FROM tasks {index} WHERE wake_at <= $1 {in_lane} ORDER BY wake_at LIMIT $2 {})
             RETURNING mutex, CASE WHEN assigned_to IS NOT NULL THEN id END",
            self.locking()
        );
        let woken: Vec<(Option<Name>, Option<TaskId>)> =
            self.execute_returning(&sql, &values[..], |row| {
                Ok((unless_blank(row.get(0)?), row.get(1)?))
            })?;
        self.line_up(
            woken
                .iter()
                .filter_map(|(mutex, _)| mutex.clone())
                .collect(),
        )?;
        Ok((
            woken.len(),
            woken.iter().filter_map(|(_, id)| *id).collect(),
        ))
    }

    /// The tasks that may be owed a follow-up, longest quiet first, from just after `after` on. The
    /// terms are those of the index.
    pub fn each_quiet_task(
        &self,
        since: Timestamp,
        after: Option<&Task>,
        visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        let by_quiet = self.indexed_by("tasks_quiet");
        let quiet = format!(
            "{by_quiet} WHERE (assigned_to IS NOT NULL OR personal = 1) \
             AND open = 1 AND stage = 'active' AND follow_ups < 2 AND open_prerequisites = 0 AND wake_at IS NULL"
        );
        let (mut visit, mut go_on) = (visit, true);
        // Two queries, since one would step through every task of the same instant to find its place.
        if let Some(after) = after {
            let clauses = format!("{quiet} AND quiet_since = $1 AND id > $2 ORDER BY id");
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
            format!("{quiet} AND quiet_since > $1 AND quiet_since <= $2 ORDER BY quiet_since, id");
        self.each_task(&clauses, params![start, since], visit)
    }

    /// Visits the tasks above `after` that are not open, in the order of their ids.
    pub fn each_closed_task(
        &self,
        after: TaskId,
        visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        self.each_task("WHERE id > $1 AND open = 0 ORDER BY id", [after], visit)
    }
}
