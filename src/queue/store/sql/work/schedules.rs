//! `schedules`. The column `plan` is large, and is read and written only by itself.

use crate::error::Result;
use crate::model::{Account, Name, Schedule, Workflow};
use crate::queue::store::Store;
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::{Params, names_of, params};
use crate::time::Timestamp;

impl Store {
    pub fn schedules(&self) -> Result<Vec<Schedule>> {
        self.records("schedules ORDER BY name", [])
    }

    /// The schedule stays as it is until the transaction ends.
    pub fn schedule(&self, name: &Name) -> Result<Option<Schedule>> {
        let from = format!("schedules WHERE name = $1 {}", self.locking());
        Ok(self.records(&from, [name])?.pop())
    }

    /// Names and creators only, so that one schedule that cannot be read does not stop the others.
    pub fn due_schedules(&self, now: Timestamp, most: u32) -> Result<Vec<(Name, Account)>> {
        let by_next = self.indexed_by("schedules_next");
        let sql = format!(
            "SELECT name, creator FROM schedules {by_next} WHERE next_at <= $1 \
             ORDER BY next_at, name LIMIT $2 {}",
            self.locking()
        );
        self.names_and_creators(&sql, params![now, most])
    }

    /// The schedules whose alarms have come and are not sent.
    pub fn due_alarms(&self, now: Timestamp, most: u32) -> Result<Vec<(Name, Account)>> {
        let by_alarm = self.indexed_by("schedules_alarm");
        let sql = format!(
            "SELECT name, creator FROM schedules {by_alarm} WHERE alarm_sent = 0 AND alarm_at <= $1 \
             ORDER BY alarm_at LIMIT $2 {}",
            self.locking()
        );
        self.names_and_creators(&sql, params![now, most])
    }

    /// The schedules that are skipping slots, have missed an expected success, or have a run that is held.
    pub fn schedules_that_may_be_stuck(&self, now: Timestamp) -> Result<Vec<(Name, Account)>> {
        let [by_alarm, by_held] =
            ["schedules_alarm", "tasks_held"].map(|index| self.indexed_by(index));
        let sql = format!(
            "SELECT name, creator FROM schedules {by_alarm} \
             WHERE alarm_sent IS NOT NULL AND (expect IS NULL OR alarm_at <= $1) \
             UNION SELECT name, creator FROM schedules WHERE next_at + 0 <= $1 AND name IN \
               (SELECT schedule FROM tasks {by_held} WHERE claimed_by IS NOT NULL) \
             ORDER BY name"
        );
        self.names_and_creators(&sql, params![now])
    }

    fn names_and_creators(&self, sql: &str, params: impl Params) -> Result<Vec<(Name, Account)>> {
        self.all(sql, params, |row| {
            Ok((row.get(0)?, self.account_name(row.get(1)?)?))
        })
    }

    /// The schedules that paused themselves, with their creators and faults.
    pub fn broken_schedules(&self) -> Result<Vec<(Name, Account, String)>> {
        let by_next = self.indexed_by("schedules_next");
        let sql = format!(
            "SELECT name, creator, fault FROM schedules {by_next} \
             WHERE next_at IS NULL AND fault IS NOT NULL ORDER BY name"
        );
        self.all(&sql, [], |row| {
            Ok((row.get(0)?, self.account_name(row.get(1)?)?, row.get(2)?))
        })
    }

    /// The schedule's workflow stays as it is.
    pub fn save_schedule(&self, schedule: &Schedule) -> Result<()> {
        self.save_lane_names(&schedule.template.task.lane)?;
        let names = names_of::<Schedule>();
        let updates: Vec<_> = names[1..]
            .iter()
            .map(|name| format!("{name} = excluded.{name}"))
            .collect();
        let (updates, row) = (updates.join(", "), self.encode(schedule));
        self.insert_rows("schedules", &names, OnConflict::Set(&updates), [row])
    }

    pub fn workflow(&self, schedule: &Name) -> Result<Option<Workflow>> {
        let sql = "SELECT plan FROM schedules WHERE name = $1 AND plan IS NOT NULL";
        self.first(sql, [schedule], |row| self.decode(row))
    }

    pub fn save_workflow(&self, schedule: &Name, workflow: Option<&Workflow>) -> Result<()> {
        let steps = workflow.into_iter().flat_map(Workflow::tasks);
        self.save_lane_names(steps.flat_map(|task| &task.lane))?;
        let sql = "UPDATE schedules SET plan = $1 WHERE name = $2";
        self.execute(sql, params![workflow, schedule])
    }

    pub fn break_schedule(&self, name: &Name, fault: &str) -> Result<()> {
        let sql = "UPDATE schedules SET next_at = NULL, alarm_at = NULL, alarm_sent = NULL, fault = $1 WHERE name = $2";
        self.execute(sql, params![fault, name])
    }

    pub fn delete_schedule(&self, name: &Name) -> Result<()> {
        self.execute("DELETE FROM schedules WHERE name = $1", [name])
    }
}
