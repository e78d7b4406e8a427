//! `settings`, `lanes` and `schedules`: the small tables that steer the queue.

use rusqlite::{Row, params};

use super::Store;
use super::values::AsJson;
use crate::error::Result;
use crate::model::{Account, Lane, Lanes, Name, Schedule, Visibility};
use crate::time::Timestamp;

const SCHEDULES: &str = "SELECT name, creator, next_at, last_task, overlap, recurrence, template FROM schedules";

impl Store {
    pub fn visibility(&self) -> Result<Visibility> {
        self.value("SELECT visibility FROM settings", [])
    }

    pub fn set_visibility(&self, visibility: Visibility) -> Result<()> {
        self.execute("UPDATE settings SET visibility = ?", [visibility]).map(drop)
    }

    pub fn swept_at(&self) -> Result<Option<Timestamp>> {
        self.value("SELECT swept_at FROM settings", [])
    }

    pub fn set_swept_at(&self, time: Timestamp) -> Result<()> {
        self.execute("UPDATE settings SET swept_at = ?", [time]).map(drop)
    }

    pub fn lanes(&self) -> Result<Lanes> {
        let lanes = self.all("SELECT name, paused, claim_limit FROM lanes", [], |row| {
            let mut lane = Lane { name: row.get(0)?, paused: row.get(1)?, limit: row.get(2)?, held: 0 };
            if lane.limit.is_some() {
                let sql = "SELECT count(*) FROM tasks INDEXED BY tasks_held WHERE claimed_by IS NOT NULL AND lane = ?";
                lane.held = self.value(sql, [&lane.name])?;
            }
            Ok((lane.name.clone(), lane))
        })?;
        Ok(Lanes(lanes.into_iter().collect()))
    }

    pub fn save_lane(&self, lane: &Lane) -> Result<()> {
        if !lane.paused && lane.limit.is_none() {
            return self.execute("DELETE FROM lanes WHERE name = ?", [&lane.name]).map(drop);
        }
        let sql = "REPLACE INTO lanes (name, paused, claim_limit) VALUES (?, ?, ?)";
        self.execute(sql, params![lane.name, lane.paused, lane.limit]).map(drop)
    }

    pub fn schedules(&self) -> Result<Vec<Schedule>> {
        self.all(&format!("{SCHEDULES} ORDER BY name"), [], |row| self.read_schedule(row))
    }

    pub fn schedule(&self, name: &Name) -> Result<Option<Schedule>> {
        self.first(&format!("{SCHEDULES} WHERE name = ?"), [name], |row| self.read_schedule(row))
    }

    /// Names and creators only, so that one schedule that cannot be read does not stop the others.
    pub fn due_schedules(&self, now: Timestamp) -> Result<Vec<(Name, Account)>> {
        self.all("SELECT name, creator FROM schedules WHERE next_at <= ? ORDER BY next_at, name", [now], |row| {
            Ok((row.get(0)?, self.account_name(row.get(1)?)?))
        })
    }

    pub fn save_schedule(&self, schedule: &Schedule) -> Result<()> {
        let Schedule { name, creator, next_at, last_task, overlap, recurrence, template } = schedule;
        self.execute(
            "REPLACE INTO schedules (name, creator, next_at, last_task, overlap, recurrence, template) \
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![name, self.account_id(creator)?, next_at, last_task, overlap, AsJson(recurrence), AsJson(template)],
        )
        .map(drop)
    }

    pub fn pause_schedule(&self, name: &Name) -> Result<()> {
        self.execute("UPDATE schedules SET next_at = NULL WHERE name = ?", [name]).map(drop)
    }

    pub fn delete_schedule(&self, name: &Name) -> Result<()> {
        self.execute("DELETE FROM schedules WHERE name = ?", [name]).map(drop)
    }

    fn read_schedule(&self, row: &Row) -> Result<Schedule> {
        Ok(Schedule {
            name: row.get(0)?,
            creator: self.account_name(row.get(1)?)?,
            next_at: row.get(2)?,
            last_task: row.get(3)?,
            overlap: row.get(4)?,
            recurrence: row.get::<_, AsJson<_>>(5)?.0,
            template: row.get::<_, AsJson<_>>(6)?.0,
        })
    }
}
