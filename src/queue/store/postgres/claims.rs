//! Finding ready tasks on a server, and keeping claimers out of each other's way.

use std::cmp::Reverse;

use super::Postgres;
use super::connect::Statement;
use super::statements::read_rows;
use crate::error::Result;
use crate::model::{Candidate, Name, OfferedGroup, TaskId};
use crate::queue::store::backend::{Claims, Lock};
use crate::queue::store::columns::{Value, set_of};
use crate::queue::store::ready::{CANDIDATE, Group, read_candidate};
use crate::queue::store::terms::READY;

/// Mutexes share so many advisory locks, because the server has room for only a few thousand.
const MUTEX_LOCKS: i64 = 256;

/// What follows `FROM` to give the first ready tasks of each group as `ready`, with the group's
/// place from 1 as `wanted.place`. The groups all name a type or none does, and likewise a lane.
pub fn first_ready_from(columns: &str, groups: &[Group], terms: &str, locking: &str) -> String {
    let mut terms = format!("pool = of_pool AND id != ALL($4) {terms}");
    if groups.iter().any(|group| group.kind.is_some()) {
        terms += " AND type != '' AND type = of_type";
    }
    if groups.iter().any(|group| group.lane.is_some()) {
        terms += " AND lane = of_lane";
    }
    format!(
        "unnest($1, $2, $3) WITH ORDINALITY AS wanted (of_pool, of_type, of_lane, place),
         LATERAL (SELECT {columns} FROM tasks WHERE {READY} AND {terms}
           ORDER BY priority DESC, id LIMIT $5 {locking}) AS ready"
    )
}

/// What `first_ready_from` binds.
pub fn first_ready_values(
    groups: &[Group],
    depth: usize,
    except: &[TaskId],
) -> Vec<Value<'static>> {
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

/// Each group's candidates in claim order, from pairs of a group's place and a candidate.
pub fn by_group(groups: usize, depth: usize, found: Vec<(u32, Candidate)>) -> Vec<OfferedGroup> {
    let mut grouped = vec![Vec::new(); groups];
    for (place, candidate) in found {
        if let Some(group) = grouped.get_mut((place as usize).wrapping_sub(1)) {
            group.push(candidate);
        }
    }
    for group in &mut grouped {
        group.sort_by_key(|task| (Reverse(task.priority), task.id));
    }
    (grouped
        .into_iter()
        .map(|tasks| OfferedGroup::new(tasks, depth)))
    .collect()
}

impl Claims for Postgres {
    fn candidates(
        &self,
        groups: &[Group],
        depth: usize,
        except: &[TaskId],
    ) -> Result<Vec<OfferedGroup>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT place, ready.* FROM {}",
            first_ready_from(CANDIDATE, groups, "", "")
        );
        let rows = self.rows(Statement::new(
            &sql,
            &first_ready_values(groups, depth, except),
        ))?;
        let found = read_rows(&rows, |row| {
            Ok((row.get(0)?, read_candidate(&row.after(1))?))
        })?;
        Ok(by_group(groups.len(), depth, found))
    }

    fn lock_ready(&self, ids: &[TaskId], most: usize) -> Result<Vec<TaskId>> {
        // The CASE keeps the planner from looking for an id in an index of ready tasks.
        let sql = format!(
            "SELECT locked.id FROM unnest($1) AS wanted (id), LATERAL (
               SELECT id FROM tasks WHERE tasks.id = wanted.id AND CASE WHEN {READY} THEN true END
               FOR NO KEY UPDATE SKIP LOCKED) AS locked
             LIMIT $2"
        );
        let values = [set_of(ids), Value::Integer(most as i64)];
        read_rows(&self.rows(Statement::new(&sql, &values))?, |row| row.get(0))
    }

    fn lock_lanes(&self, names: &[Name]) -> Result<()> {
        if self.lock() != Lock::Rows {
            return Ok(());
        }
        self.later(Statement::new(
            "SELECT FROM lanes WHERE name = ANY($1) AND (claim_limit IS NOT NULL OR rate_claims IS NOT NULL) \
             ORDER BY name FOR NO KEY UPDATE",
            &[set_of(names)],
        ))
    }

    fn lock_mutexes(&self, names: &[Name]) -> Result<()> {
        if self.lock() != Lock::Rows {
            return Ok(());
        }
        let (schema, mask) = (self.schema_id.into(), MUTEX_LOCKS - 1);
        self.later(Statement::new(
            "SELECT pg_advisory_xact_lock($2::int, number) FROM \
             (SELECT DISTINCT (hashtext(name) & $3)::int AS number FROM unnest($1) AS name ORDER BY 1) AS locks",
            &[set_of(names), Value::Integer(schema), Value::Integer(mask)],
        ))
    }
}
