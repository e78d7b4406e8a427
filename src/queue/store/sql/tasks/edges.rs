//! `edges`: which task waits for which.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::{Edge, EdgeKind, Name, Prerequisites, Prospect, TaskId};
use crate::queue::store::columns::{params, set_of};
use crate::queue::store::terms::{AFTER, COUNTS, GATE, TO_CHILD, UNFINISHED};
use crate::queue::store::{Affected, Changes, Store};

impl Store {
    /// The query for the edges of the tasks in the set `$1`.
    fn edges_query(&self) -> String {
        let in_set = self.in_set(1);
        format!("SELECT task, prerequisite, prospect FROM edges WHERE task {in_set}")
    }

    pub fn prerequisites(&self, task: TaskId) -> Result<Prerequisites> {
        let sql = "SELECT prerequisite, prospect FROM edges WHERE task = $1 ORDER BY prerequisite";
        self.pairs(sql, [task]).map(Prerequisites::of)
    }

    /// Each of `tasks` with each of its prerequisites.
    pub fn edges_of(&self, tasks: &[TaskId]) -> Result<Vec<(TaskId, TaskId)>> {
        self.pairs(&self.edges_query(), [set_of(tasks)])
    }

    /// Visits the pairs of `edges_of` in id order, with their prospects, until `visit` returns `false`.
    pub fn each_edge_of(
        &self,
        tasks: &[TaskId],
        mut visit: impl FnMut(TaskId, (TaskId, Option<Prospect>)) -> Result<bool>,
    ) -> Result<()> {
        let sql = self.edges_query() + " ORDER BY task, prerequisite";
        self.scan(&sql, [set_of(tasks)], |row| {
            visit(row.get(0)?, (row.get(1)?, row.get(2)?))
        })
    }

    /// As `each_edge_of`, for the prerequisites that still hold their tasks back.
    pub fn each_awaited(
        &self,
        tasks: &[TaskId],
        mut visit: impl FnMut(TaskId, TaskId) -> Result<bool>,
    ) -> Result<()> {
        let sql = format!(
            "{} AND {COUNTS} AND (SELECT 1 FROM tasks WHERE id = prerequisite AND {UNFINISHED}) IS NOT NULL \
             ORDER BY task, prerequisite",
            self.edges_query()
        );
        self.scan(&sql, [set_of(tasks)], |row| visit(row.get(0)?, row.get(1)?))
    }

    pub fn edges_but_to_children(&self, tasks: &[TaskId]) -> Result<Vec<Edge>> {
        let (among, tasks) = self.among(tasks);
        self.records(
            &format!("edges WHERE task {among} AND NOT {TO_CHILD}"),
            [tasks],
        )
    }

    pub fn dependents(&self, prerequisite: TaskId) -> Result<Vec<(TaskId, Option<Prospect>)>> {
        let sql = "SELECT task, prospect FROM edges WHERE prerequisite = $1 ORDER BY task";
        self.pairs(sql, [prerequisite])
    }

    /// The `tasks` that another waits for.
    pub fn with_dependents(&self, tasks: &[TaskId]) -> Result<Vec<TaskId>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        let (candidates, value) = self.table_of(tasks);
        let sql = format!(
            "SELECT value FROM {candidates} \
             WHERE (SELECT 1 FROM edges WHERE prerequisite = value LIMIT 1) IS NOT NULL"
        );
        self.column(&sql, [value])
    }

    pub fn next_prerequisite(&self, task: TaskId, after: Option<TaskId>) -> Result<Option<TaskId>> {
        let sql = "SELECT prerequisite FROM edges WHERE task = $1 AND prerequisite > $2 \
            ORDER BY prerequisite LIMIT 1";
        self.first(sql, params![task, after.unwrap_or(TaskId(0))], |row| {
            row.get(0)
        })
    }

    /// The edges from `task` to any of `prerequisites`, at one seek for each.
    pub fn edges_between(&self, task: TaskId, prerequisites: &[TaskId]) -> Result<Vec<Edge>> {
        let (among, prerequisites) = self.among(prerequisites);
        let rows = format!("edges WHERE prerequisite {among} AND task = $2");
        self.records(&rows, params![prerequisites, task])
    }

    /// The caller counts the task's gates again.
    pub fn set_edge_kind(&self, task: TaskId, prerequisite: TaskId, kind: EdgeKind) -> Result<()> {
        let sql = "UPDATE edges SET kind = $1 WHERE task = $2 AND prerequisite = $3";
        self.execute(sql, params![kind, task, prerequisite])
    }

    /// Each of `tasks` with each of its gates, finished or not.
    pub fn gates_of(&self, tasks: &[TaskId]) -> Result<Vec<(TaskId, TaskId)>> {
        let sql = format!("{} AND {GATE}", self.edges_query());
        self.pairs(&sql, [set_of(tasks)])
    }

    pub fn edges_to(&self, prerequisites: &[TaskId]) -> Result<Vec<Edge>> {
        let in_set = self.in_set(1);
        let rows = format!("edges WHERE prerequisite {in_set}");
        self.records(&rows, [set_of(prerequisites)])
    }

    /// The dependents of `prerequisites` that have lost any prerequisite, and are not yet parked for it.
    pub fn dependents_with_a_loss(&self, prerequisites: &[TaskId]) -> Result<Vec<TaskId>> {
        let in_set = self.in_set(1);
        let sql = format!(
            "SELECT DISTINCT task FROM edges CROSS JOIN tasks \
             WHERE prerequisite {in_set} AND id = task \
               AND dropped_prerequisites IS NOT NULL ORDER BY task"
        );
        self.column(&sql, [set_of(prerequisites)])
    }

    pub fn delete_edges(&self, edges: &[(TaskId, TaskId)]) -> Result<()> {
        for (task, prerequisite) in edges {
            let sql = "DELETE FROM edges WHERE task = $1 AND prerequisite = $2";
            self.execute(sql, params![task, prerequisite])?;
        }
        Ok(())
    }

    /// Keeps the dependents' counts right as prerequisites finish, or become unfinished again, and adds
    /// the dependents' mutexes to `mutexes`. Only a later statement can tell which of the gated tasks have
    /// children: on a server, this one misses a child that was added while it waited for the parent's row.
    pub fn adjust_dependents(
        &self,
        changes: &Changes,
        mutexes: &mut BTreeSet<Name>,
    ) -> Result<Affected> {
        let effect_of = |id: &TaskId| changes.tasks[id].effect_on_dependents();
        let may_matter =
            |id: &TaskId| effect_of(id) != 0 && !changes.without_dependents.contains(id);
        let turned = Vec::from_iter(changes.tasks.keys().copied().filter(may_matter));
        // Most tasks have no dependents, and the question compiles much faster than the update.
        let (awaited, mut affected) = (self.with_dependents(&turned)?, Affected::default());
        // Counts go up before they go down, so that none falls below 0 on the way.
        for effect in [1, -1] {
            let alike = awaited.iter().copied().filter(|id| effect_of(id) == effect);
            self.recount(
                &Vec::from_iter(alike),
                COUNTS,
                effect,
                mutexes,
                &mut affected,
            )?;
        }
        Ok(affected)
    }

    /// Adds `effect` to a task's counts for each of its edges to `prerequisites` that meets `condition`.
    pub(super) fn recount(
        &self,
        prerequisites: &[TaskId],
        condition: &str,
        effect: i32,
        mutexes: &mut BTreeSet<Name>,
        affected: &mut Affected,
    ) -> Result<()> {
        if prerequisites.is_empty() {
            return Ok(());
        }
        self.ring_for_all();
        let in_set = self.in_set(2);
        let sql = format!(
            "UPDATE tasks SET open_prerequisites = open_prerequisites + $1 * links,
               open_gates = open_gates + $1 * gates
             FROM (SELECT task, count(*) AS links, count(*) FILTER (WHERE {GATE}) AS gates FROM edges
               WHERE prerequisite {in_set} AND {condition} GROUP BY task) AS waiting
             WHERE id = waiting.task
             RETURNING CASE WHEN assigned_to IS NOT NULL AND open_prerequisites <= $3 THEN id END,
               CASE WHEN mutex_line IS NOT NULL THEN mutex END,
               CASE WHEN open_gates <= $3
                 AND id IN (SELECT task FROM edges WHERE {GATE} AND prerequisite {in_set}) THEN id END,
               (SELECT prospect FROM edges WHERE prospect {in_set} AND {AFTER} LIMIT 1) IS NOT NULL"
        );
        let most_if_turned = if effect > 0 {
            prerequisites.len() as i64
        } else {
            0
        };
        let values = params![effect, set_of(prerequisites), most_if_turned];
        let dependents: Vec<(Option<TaskId>, _, Option<TaskId>, bool)> =
            self.execute_returning(&sql, values, |row| {
                Ok((
                    row.get(0)?,
                    row.get::<Option<Name>>(1)?,
                    row.get(2)?,
                    row.get(3)?,
                ))
            })?;
        if dependents
            .first()
            .is_some_and(|(.., is_watched)| *is_watched)
        {
            affected.watched.extend(prerequisites);
        }
        for (assigned, mutex, gated, _) in dependents {
            affected.assigned.extend(assigned);
            mutexes.extend(mutex);
            affected.gated.extend(gated);
        }
        Ok(())
    }
}
