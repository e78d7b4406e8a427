//! The tallies, without the tasks that one member cannot see.
//!
//! A member who sees only their own tasks has those counted afresh. One who sees every active task gets the
//! stored tallies, less the few unpublished tasks of others.

use crate::error::Result;
use crate::model::{Context, Outcome, Status};
use crate::queue::store::Store;
use crate::queue::store::columns::{FromValue, Row, unless_blank};
use crate::queue::store::sql::work::ready::FirstReady;
use crate::queue::store::tallies::ByLane;
use crate::queue::store::terms::{READY, UNPUBLISHED, due_by};

impl Store {
    pub fn visible_counts(&self, context: &Context) -> Result<ByLane<Status>> {
        self.visible_tally(context, Self::counts, |among| {
            format!("SELECT lane, status, count(*) FROM tasks WHERE {among} GROUP BY lane, status")
        })
    }

    pub fn visible_outcomes(&self, context: &Context) -> Result<ByLane<Outcome>> {
        self.visible_tally(context, Self::outcomes, |among| {
            format!(
                "SELECT lane, outcome, count(*) FROM (
                   SELECT lane, outcome FROM tasks WHERE {among} UNION ALL
                   SELECT lane, attempts.outcome FROM tasks CROSS JOIN attempts WHERE task = id AND {among}
                 ) AS ended WHERE outcome IS NOT NULL GROUP BY lane, outcome"
            )
        })
    }

    pub fn first_visible_ready(&self, context: &Context) -> Result<Vec<FirstReady>> {
        let due = due_by(&context.now.millis().to_string());
        let sql = |visible: &str| {
            format!(
                "SELECT lane, min(created_at), min(id) FROM tasks WHERE {visible} \
                 AND (({READY}) OR ({due})) GROUP BY lane"
            )
        };
        self.among_visible(context, sql, FirstReady::read)
    }

    /// `sql` counts the tasks that meet a condition, as the `stored` tally counts them all.
    fn visible_tally<K: FromValue + Ord>(
        &self,
        context: &Context,
        stored: fn(&Self) -> Result<ByLane<K>>,
        sql: impl FnOnce(&str) -> String,
    ) -> Result<ByLane<K>> {
        let read = |row: &Row| Ok(((unless_blank(row.get(0)?), row.get(1)?), row.get(2)?));
        if context.sees_only_own() {
            return self
                .among_visible(context, sql, read)
                .map(ByLane::from_iter);
        }
        let (by_unpublished, me) = (
            self.indexed_by("tasks_unpublished"),
            self.id_to_match(&context.caller)?,
        );
        let hidden = format!(
            "id IN (SELECT id FROM tasks {by_unpublished} WHERE {UNPUBLISHED} AND author != {me})"
        );
        let mut tally = stored(self)?;
        for (key, count) in self.all(&sql(&hidden), [], read)? {
            *tally.entry(key).or_default() -= count;
        }
        tally.retain(|_, count| *count > 0);
        Ok(tally)
    }
}
