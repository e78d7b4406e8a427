//! `edges`: which task waits for which.
//!
//! The column `kind` has the number of an `EdgeKind`: 0 for a gate, 1 for a child, and more for the rest.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::{Edge, EdgeKind, Name, TaskId};
use crate::queue::store::Store;
use crate::queue::store::TaskChange;
use crate::queue::store::query::{among, params, set_of};

const EDGES_OF: &str =
    "SELECT task, prerequisite FROM edges WHERE task IN (SELECT value FROM json_each(?))";
pub const UNFINISHED: &str = "(open = 1 OR (status = 'deferred' AND trashed = 0))";

impl Store {
    pub fn prerequisites(&self, task: TaskId) -> Result<Vec<TaskId>> {
        if self.foreseen.borrow().without_prerequisites.contains(&task) {
            return Ok(Vec::new());
        }
        self.column(
            "SELECT prerequisite FROM edges WHERE task = ? ORDER BY prerequisite",
            [task],
        )
    }

    /// Each of `tasks` with each of its prerequisites.
    pub fn edges_of(&self, tasks: &[TaskId]) -> Result<Vec<(TaskId, TaskId)>> {
        self.all(EDGES_OF, [set_of(tasks)], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }

    /// Visits those in id order, until `visit` returns `false`.
    pub fn each_edge_of(
        &self,
        tasks: &[TaskId],
        mut visit: impl FnMut(TaskId, TaskId) -> Result<bool>,
    ) -> Result<()> {
        let sql = format!("{EDGES_OF} ORDER BY task, prerequisite");
        self.scan(&sql, [set_of(tasks)], |row| visit(row.get(0)?, row.get(1)?))
    }

    /// As `each_edge_of`, for the prerequisites that are unfinished.
    pub fn each_awaited(
        &self,
        tasks: &[TaskId],
        mut visit: impl FnMut(TaskId, TaskId) -> Result<bool>,
    ) -> Result<()> {
        let sql = format!(
            "{EDGES_OF} AND (SELECT 1 FROM tasks WHERE id = prerequisite AND {UNFINISHED}) IS NOT NULL \
             ORDER BY task, prerequisite"
        );
        self.scan(&sql, [set_of(tasks)], |row| visit(row.get(0)?, row.get(1)?))
    }

    pub fn edges_but_to_children(&self, tasks: &[TaskId]) -> Result<Vec<Edge>> {
        let (among, tasks) = among(tasks);
        self.records(&format!("edges WHERE task {among} AND kind != 1"), [tasks])
    }

    pub fn dependents(&self, prerequisite: TaskId) -> Result<Vec<TaskId>> {
        self.column(
            "SELECT task FROM edges WHERE prerequisite = ? ORDER BY task",
            [prerequisite],
        )
    }

    fn has_dependents(&self, prerequisite: TaskId) -> Result<bool> {
        self.value(
            "SELECT EXISTS (SELECT 1 FROM edges WHERE prerequisite = ?)",
            [prerequisite],
        )
    }

    /// Those of `tasks` that another waits for.
    pub fn with_dependents(&self, tasks: &[TaskId]) -> Result<BTreeSet<TaskId>> {
        Ok(match *tasks {
            [] => BTreeSet::new(),
            [task] => BTreeSet::from_iter(self.has_dependents(task)?.then_some(task)),
            _ => BTreeSet::from_iter(self.column::<TaskId>(
                "SELECT value FROM json_each(?) \
                 WHERE (SELECT 1 FROM edges WHERE prerequisite = value LIMIT 1) IS NOT NULL",
                [set_of(tasks)],
            )?),
        })
    }

    pub fn next_prerequisite(&self, task: TaskId, after: Option<TaskId>) -> Result<Option<TaskId>> {
        let sql = "SELECT prerequisite FROM edges WHERE task = ? AND prerequisite > ? \
                   ORDER BY prerequisite LIMIT 1";
        self.first(sql, params![task, after.unwrap_or(TaskId(0))], |row| {
            row.get(0)
        })
    }

    pub fn edge_kind(&self, task: TaskId, prerequisite: TaskId) -> Result<Option<EdgeKind>> {
        let sql = "SELECT kind FROM edges WHERE task = ? AND prerequisite = ?";
        self.first(sql, params![task, prerequisite], |row| row.get(0))
    }

    /// The caller counts the task's gates again.
    pub fn set_edge_kind(&self, task: TaskId, prerequisite: TaskId, kind: EdgeKind) -> Result<()> {
        let sql = "UPDATE edges SET kind = ? WHERE task = ? AND prerequisite = ?";
        self.execute(sql, params![kind, task, prerequisite])
    }

    /// Each of `tasks` with each of its gates, finished or not.
    pub fn gates_of(&self, tasks: &[TaskId]) -> Result<Vec<(TaskId, TaskId)>> {
        self.all(
            &format!("{EDGES_OF} AND kind = 0"),
            [set_of(tasks)],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    pub fn edges_to(&self, prerequisites: &[TaskId]) -> Result<Vec<Edge>> {
        let rows = "edges WHERE prerequisite IN (SELECT value FROM json_each(?))";
        self.records(rows, [set_of(prerequisites)])
    }

    /// The dependents of `prerequisites` that have lost any prerequisite, and are not yet parked for it.
    pub fn dependents_with_a_loss(&self, prerequisites: &[TaskId]) -> Result<Vec<TaskId>> {
        self.column(
            "SELECT DISTINCT task FROM edges CROSS JOIN tasks \
             WHERE prerequisite IN (SELECT value FROM json_each(?)) AND id = task \
               AND dropped_prerequisites IS NOT NULL ORDER BY task",
            [set_of(prerequisites)],
        )
    }

    pub fn delete_edges(&self, edges: &[(TaskId, TaskId)]) -> Result<()> {
        for (task, prerequisite) in edges {
            self.execute(
                "DELETE FROM edges WHERE task = ? AND prerequisite = ?",
                params![task, prerequisite],
            )?;
        }
        Ok(())
    }

    /// Keeps the dependents' counts right as prerequisites finish, or become unfinished again.
    /// Adds their mutexes to `mutexes`, and returns those of them that now have no open gate, or
    /// had none before. Only a later statement can tell which have children: on a server, this one
    /// misses a child that was added while it waited for the parent's row.
    pub fn adjust_dependents<'a>(
        &self,
        changes: impl Iterator<Item = &'a TaskChange>,
        mutexes: &mut BTreeSet<Name>,
    ) -> Result<Vec<TaskId>> {
        let mut turned: Vec<_> = changes
            .filter(|change| change.effect_on_dependents() != 0)
            .collect();
        turned.retain(|change| {
            !self
                .foreseen
                .borrow()
                .without_dependents
                .contains(&change.after.id)
        });
        // Most tasks have no dependents, and the question compiles much faster than the update.
        let ids = Vec::from_iter(turned.iter().map(|change| change.after.id));
        let (awaited, mut turned_gates) = (self.with_dependents(&ids)?, Vec::new());
        // Up before down, so that no count falls below 0 on the way.
        for effect in [1, -1] {
            let alike = turned
                .iter()
                .filter(|change| change.effect_on_dependents() == effect);
            let alike = Vec::from_iter(
                alike
                    .map(|change| &change.after)
                    .filter(|task| awaited.contains(&task.id)),
            );
            let Some(first) = alike.first() else { continue };
            self.ring_for_all();
            let most_if_turned = (effect * alike.len() as i64).max(0);
            let dependents: Vec<(Option<TaskId>, Option<Name>, Option<TaskId>)> = self.all(
                "UPDATE tasks SET open_prerequisites = open_prerequisites + ?1 * links,
           open_gates = open_gates + ?1 * gates
         FROM (SELECT task, count(*) AS links, count(*) FILTER (WHERE kind = 0) AS gates FROM edges
           WHERE prerequisite IN (SELECT value FROM json_each(?2)) GROUP BY task) AS waiting
         WHERE id = waiting.task
         RETURNING CASE WHEN assigned_to IS NOT NULL AND open_prerequisites <= ?3 THEN id END,
           CASE WHEN mutex_line IS NOT NULL THEN mutex END,
           CASE WHEN open_gates <= ?3 AND id IN (SELECT task FROM edges WHERE kind = 0
               AND prerequisite IN (SELECT value FROM json_each(?2))) THEN id END",
                params![
                    effect,
                    set_of(alike.iter().map(|task| &task.id)),
                    most_if_turned
                ],
                |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)),
            )?;
            let mut assigned = Vec::new();
            for (id, mutex, gated) in dependents {
                assigned.extend(id);
                mutexes.extend(mutex);
                turned_gates.extend(gated);
            }
            self.announce_ready(&assigned, first.updated_at)?;
        }
        Ok(turned_gates)
    }
}
