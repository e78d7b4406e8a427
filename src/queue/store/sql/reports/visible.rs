//! The tallies, counted afresh from the tasks that one member can see. Each costs as much as those tasks.

use crate::error::Result;
use crate::model::{Context, Outcome, Status};
use crate::queue::store::Store;
use crate::queue::store::columns::{FromValue, Row, unless_blank};
use crate::queue::store::sql::work::ready::FirstReady;
use crate::queue::store::tallies::ByLane;

impl Store {
    pub fn visible_counts(&self, context: &Context) -> Result<ByLane<Status>> {
        self.visible_by_lane(context, |visible| {
            format!(
                "SELECT lane, status, count(*) FROM tasks WHERE {visible} GROUP BY lane, status"
            )
        })
    }

    pub fn visible_outcomes(&self, context: &Context) -> Result<ByLane<Outcome>> {
        self.visible_by_lane(context, |visible| {
            format!(
                "SELECT lane, outcome, count(*) FROM (
                   SELECT lane, outcome FROM tasks WHERE {visible} UNION ALL
                   SELECT lane, attempts.outcome FROM tasks CROSS JOIN attempts WHERE task = id AND {visible}
                 ) AS ended WHERE outcome IS NOT NULL GROUP BY lane, outcome"
            )
        })
    }

    pub fn first_visible_ready(&self, context: &Context) -> Result<Vec<FirstReady>> {
        let now = context.now.millis();
        let sql = |visible: &str| {
            format!(
                "SELECT lane, min(created_at), min(id) FROM tasks WHERE {visible} AND pool IS NOT NULL \
                 AND open_prerequisites = 0 AND (wake_at <= {now} OR (wake_at IS NULL AND (mutex = '' OR up_next = 1))) \
                 GROUP BY lane"
            )
        };
        self.among_visible(context, sql, FirstReady::read)
    }

    fn visible_by_lane<K: FromValue + Ord>(
        &self,
        context: &Context,
        sql: impl FnOnce(&str) -> String,
    ) -> Result<ByLane<K>> {
        let read = |row: &Row| Ok(((unless_blank(row.get(0)?), row.get(1)?), row.get(2)?));
        self.among_visible(context, sql, read)
            .map(ByLane::from_iter)
    }
}
