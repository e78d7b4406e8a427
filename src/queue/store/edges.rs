//! `edges`: which task waits for which.

use rusqlite::params;

use super::Store;
use crate::error::Result;
use crate::model::{Edge, TaskId};

impl Store {
    pub fn prerequisites(&self, task: TaskId) -> Result<Vec<TaskId>> {
        self.column("SELECT prerequisite FROM edges WHERE task = ? ORDER BY prerequisite", [task])
    }

    pub fn dependents(&self, prerequisite: TaskId) -> Result<Vec<TaskId>> {
        self.column("SELECT task FROM edges WHERE prerequisite = ? ORDER BY task", [prerequisite])
    }

    pub fn next_prerequisite(&self, task: TaskId, after: Option<TaskId>) -> Result<Option<TaskId>> {
        let sql = "SELECT prerequisite FROM edges WHERE task = ? AND prerequisite > ? ORDER BY prerequisite LIMIT 1";
        self.first(sql, [task, after.unwrap_or(TaskId(0))], |row| Ok(row.get(0)?))
    }

    /// `holds` says whether the prerequisite is unfinished.
    pub fn insert_edge(&self, edge: Edge, holds: bool) -> Result<()> {
        let sql = "INSERT INTO edges (task, prerequisite, created_at) VALUES (?, ?, ?)";
        self.execute(sql, params![edge.task, edge.prerequisite, edge.created_at])?;
        self.count_prerequisite(edge.task, i64::from(holds))
    }

    pub fn delete_edge(&self, task: TaskId, prerequisite: TaskId, held: bool) -> Result<()> {
        self.execute("DELETE FROM edges WHERE task = ? AND prerequisite = ?", [task, prerequisite])?;
        self.count_prerequisite(task, -i64::from(held))
    }

    /// Keeps the dependents' counts right when a prerequisite finishes, or becomes unfinished again.
    pub fn set_holding(&self, prerequisite: TaskId, holds: bool) -> Result<()> {
        let change = if holds { 1 } else { -1 };
        self.dependents(prerequisite)?.into_iter().try_for_each(|task| self.count_prerequisite(task, change))
    }

    fn count_prerequisite(&self, task: TaskId, change: i64) -> Result<()> {
        if change != 0 {
            self.execute(
                "UPDATE tasks SET open_prerequisites = open_prerequisites + ? WHERE id = ?",
                params![change, task],
            )?;
        }
        Ok(())
    }

    /// A failed or stranded task that `task` waits for, directly or through other unfinished ones.
    pub fn stuck_prerequisite(&self, task: TaskId) -> Result<Option<TaskId>> {
        self.first(
            "WITH RECURSIVE above (id, stuck) AS (
               SELECT ?, 0 UNION
               SELECT tasks.id, status = 'failed' OR stranded FROM above
                 JOIN edges ON edges.task = above.id JOIN tasks ON tasks.id = edges.prerequisite
                 WHERE open = 1 OR (status = 'deferred' AND trashed = 0))
             SELECT id FROM above WHERE stuck LIMIT 1",
            [task],
            |row| Ok(row.get(0)?),
        )
    }

    pub(super) fn each_edge(&self, mut visit: impl FnMut(Edge) -> Result<()>) -> Result<()> {
        self.each("SELECT task, prerequisite, created_at FROM edges ORDER BY task, prerequisite", [], |row| {
            visit(Edge { task: row.get(0)?, prerequisite: row.get(1)?, created_at: row.get(2)? })
        })
    }
}
