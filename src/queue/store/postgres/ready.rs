//! Reading the first ready tasks of many groups in one statement, and locking the best of them.

use std::cmp::Reverse;

use super::connect::Statement;
use super::values::values_of;
use super::{Postgres, Rows};
use crate::error::Result;
use crate::model::{Name, TaskId};
use crate::queue::store::columns::Value;
use crate::queue::store::query::{Row, set_of};
use crate::queue::store::sql::{Group, Head, READY};

/// What follows `FROM` to give the first ready tasks of each group as `head`, with the group's
/// place from 1 as `wanted.place`. The groups all name a type or none does, and likewise a lane.
pub fn heads_from(columns: &str, groups: &[Group], locking: &str) -> String {
    let mut terms = "pool = of_pool AND id != ALL($4)".to_owned();
    if groups.iter().any(|group| group.kind.is_some()) {
        terms += " AND type != '' AND type = of_type";
    }
    if groups.iter().any(|group| group.lane.is_some()) {
        terms += " AND lane = of_lane";
    }
    format!(
        "unnest($1, $2, $3) WITH ORDINALITY AS wanted (of_pool, of_type, of_lane, place),
         LATERAL (SELECT {columns} FROM tasks WHERE {READY} AND {terms}
           ORDER BY priority DESC, id LIMIT $5 {locking}) AS head"
    )
}

/// What `heads_from` binds.
pub fn heads_values(groups: &[Group], depth: usize, except: &[TaskId]) -> Vec<Value<'static>> {
    let texts = |part: fn(&Group) -> Option<&str>| {
        Value::Texts(
            groups
                .iter()
                .map(|group| part(group).unwrap_or_default().to_owned())
                .collect(),
        )
    };
    vec![
        texts(|group| Some(&group.pool)),
        texts(|group| group.kind.as_deref()),
        texts(|group| group.lane.as_deref()),
        set_of(except),
        Value::Integer(depth as i64),
    ]
}

/// Each group's heads in claim order, from pairs of a group's place and a head.
pub fn by_group(groups: usize, heads: Vec<(usize, Head)>) -> Vec<Vec<Head>> {
    let mut grouped: Vec<Vec<Head>> = std::iter::repeat_with(Vec::new).take(groups).collect();
    for (place, head) in heads {
        if let Some(group) = grouped.get_mut(place.wrapping_sub(1)) {
            group.push(head);
        }
    }
    for group in &mut grouped {
        group.sort_by_key(|head| (Reverse(head.priority), head.id));
    }
    grouped
}

pub fn read_rows<T>(rows: &Rows, mut read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
    rows.iter()
        .map(|row| read(&Row(&values_of(row)?)))
        .collect()
}

impl Postgres {
    pub fn heads(
        &self,
        groups: &[Group],
        depth: usize,
        except: &[TaskId],
    ) -> Result<Vec<Vec<Head>>> {
        let from = heads_from("id, priority, lane", groups, "");
        let sql = format!("SELECT head.*, place FROM {from}");
        let rows = self.rows(Statement::new(&sql, &heads_values(groups, depth, except)))?;
        let heads = read_rows(&rows, |row| {
            Ok((row.get::<u32>(3)? as usize, Head::read(row)?))
        })?;
        Ok(by_group(groups.len(), heads))
    }

    /// Locks the first `most` of `ids` that are still ready and that nobody else has locked. Of those
    /// with one mutex only the first is tried, so that it is not overtaken while another claimer has it.
    pub fn lock_first(&self, ids: &[TaskId], most: usize) -> Result<Vec<TaskId>> {
        if ids.is_empty() {
            self.open.borrow_mut().has_skipped = false;
            return Ok(Vec::new());
        }
        // The CASE keeps the planner from looking for an id in an index of ready tasks.
        let sql = format!(
            "SELECT locked.id, place, CASE WHEN mutex != '' THEN follower END FROM (
               SELECT * FROM (
                 SELECT id, place, mutex, lag(place) OVER line AS leader, lead(place) OVER line AS follower
                 FROM unnest($1) WITH ORDINALITY AS given (id, place),
                   LATERAL (SELECT mutex FROM tasks WHERE tasks.id = given.id LIMIT 1) AS task
                 WINDOW line AS (PARTITION BY mutex ORDER BY place)) AS lined_up
               WHERE mutex = '' OR leader IS NULL ORDER BY place OFFSET 0) AS wanted, LATERAL (
               SELECT id FROM tasks WHERE tasks.id = wanted.id AND CASE WHEN {READY} THEN true END
               FOR NO KEY UPDATE SKIP LOCKED) AS locked
             LIMIT $2"
        );
        let rows = self.rows(Statement::new(
            &sql,
            &[set_of(ids), Value::Integer(most as i64)],
        ))?;
        self.open.borrow_mut().has_skipped = rows.len() < most.min(ids.len());
        let locked: Vec<(TaskId, u32, Option<u32>)> =
            read_rows(&rows, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        // The search gave a follower room that may be another task's, so the rest is searched again.
        let end = locked.iter().filter_map(|(.., follower)| *follower).min();
        let before_end = locked
            .iter()
            .filter(|(_, place, _)| end.is_none_or(|end| *place < end));
        Ok(before_end.map(|(id, ..)| *id).collect())
    }

    pub fn lock_lanes(&self, names: &[Name]) -> Result<()> {
        self.later(Statement::new(
            "SELECT FROM lanes WHERE name = ANY($1) AND (claim_limit IS NOT NULL OR rate_claims IS NOT NULL) \
             ORDER BY name FOR NO KEY UPDATE",
            &[set_of(names)],
        ))
    }

    pub fn has_skipped(&self) -> bool {
        self.open.borrow().has_skipped
    }
}
