//! `counts`, `completions` and `outcomes`. Their changes are summed in memory, and written once in
//! each transaction.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::{Name, Outcome, Status, Task, lane_named};
use crate::queue::store::Store;
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::{FromValue, Param, Params, Value, unless_blank};

/// A number for each lane and `K`.
pub type ByLane<K> = BTreeMap<(Option<Name>, K), i64>;

#[derive(Default)]
pub struct Tallies {
    counts: ByLane<Status>,
    completions: ByLane<i64>,
    outcomes: ByLane<Outcome>,
}

impl Tallies {
    pub fn add(&mut self, task: &Task, change: i64) {
        if task.trashed {
            return;
        }
        *self
            .counts
            .entry((task.lane.clone(), task.status))
            .or_default() += change;
        if let Some(finished) = task.finished_at.filter(|_| task.status.is_done()) {
            *self
                .completions
                .entry((task.lane.clone(), finished.hour()))
                .or_default() += change;
        }
    }

    pub fn count_change(&mut self, before: Option<&Task>, after: &Task) {
        self.add(after, 1);
        let Some(before) = before else { return };
        self.add(before, -1);
        let ending = |task: &Task| {
            task.last_attempt
                .as_ref()
                .and_then(|attempt| Some((attempt.number, attempt.outcome?)))
        };
        if let Some((_, outcome)) = ending(after).filter(|_| ending(after) != ending(before)) {
            *self
                .outcomes
                .entry((before.lane.clone(), outcome))
                .or_default() += 1;
        }
    }

    /// By how much the number of a lane's held tasks differs from the stored one.
    pub fn change_in_held(&self, lane: &Name) -> i64 {
        let change = |status| self.counts.get(&(lane_named(lane.clone()), status));
        [Status::Claimed, Status::InProgress]
            .into_iter()
            .filter_map(change)
            .sum()
    }

    /// The names of the derived tables in which `other` differs.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = &'static str> {
        [
            ("counts", self.counts != other.counts),
            ("completions", self.completions != other.completions),
        ]
        .into_iter()
        .filter_map(|(table, differs)| differs.then_some(table))
    }
}

impl Store {
    pub fn save_tallies(&self) -> Result<()> {
        let tallies = self.tallies.take();
        self.add_to("counts", "status", "tasks", &tallies.counts)?;
        self.add_to("completions", "hour", "tasks", &tallies.completions)?;
        self.add_to("outcomes", "outcome", "attempts", &tallies.outcomes)
    }

    fn add_to(
        &self,
        table: &str,
        key: &str,
        number: &str,
        changes: &ByLane<impl Param>,
    ) -> Result<()> {
        let changed = changes.iter().filter(|(_, change)| **change != 0);
        let rows = changed.map(|((lane, value), change)| {
            Ok(vec![
                Value::Text(lane.as_deref().unwrap_or_default().into()),
                value.param(),
                Value::Integer(*change),
            ])
        });
        let update = format!("{number} = {table}.{number} + excluded.{number}");
        self.insert_rows(
            table,
            &["lane", key, number],
            OnConflict::Set(&update),
            rows,
        )
    }

    pub fn drop_empty_tallies(&self) -> Result<()> {
        self.save_tallies()?;
        for (table, key) in [("counts", "status"), ("completions", "hour")] {
            let empty = format!(
                "SELECT lane, {key} FROM {table} GROUP BY lane, {key} HAVING sum(tasks) = 0"
            );
            self.execute(
                &format!("DELETE FROM {table} WHERE (lane, {key}) IN ({empty})"),
                [],
            )?;
        }
        Ok(())
    }

    pub fn counts(&self) -> Result<ByLane<Status>> {
        self.by_lane("status", "tasks", "counts", [])
    }

    /// How many of each lane's `new` tasks are only proposed.
    pub fn proposals(&self) -> Result<Vec<(Option<Name>, i64)>> {
        let by_proposed = self.indexed_by("tasks_proposed");
        self.all(
            &format!(
                "SELECT lane, count(*) FROM tasks {by_proposed} \
             WHERE stage = 'proposed' AND status = 'new' AND trashed = 0 GROUP BY lane"
            ),
            [],
            |row| Ok((unless_blank(row.get(0)?), row.get(1)?)),
        )
    }

    /// How many tasks were completed in each hour, counted from 1970.
    pub fn completions(&self, first_hour: i64) -> Result<ByLane<i64>> {
        self.by_lane(
            "hour",
            "tasks",
            "completions WHERE hour >= $1",
            [first_hour],
        )
    }

    pub fn outcomes(&self) -> Result<ByLane<Outcome>> {
        self.by_lane("outcome", "attempts", "outcomes", [])
    }

    pub fn stored_tallies(&self) -> Result<Tallies> {
        Ok(Tallies {
            counts: self.counts()?,
            completions: self.completions(i64::MIN)?,
            outcomes: ByLane::new(),
        })
    }

    /// On PostgreSQL a number is spread over several rows, so that writers seldom meet at one.
    fn by_lane<K: FromValue + Ord>(
        &self,
        key: &str,
        number: &str,
        from: &str,
        params: impl Params,
    ) -> Result<ByLane<K>> {
        let sql = format!(
            "SELECT lane, {key}, CAST(sum({number}) AS BIGINT) FROM {from} \
             GROUP BY {key}, lane HAVING sum({number}) != 0"
        );
        let rows = self.all(&sql, params, |row| {
            Ok(((unless_blank(row.get(0)?), row.get(1)?), row.get(2)?))
        })?;
        Ok(rows.into_iter().collect())
    }
}
