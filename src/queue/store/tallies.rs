//! `counts` and `completions`. Their changes are summed in memory, and written once in each transaction.

use std::collections::BTreeMap;

use rusqlite::types::FromSql;
use rusqlite::{Params, params};

use super::Store;
use super::values::{name_or_blank, unless_blank};
use crate::error::Result;
use crate::model::{Name, Status, Task};

/// A number of tasks for each lane and `K`.
type ByLane<K> = BTreeMap<(Option<Name>, K), i64>;

#[derive(Default)]
pub struct Tallies {
    counts: ByLane<Status>,
    completions: ByLane<i64>,
}

impl Tallies {
    pub fn add(&mut self, task: &Task, change: i64) {
        if task.trashed {
            return;
        }
        *self.counts.entry((task.lane.clone(), task.status)).or_default() += change;
        if let Some(finished) = task.finished_at.filter(|_| task.status.is_done()) {
            *self.completions.entry((task.lane.clone(), finished.hour())).or_default() += change;
        }
    }

    /// The names of the tables in which `other` differs.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = &'static str> {
        [("counts", self.counts != other.counts), ("completions", self.completions != other.completions)]
            .into_iter()
            .filter_map(|(table, differs)| differs.then_some(table))
    }
}

impl Store {
    pub(super) fn tally(&self, task: &Task, change: i64) {
        self.tallies.borrow_mut().add(task, change);
    }

    pub(super) fn flush_tallies(&self) -> Result<()> {
        let tallies = self.tallies.take();
        for ((lane, status), change) in tallies.counts.iter().filter(|(_, change)| **change != 0) {
            self.execute(
                "INSERT INTO counts (lane, status, tasks) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET tasks = tasks + ?3",
                params![name_or_blank(lane.as_ref()), status, change],
            )?;
        }
        for ((lane, hour), change) in tallies.completions.iter().filter(|(_, change)| **change != 0) {
            self.execute(
                "INSERT INTO completions (lane, hour, tasks) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET tasks = tasks + ?3",
                params![name_or_blank(lane.as_ref()), hour, change],
            )?;
        }
        Ok(())
    }

    pub(super) fn drop_empty_tallies(&self) -> Result<()> {
        self.flush_tallies()?;
        Ok(self
            .connection
            .execute_batch("DELETE FROM counts WHERE tasks = 0; DELETE FROM completions WHERE tasks = 0")?)
    }

    pub fn counts(&self) -> Result<ByLane<Status>> {
        self.by_lane("SELECT lane, status, tasks FROM counts WHERE tasks != 0", [])
    }

    /// By hour since 1970.
    pub fn completions(&self, first_hour: i64) -> Result<ByLane<i64>> {
        self.by_lane("SELECT lane, hour, tasks FROM completions WHERE hour >= ? AND tasks != 0", [first_hour])
    }

    pub(super) fn stored_tallies(&self) -> Result<Tallies> {
        Ok(Tallies { counts: self.counts()?, completions: self.completions(i64::MIN)? })
    }

    fn by_lane<K: FromSql + Ord>(&self, sql: &str, params: impl Params) -> Result<ByLane<K>> {
        let rows = self.all(sql, params, |row| Ok(((unless_blank(row.get(0)?), row.get(1)?), row.get(2)?)))?;
        Ok(rows.into_iter().collect())
    }
}
