//! Questions about the open, active tasks that a worker or a waiter selects.
//!
//! All but `any_held` may read every open task, so they are for the end of a batch, and are never
//! asked under the write lock.

use crate::error::Result;
use crate::model::{Task, TaskId};
use crate::queue::store::Selection;
use crate::queue::store::Store;
use crate::queue::store::columns::Value;
use crate::queue::store::query::set_of;
use crate::queue::store::sql::work::lanes::stored_lanes;

pub const OPEN: &str = "INDEXED BY tasks_open WHERE open = 1 AND stage = 'active'";

/// A task is new, and waits for no other task.
const UNBLOCKED: &str = "status = 'new' AND open_prerequisites = 0 AND pool IS NOT NULL";

/// More terms for a `WHERE`, and the values that they bind.
pub fn terms(selection: &Selection) -> (String, Vec<Value<'static>>) {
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

    pub fn any_unblocked(&self, selection: &Selection) -> Result<bool> {
        self.any(&format!("{OPEN} AND {UNBLOCKED}"), selection)
    }

    /// For each group of tasks that stand alike, one of them and their number.
    pub fn alike(&self, selection: &Selection) -> Result<Vec<(TaskId, i64)>> {
        let (terms, values) = terms(selection);
        let sql = format!(
            "SELECT min(id), count(*) FROM tasks {OPEN} {terms} \
             GROUP BY status, lane, assigned_to, open_prerequisites > 0, wake_at IS NULL, \
               mutex IN (SELECT name FROM mutexes), blocked_ancestor IS NULL, stopped_ancestor IS NULL"
        );
        self.all(&sql, &values[..], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Visits the unblocked tasks in claim order.
    pub fn each_unblocked(
        &self,
        selection: &Selection,
        visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        let (terms, values) = terms(selection);
        let clauses = format!("{OPEN} AND {UNBLOCKED} {terms} ORDER BY priority DESC, id");
        self.each_task(&clauses, &values[..], visit)
    }

    fn any(&self, clauses: &str, selection: &Selection) -> Result<bool> {
        let (terms, values) = terms(selection);
        let sql = format!("SELECT EXISTS (SELECT 1 FROM tasks {clauses} {terms})");
        self.value(&sql, &values[..])
    }
}
