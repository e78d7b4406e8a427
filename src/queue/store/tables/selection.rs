//! Questions about the open, active tasks that a worker or a waiter selects.
//!
//! All but `any_held` may read every open task, so they are for the end of a batch, and are never
//! asked under the write lock.

use super::Store;
use super::lanes::stored_lanes;
use crate::error::Result;
use crate::model::{Task, TaskId};
use crate::queue::store::Selection;
use crate::queue::store::columns::Value;
use crate::queue::store::query::set_of;

const OPEN: &str = "INDEXED BY tasks_open WHERE open = 1 AND stage = 'active'";

/// More terms for a `WHERE`, and the values that they bind.
fn terms(selection: &Selection) -> (String, Vec<Value<'static>>) {
    let wanted = selection.wanted;
    let (mut terms, mut values) = (String::new(), Vec::new());
    let lanes = stored_lanes(&wanted.lanes);
    for (column, names) in [("lane", &lanes), ("type", &wanted.kinds)] {
        if !names.is_empty() {
            terms += &format!(" AND {column} IN (SELECT value FROM json_each(?))");
            values.push(set_of(names));
        }
    }
    match selection.runner {
        None => {}
        Some(_) if wanted.commands_of.is_empty() => terms += " AND runs_on IS NULL",
        Some(host) => {
            terms += " AND runs_on IN ('', ?) AND author IN \
                (SELECT id FROM accounts WHERE name IN (SELECT value FROM json_each(?)))";
            values.extend([
                Value::Text(host.to_string().into()),
                set_of(&wanted.commands_of),
            ]);
        }
    }
    (terms, values)
}

impl Store {
    pub fn any_held(&self, selection: &Selection) -> Result<bool> {
        self.any(
            "INDEXED BY tasks_held WHERE claimed_by IS NOT NULL",
            selection,
        )
    }

    /// Whether one is new, and has no unfinished prerequisite.
    pub fn any_unblocked(&self, selection: &Selection) -> Result<bool> {
        let unblocked = format!("{OPEN} AND status = 'new' AND open_prerequisites = 0");
        self.any(&unblocked, selection)
    }

    /// Whether one is new, and each task that it waits for, directly or not, is active and new or
    /// held. It goes up to the tasks that are not, and then down from those, each edge once.
    pub fn any_coming_unblocked(&self, selection: &Selection) -> Result<bool> {
        let (terms, values) = terms(selection);
        let sql = format!(
            "WITH RECURSIVE
               blocked (id) AS MATERIALIZED (
                 SELECT id FROM tasks {OPEN} AND status = 'new' {terms}),
               above (id, stopped) AS (
                 SELECT id, 0 FROM blocked UNION
                 SELECT tasks.id, CASE WHEN pool IS NULL AND claimed_by IS NULL THEN 1 ELSE 0 END
                   FROM above
                   JOIN edges ON edges.task = above.id JOIN tasks ON tasks.id = edges.prerequisite
                   WHERE stopped = 0 AND (open = 1 OR (status = 'deferred' AND trashed = 0))),
               stuck (id) AS (
                 SELECT id FROM above WHERE stopped = 1 UNION
                 SELECT tasks.id FROM stuck
                   JOIN edges ON edges.prerequisite = stuck.id JOIN tasks ON tasks.id = edges.task
                   WHERE pool IS NOT NULL)
             SELECT EXISTS (SELECT id FROM blocked EXCEPT SELECT id FROM stuck)"
        );
        self.value(&sql, &values[..])
    }

    /// For each group of tasks that stand alike, one of them and their number.
    pub fn alike(&self, selection: &Selection) -> Result<Vec<(TaskId, i64)>> {
        let (terms, values) = terms(selection);
        let sql = format!(
            "SELECT min(id), count(*) FROM tasks {OPEN} {terms} \
             GROUP BY status, lane, assigned_to, open_prerequisites > 0, wake_at IS NULL, \
               mutex IN (SELECT name FROM mutexes)"
        );
        self.all(&sql, &values[..], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Those that are new and have no unfinished prerequisite, in claim order.
    pub fn each_unblocked(
        &self,
        selection: &Selection,
        visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        let (terms, values) = terms(selection);
        let clauses = format!(
            "{OPEN} AND status = 'new' AND open_prerequisites = 0 {terms} \
             ORDER BY priority DESC, id"
        );
        self.each_task(&clauses, &values[..], visit)
    }

    fn any(&self, clauses: &str, selection: &Selection) -> Result<bool> {
        let (terms, values) = terms(selection);
        let sql = format!("SELECT EXISTS (SELECT 1 FROM tasks {clauses} {terms})");
        self.value(&sql, &values[..])
    }
}
