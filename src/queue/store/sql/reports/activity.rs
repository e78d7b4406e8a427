//! What has just happened, from the ends of `log` and `output`.

use std::collections::HashMap;

use crate::error::Result;
use crate::model::{Context, EndedAttempt, EntryId, Outcome, OutputChunk, TaskId};
use crate::queue::store::Store;
use crate::queue::store::columns::{params, set_of, unless_blank};
use crate::time::Timestamp;

impl Store {
    /// The attempts that completed or failed since then, latest first. Only the entries after `after`
    /// are searched.
    pub fn endings(
        &self,
        after: EntryId,
        since: Timestamp,
        visible_to: Option<&Context>,
    ) -> Result<Vec<EndedAttempt>> {
        let mut endings = Vec::new();
        let visible = visible_to.map_or(Ok(None), |context| self.visible_term(context))?;
        let visible = visible.unwrap_or_else(|| "true".to_owned());
        let sql = format!(
            "SELECT lane, at, event FROM log CROSS JOIN tasks WHERE tasks.id = log.task AND log.id > $1 \
            AND event IN ('completed', 'submitted_for_review', 'failed', 'lease_expired') \
            AND from_status IN ('claimed', 'in_progress') AND {visible} ORDER BY log.id DESC"
        );
        self.scan(&sql, [after], |row| {
            let at = row.get(1)?;
            if at >= since {
                endings.push(EndedAttempt {
                    lane: unless_blank(row.get(0)?),
                    at,
                    outcome: Outcome::of(row.get(2)?),
                });
            }
            Ok(at >= since)
        })?;
        Ok(endings)
    }

    pub fn time_of_entry_after(&self, after: EntryId) -> Result<Option<Timestamp>> {
        let sql = "SELECT at FROM log WHERE id > $1 ORDER BY id LIMIT 1";
        self.first(sql, [after], |row| row.get(0))
    }

    /// Of each task's latest attempt, the last `bytes` of its output, or as many as follow its last gap.
    pub fn output_ends(&self, tasks: &[TaskId], bytes: u32) -> Result<HashMap<TaskId, Vec<u8>>> {
        let in_set = self.in_set(1);
        const ITS: &str = "task = id AND attempt = claims";
        let sql = format!(
            "WITH ends AS MATERIALIZED (
               SELECT id, claims,
                 (SELECT start + length(bytes) FROM output WHERE {ITS} ORDER BY start DESC LIMIT 1) - $2 AS place
               FROM tasks WHERE id {in_set})
             SELECT start, stream,
               substr(bytes, CAST(CASE WHEN place > start THEN place - start ELSE 0 END + 1 AS INTEGER)),
               id, start + length(bytes)
             FROM ends CROSS JOIN output WHERE {ITS} AND start + length(bytes) > place
               AND start >= coalesce((SELECT max(start) FROM output WHERE {ITS} AND start <= place), 0)
             ORDER BY id, start"
        );
        let (mut ends, mut last) = (HashMap::<TaskId, Vec<u8>>::new(), None);
        self.each(&sql, params![set_of(tasks), bytes], |row| {
            let (chunk, task): (OutputChunk, _) = (self.decode(row)?, row.get(3)?);
            let end = ends.entry(task).or_default();
            if last.replace(row.get::<u64>(4)?) != Some(chunk.start) {
                end.clear();
            }
            end.extend(chunk.bytes);
            Ok(())
        })?;
        Ok(ends)
    }
}
