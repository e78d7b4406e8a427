//! Parents and their children, and what a task's prerequisites came to.

use super::edges::UNFINISHED;
use crate::error::Result;
use crate::model::{Description, Edge, EntryId, Json, Task, TaskId};
use crate::queue::store::Changes;
use crate::queue::store::Store;
use crate::queue::store::columns::{Columns, names_of};
use crate::queue::store::query::{FromValue, params, set_of};
use crate::queue::store::sql::values::column_list;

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
        let sql = format!(
            "WITH RECURSIVE above (ancestor, level) AS (SELECT value, 1 FROM json_each(?) UNION
               SELECT (SELECT parent FROM tasks WHERE id = ancestor), level + 1 FROM above
               WHERE ancestor IS NOT NULL AND level < {most})
             SELECT {} FROM above CROSS JOIN tasks WHERE id = ancestor",
            column_list::<Task>()
        );
        self.all(&sql, [set_of(parents)], |row| self.decode(row))
    }

    /// Those of `tasks` that have a child, in the trash or not.
    pub fn with_children(&self, tasks: &[TaskId]) -> Result<Vec<TaskId>> {
        self.column(
            "SELECT value FROM json_each(?) WHERE \
             (SELECT 1 FROM tasks INDEXED BY tasks_parent WHERE tasks.parent = value LIMIT 1) IS NOT NULL",
            [set_of(tasks)],
        )
    }

    pub fn is_descendant(&self, task: TaskId, of: TaskId) -> Result<bool> {
        let above = with_ancestors("SELECT parent FROM tasks WHERE id = ?1");
        let sql = format!("{above} SELECT EXISTS (SELECT 1 FROM above WHERE id = ?2)");
        self.value(&sql, params![task, of])
    }

    /// The edges of `tasks` and of their ancestors that are neither gates nor to a child.
    pub fn looped_edges_above(&self, tasks: &[TaskId]) -> Result<Vec<Edge>> {
        let sql = format!(
            "{} SELECT {} FROM above CROSS JOIN edges INDEXED BY edges_looped WHERE task = id AND kind > 1",
            with_ancestors("SELECT value FROM json_each(?)"),
            column_list::<Edge>()
        );
        self.all(&sql, [set_of(tasks)], |row| self.decode(row))
    }

    /// The ancestors of every unfinished task, or only of those that have a log entry after `since`.
    pub fn ancestors_of_unfinished(&self, since: Option<EntryId>) -> Result<Vec<TaskId>> {
        let tasks = match since {
            None => "tasks INDEXED BY tasks_parent WHERE".to_owned(),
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
        self.all(
            "SELECT id, parent FROM tasks \
             WHERE id IN (SELECT value FROM json_each(?)) AND coalesce(parent, 0) != 0",
            [set_of(tasks)],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    pub fn all_parents(&self) -> Result<Vec<TaskId>> {
        let sql =
            "SELECT DISTINCT parent FROM tasks INDEXED BY tasks_parent WHERE parent IS NOT NULL";
        self.column(sql, [])
    }

    /// Up to `most` pairs of a parent and a child, in any order.
    pub fn children_of(&self, parents: &[TaskId], most: usize) -> Result<Vec<(TaskId, TaskId)>> {
        self.all(
            "SELECT parent, id FROM tasks INDEXED BY tasks_parent \
             WHERE parent IN (SELECT value FROM json_each(?)) LIMIT ?",
            params![set_of(parents), i64::try_from(most).unwrap_or(i64::MAX)],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    /// Up to `most` of its unfinished prerequisites, in id order.
    pub fn awaited(&self, task: &Task, most: u32) -> Result<Vec<TaskId>> {
        let most = most.min(task.open_prerequisites);
        // The index passes over finished children, of which there may be any number.
        if task.children.unfinished >= most {
            let children = self.column(
                "SELECT id FROM tasks INDEXED BY tasks_parent WHERE parent = ? AND open = 1 ORDER BY id LIMIT ?",
                params![task.id, most],
            )?;
            if children.len() == most as usize {
                return Ok(children);
            }
        }
        self.column(
            &format!(
                "SELECT id FROM edges CROSS JOIN tasks \
             WHERE id = prerequisite AND task = ? AND {UNFINISHED} \
             ORDER BY prerequisite LIMIT ?"
            ),
            params![task.id, most],
        )
    }

    /// Those of `ids` that have a result, in id order, for as long as `visit` says so.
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
        if ids.is_empty() {
            return Ok(());
        }
        let sql = format!(
            "SELECT task, {column} FROM task_texts \
             WHERE task IN (SELECT value FROM json_each(?)) AND {column} IS NOT NULL ORDER BY task"
        );
        self.scan(&sql, [set_of(ids)], |row| visit(row.get(0)?, row.get(1)?))
    }

    pub fn adjust_parents(&self, changes: &Changes) -> Result<()> {
        for (parent, effect) in changes.effects_on_parents() {
            self.execute(
                "UPDATE tasks SET children = children + ?, open_children = open_children + ? WHERE id = ?",
                params![effect.total, effect.unfinished, parent],
            )?;
        }
        Ok(())
    }

    /// Tasks whose counts of children are wrong, or that differ from their parent about the link
    /// or the ancestry.
    pub fn wrong_in_plans(&self) -> Result<Vec<TaskId>> {
        let mut wrong = self.column(
            &format!("SELECT id FROM tasks AS t
             WHERE children != (SELECT count(*) FROM tasks WHERE parent = t.id AND trashed = 0)
               OR open_children != (SELECT count(*) FROM tasks WHERE parent = t.id
                 AND {UNFINISHED})
               OR parent_author IS DISTINCT FROM (SELECT author FROM tasks WHERE id = t.parent)
               OR (parent IS NOT NULL
                 AND NOT EXISTS (SELECT 1 FROM edges WHERE task = t.parent AND prerequisite = t.id AND kind = 1))
             LIMIT 100"),
            [],
        )?;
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
