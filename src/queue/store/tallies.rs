//! `counts` and `completions`. Their changes are summed in memory, and written once in each transaction.

use std::collections::BTreeMap;

use rusqlite::params;

use super::Store;
use super::values::{name_or_blank, unless_blank};
use crate::error::Result;
use crate::model::{Name, Status, Task};

#[derive(Default, PartialEq)]
pub struct Tallies {
    counts: BTreeMap<(Option<Name>, Status), i64>,
    completions: BTreeMap<(Option<Name>, i64), i64>,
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
        Ok(self.connection.execute_batch("DELETE FROM counts WHERE tasks = 0; DELETE FROM completions WHERE tasks = 0")?)
    }

    pub fn counts(&self) -> Result<Vec<((Option<Name>, Status), i64)>> {
        self.all("SELECT lane, status, tasks FROM counts WHERE tasks != 0", [], |row| {
            Ok(((unless_blank(row.get(0)?), row.get(1)?), row.get(2)?))
        })
    }

    /// By lane and by hour since 1970.
    pub fn completions(&self, first_hour: i64) -> Result<Vec<((Option<Name>, i64), i64)>> {
        self.all("SELECT lane, hour, tasks FROM completions WHERE hour >= ? AND tasks != 0", [first_hour], |row| {
            Ok(((unless_blank(row.get(0)?), row.get(1)?), row.get(2)?))
        })
    }

    pub(super) fn stored_tallies(&self) -> Result<Tallies> {
        Ok(Tallies {
            counts: self.counts()?.into_iter().collect(),
            completions: self.completions(i64::MIN)?.into_iter().collect(),
        })
    }
}
