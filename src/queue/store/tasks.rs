//! `tasks` and `task_texts`: one task at a time.

use std::sync::LazyLock;

use rusqlite::{Params, ToSql, params, params_from_iter};

use super::Store;
use super::task_row::{COLUMN_COUNT, COLUMNS};
use crate::error::Result;
use crate::model::{Key, Task, TaskId, TextChanges, Texts};

static INSERT: LazyLock<String> =
    LazyLock::new(|| format!("INSERT INTO tasks ({COLUMNS}) VALUES ({})", ["?"; COLUMN_COUNT].join(",")));
static SELECT: LazyLock<String> = LazyLock::new(|| format!("SELECT {COLUMNS} FROM tasks WHERE id = ?"));

impl Store {
    pub fn task(&self, id: TaskId) -> Result<Option<Task>> {
        self.first(&SELECT, [id], |row| self.read_task(row))
    }

    /// `clauses` is whatever follows `FROM tasks`.
    pub(super) fn each_task(
        &self,
        clauses: &str,
        params: impl Params,
        mut visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        self.scan(&format!("SELECT {COLUMNS} FROM tasks {clauses}"), params, |row| visit(self.read_task(row)?))
    }

    pub fn id_of_key(&self, key: &Key) -> Result<Option<TaskId>> {
        self.first("SELECT id FROM tasks WHERE key = ?", [key], |row| Ok(row.get(0)?))
    }

    pub fn insert_task(&self, task: &Task, texts: &Texts) -> Result<TaskId> {
        self.execute(&INSERT, params_from_iter(self.task_values(task)?))?;
        let id = TaskId(self.connection.last_insert_rowid());
        if *texts != Texts::default() {
            self.execute(
                "INSERT INTO task_texts (task, description, payload, result) VALUES (?, ?, ?, ?)",
                params![id, texts.description, texts.payload, texts.result],
            )?;
        }
        self.tally(task, 1);
        Ok(id)
    }

    /// Names only the columns that differ, because SQLite rewrites every index on a column that an UPDATE names.
    pub fn update_task(&self, before: &Task, after: &Task) -> Result<()> {
        let columns = COLUMNS.split(", ").zip(self.task_values(before)?).zip(self.task_values(after)?);
        let (names, mut values): (Vec<_>, Vec<_>) =
            columns.filter(|((_, old), new)| old != new).map(|((name, _), new)| (name, new)).unzip();
        if !names.is_empty() {
            values.push((&after.id).into());
            self.execute(
                &format!("UPDATE tasks SET {} = ? WHERE id = ?", names.join(" = ?, ")),
                params_from_iter(values),
            )?;
            self.tally(before, -1);
            self.tally(after, 1);
        }
        Ok(())
    }

    /// Its texts, edges, log and notices go with it.
    pub fn delete_task(&self, task: &Task) -> Result<()> {
        self.execute("DELETE FROM tasks WHERE id = ?", [task.id])?;
        self.tally(task, -1);
        Ok(())
    }

    pub fn texts(&self, id: TaskId) -> Result<Texts> {
        let texts = self.first("SELECT description, payload, result FROM task_texts WHERE task = ?", [id], |row| {
            Ok(Texts { description: row.get(0)?, payload: row.get(1)?, result: row.get(2)? })
        })?;
        Ok(texts.unwrap_or_default())
    }

    pub fn update_texts(&self, id: TaskId, changes: &TextChanges) -> Result<()> {
        self.update_text(id, "description", changes.description.as_ref())?;
        self.update_text(id, "payload", changes.payload.as_ref())?;
        self.update_text(id, "result", changes.result.as_ref())
    }

    fn update_text(&self, id: TaskId, column: &str, change: Option<&impl ToSql>) -> Result<()> {
        if let Some(text) = change {
            let sql = format!(
                "INSERT INTO task_texts (task, {column}) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET {column} = ?2"
            );
            self.execute(&sql, params![id, text])?;
        }
        Ok(())
    }
}
