//! Questions about the open, active tasks that a worker or a waiter selects.
//!
//! All but `any_held` may read every open task, so they are for the end of a batch, and are never
//! asked under the write lock.

use crate::error::Result;
use crate::model::{Host, Task, TaskId, Wanted};
use crate::queue::store::Store;
use crate::queue::store::columns::{Value, set_of, stored_lanes};
use crate::queue::store::terms::OPEN;

/// The open, active tasks of some lanes and types.
pub struct Selection<'a> {
    pub wanted: &'a Wanted,
    /// The host of a worker, which takes either commands or other tasks. With none, both count.
    pub runner: Option<&'a Host>,
}

/// A task is new, and waits for no other task.
const UNBLOCKED: &str = "status = 'new' AND open_prerequisites = 0 AND pool IS NOT NULL";

impl Store {
    /// More terms for a `WHERE`, and the values of the statement's parameters.
    pub fn selected(&self, selection: &Selection) -> (String, Vec<Value<'static>>) {
        let wanted = selection.wanted;
        let (mut terms, mut values) = (String::new(), Vec::new());
        let lanes = stored_lanes(&wanted.lanes);
        for (column, names) in [("lane", &lanes), ("type", &wanted.kinds)] {
            if !names.is_empty() {
                values.push(set_of(names));
                terms += &format!(" AND {column} {}", self.in_set(values.len()));
            }
        }
        match selection.runner {
            None => {}
            Some(_) if wanted.commands_of.is_empty() => terms += " AND runs_on IS NULL",
            Some(host) => {
                let (host_at, authors) = (values.len() + 1, self.in_set(values.len() + 2));
                terms += &format!(
                    " AND runs_on IN ('', ${host_at}) AND author IN (SELECT id FROM accounts WHERE name {authors})"
                );
                values.extend([
                    Value::Text(host.to_string().into()),
                    set_of(&wanted.commands_of),
                ]);
            }
        }
        (terms, values)
    }

    pub fn any_held(&self, selection: &Selection) -> Result<bool> {
        let by_held = self.indexed_by("tasks_held");
        let sql = format!("{by_held} WHERE claimed_by IS NOT NULL");
        self.any(&sql, selection)
    }

    pub fn any_unblocked(&self, selection: &Selection) -> Result<bool> {
        let by_open = self.indexed_by("tasks_open");
        let sql = format!("{by_open} WHERE {OPEN} AND {UNBLOCKED}");
        self.any(&sql, selection)
    }

    /// For each group of tasks that stand alike, one of them and their number.
    pub fn alike(&self, selection: &Selection) -> Result<Vec<(TaskId, i64)>> {
        let by_open = self.indexed_by("tasks_open");
        let (terms, values) = self.selected(selection);
        let sql = format!(
            "SELECT min(id), count(*) FROM tasks {by_open} WHERE {OPEN} {terms} \
             GROUP BY status, lane, assigned_to, open_prerequisites > 0, wake_at IS NULL, \
               mutex IN (SELECT name FROM mutexes), blocked_ancestor IS NULL, stopped_ancestor IS NULL"
        );
        self.pairs(&sql, &values[..])
    }

    /// Visits the unblocked tasks in claim order.
    pub fn each_unblocked(
        &self,
        selection: &Selection,
        visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        let by_open = self.indexed_by("tasks_open");
        let (terms, values) = self.selected(selection);
        let clauses =
            format!("{by_open} WHERE {OPEN} AND {UNBLOCKED} {terms} ORDER BY priority DESC, id");
        self.each_task(&clauses, &values[..], visit)
    }

    fn any(&self, clauses: &str, selection: &Selection) -> Result<bool> {
        let (terms, values) = self.selected(selection);
        let sql = format!("SELECT EXISTS (SELECT 1 FROM tasks {clauses} {terms})");
        self.value(&sql, &values[..])
    }
}
