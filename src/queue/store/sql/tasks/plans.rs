//! Parents and their children, and what a task's prerequisites came to.

use crate::error::Result;
use crate::model::{Description, Edge, EntryId, Json, Task, TaskId};
use crate::queue::store::columns::{Columns, FromValue, column_list, names_of, params, set_of};
use crate::queue::store::terms::{COUNTS, LOOPED, TO_CHILD, UNFINISHED};
use crate::queue::store::{Changes, Store};

/// Defines `above` as the ids that `start` selects, with all their ancestors.
fn with_ancestors(start: &str) -> String {
    format!(
        "WITH RECURSIVE above (id) AS ({start} UNION
           SELECT (SELECT parent FROM tasks WHERE tasks.id = above.id) FROM above WHERE id IS NOT NULL)"
    )
}

impl Store {
    /// `parents` and their ancestors, to `most` levels and in any order. It locks none, so that the
    /// claims of siblings do not meet at one row.
    pub fn ancestors(&self, parents: &[TaskId], most: usize) -> Result<Vec<Task>> {
        let set = self.set_table(1);
        let sql = format!(
            "WITH RECURSIVE above (ancestor, level) AS (SELECT value, 1 FROM {set} UNION
               SELECT (SELECT parent FROM tasks WHERE id = ancestor), level + 1 FROM above
               WHERE ancestor IS NOT NULL AND level < {most})
             SELECT {} FROM above CROSS JOIN tasks WHERE id = ancestor",
            column_list::<Task>()
        );
        self.all(&sql, [set_of(parents)], |row| self.decode(row))
    }

    /// The `tasks` that have a child, in the trash or not.
    pub fn with_children(&self, tasks: &[TaskId]) -> Result<Vec<TaskId>> {
        let by_parent = self.indexed_by("tasks_parent");
        let set = self.set_table(1);
        let sql = format!(
            "SELECT value FROM {set} WHERE \
             (SELECT 1 FROM tasks {by_parent} WHERE tasks.parent = value LIMIT 1) IS NOT NULL"
        );
        self.column(&sql, [set_of(tasks)])
    }

    pub fn is_descendant(&self, task: TaskId, of: TaskId) -> Result<bool> {
        let above = with_ancestors("SELECT parent FROM tasks WHERE id = $1");
        let sql = format!("{above} SELECT EXISTS (SELECT 1 FROM above WHERE id = $2)");
        self.value(&sql, params![task, of])
    }

    /// The edges of `tasks` and of their ancestors that are neither gates nor to a child.
    pub fn looped_edges_above(&self, tasks: &[TaskId]) -> Result<Vec<Edge>> {
        let by_looped = self.indexed_by("edges_looped");
        let sql = format!(
            "{} SELECT {} FROM above CROSS JOIN edges {by_looped} WHERE task = id AND {LOOPED}",
            with_ancestors(&format!("SELECT value FROM {}", self.set_table(1))),
            column_list::<Edge>()
        );
        self.all(&sql, [set_of(tasks)], |row| self.decode(row))
    }

    /// The ancestors of every unfinished task, or only of those that have a log entry after `since`.
    pub fn ancestors_of_unfinished(&self, since: Option<EntryId>) -> Result<Vec<TaskId>> {
        let by_parent = self.indexed_by("tasks_parent");
        let tasks = match since {
            None => format!("tasks {by_parent} WHERE"),
            Some(EntryId(since)) => {
                format!("tasks WHERE id IN (SELECT task FROM log WHERE log.id > {since}) AND")
            }
        };
        let start = format!("SELECT parent FROM {tasks} parent IS NOT NULL AND {UNFINISHED}");
        let sql = with_ancestors(&start) + " SELECT id FROM above WHERE id IS NOT NULL";
        self.column(&sql, [])
    }

    /// Each of `tasks` that has a parent, with that parent.
    pub fn parents_of(&self, tasks: &[TaskId]) -> Result<Vec<(TaskId, TaskId)>> {
        let in_set = self.in_set(1);
        let sql =
            format!("SELECT id, parent FROM tasks WHERE id {in_set} AND coalesce(parent, 0) != 0");
        self.pairs(&sql, [set_of(tasks)])
    }

    pub fn all_parents(&self) -> Result<Vec<TaskId>> {
        let by_parent = self.indexed_by("tasks_parent");
        let sql = format!("SELECT DISTINCT parent FROM tasks {by_parent} WHERE parent IS NOT NULL");
        self.column(&sql, [])
    }

    /// Up to `most` pairs of a parent and a child, in any order.
    pub fn children_of(&self, parents: &[TaskId], most: usize) -> Result<Vec<(TaskId, TaskId)>> {
        let by_parent = self.indexed_by("tasks_parent");
        let in_set = self.in_set(1);
        let sql =
            format!("SELECT parent, id FROM tasks {by_parent} WHERE parent {in_set} LIMIT $2");
        self.pairs(
            &sql,
            params![set_of(parents), i64::try_from(most).unwrap_or(i64::MAX)],
        )
    }

    /// Up to `most` of the prerequisites that still hold it back, in id order.
    pub fn awaited(&self, task: &Task, most: u32) -> Result<Vec<TaskId>> {
        let by_parent = self.indexed_by("tasks_parent");
        let most = most.min(task.open_prerequisites);
        // The index passes over finished children, of which there may be any number.
        if task.children.unfinished >= most {
            let sql = format!(
                "SELECT id FROM tasks {by_parent} WHERE parent = $1 AND open = 1 ORDER BY id LIMIT $2"
            );
            let children = self.column(&sql, params![task.id, most])?;
            if children.len() == most as usize {
                return Ok(children);
            }
        }
        let sql = format!(
            "SELECT id FROM edges CROSS JOIN tasks \
             WHERE id = prerequisite AND task = $1 AND {COUNTS} AND {UNFINISHED} \
             ORDER BY prerequisite LIMIT $2"
        );
        self.column(&sql, params![task.id, most])
    }

    /// Visits the results of `ids` in id order, for as long as `visit` says so.
    pub fn each_result(
        &self,
        ids: &[TaskId],
        visit: impl FnMut(TaskId, Json) -> Result<bool>,
    ) -> Result<()> {
        self.each_text("result", ids, visit)
    }

    /// As `each_result`, for descriptions.
    pub fn each_description(
        &self,
        ids: &[TaskId],
        visit: impl FnMut(TaskId, Description) -> Result<bool>,
    ) -> Result<()> {
        self.each_text("description", ids, visit)
    }

    fn each_text<T: FromValue>(
        &self,
        column: &str,
        ids: &[TaskId],
        mut visit: impl FnMut(TaskId, T) -> Result<bool>,
    ) -> Result<()> {
        let in_set = self.in_set(1);
        if ids.is_empty() {
            return Ok(());
        }
        let sql = format!(
            "SELECT task, {column} FROM task_texts \
             WHERE task {in_set} AND {column} IS NOT NULL ORDER BY task"
        );
        self.scan(&sql, [set_of(ids)], |row| visit(row.get(0)?, row.get(1)?))
    }

    pub fn adjust_parents(&self, changes: &Changes) -> Result<()> {
        let sql = "UPDATE tasks SET children = children + $1, open_children = open_children + $2 WHERE id = $3";
        for (parent, by) in &changes.parents {
            if by.children != 0 || by.unfinished_children != 0 {
                self.execute(sql, params![by.children, by.unfinished_children, parent])?;
            }
        }
        Ok(())
    }

    /// Tasks whose counts of children are wrong, or that differ from their parent about the link
    /// or the ancestry.
    pub fn wrong_in_plans(&self) -> Result<Vec<TaskId>> {
        let sql = format!("SELECT id FROM tasks AS t
             WHERE children != (SELECT count(*) FROM tasks WHERE parent = t.id AND trashed = 0)
               OR open_children != (SELECT count(*) FROM tasks WHERE parent = t.id
                 AND {UNFINISHED})
               OR parent_author IS DISTINCT FROM (SELECT author FROM tasks WHERE id = t.parent)
               OR (parent IS NOT NULL
                 AND NOT EXISTS (SELECT 1 FROM edges WHERE task = t.parent AND prerequisite = t.id AND {TO_CHILD}))
             LIMIT 100");
        let mut wrong = self.column(&sql, [])?;
        let columns = |table| {
            let names = names_of::<Task>().into_iter();
            Vec::from_iter(names.map(|name| format!("{table}.{name}"))).join(", ")
        };
        let sql = format!(
            "SELECT {}, {} FROM tasks AS child LEFT JOIN tasks AS above ON above.id = child.parent
             WHERE child.parent IS NOT NULL OR child.top_author IS NOT NULL",
            columns("child"),
            columns("above")
        );
        self.scan(&sql, [], |row| {
            let child: Task = self.decode(row)?;
            let parent: Option<Task> = self.decode(&row.after(Task::WIDTH))?;
            if child.ancestry != parent.as_ref().map(Task::passed_down).unwrap_or_default() {
                wrong.push(child.id);
            }
            Ok(wrong.len() < 100)
        })?;
        Ok(wrong)
    }
}
