//! `counts`, `completions` and `outcomes`.

use crate::error::Result;
use crate::model::{Name, Outcome, Status};
use crate::queue::store::Store;
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::{FromValue, Param, Params, Value, unless_blank};
use crate::queue::store::tallies::{ByLane, Tallies};
use crate::queue::store::terms::UNPUBLISHED;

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
            let sql = format!("DELETE FROM {table} WHERE (lane, {key}) IN ({empty})");
            self.execute(&sql, [])?;
        }
        Ok(())
    }

    pub fn counts(&self) -> Result<ByLane<Status>> {
        self.by_lane("status", "tasks", "counts", [])
    }

    /// How many of each lane's `new` tasks are only proposed.
    pub fn proposals(&self) -> Result<Vec<(Option<Name>, i64)>> {
        let by_unpublished = self.indexed_by("tasks_unpublished");
        let sql = format!(
            "SELECT lane, count(*) FROM tasks {by_unpublished} \
             WHERE {UNPUBLISHED} AND stage = 'proposed' AND status = 'new' GROUP BY lane"
        );
        self.all(&sql, [], |row| Ok((unless_blank(row.get(0)?), row.get(1)?)))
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
