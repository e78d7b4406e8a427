//! `tasks`, `task_texts` and `task_tags`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use crate::error::Result;
use crate::model::{Key, Name, SavedEnvironment, SecretHash, Task, TaskId, TextChanges, Texts};
use crate::queue::store::TaskChange;
use crate::queue::store::columns::{
    Columns, DERIVED_COLUMNS, Scalar, Value, derived_values, names_of,
};
use crate::queue::store::query::{Param, Params, Row, among, params, set_of};
use crate::queue::store::sql::values::column_list;
use crate::queue::store::{Database, Store};

/// In the order of `task_values`.
static COLUMNS: LazyLock<Vec<&str>> =
    LazyLock::new(|| [names_of::<Task>(), DERIVED_COLUMNS.into()].concat());
static SELECT: LazyLock<String> =
    LazyLock::new(|| format!("SELECT {} FROM tasks", column_list::<Task>()));

impl Store {
    /// Those of `ids` that exist, in any order. They stay as they are until the transaction ends.
    pub fn tasks(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        if let Some(tasks) = self.foreseen.borrow().tasks(ids) {
            return Ok(tasks);
        }
        if self.is_remote() {
            let sql = format!(
                "{} WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id {}",
                *SELECT,
                self.locking()
            );
            return self.all(&sql, [set_of(ids)], |row| self.decode(row));
        }
        // One lookup for each id is what SQLite would make of a set, and this compiles faster.
        let (sql, mut tasks) = (
            format!("{} WHERE id = ?", *SELECT),
            Vec::with_capacity(ids.len()),
        );
        for id in ids {
            tasks.extend(self.first(&sql, [id], |row| self.decode(row))?);
        }
        Ok(tasks)
    }

    /// `clauses` is whatever follows `FROM tasks`.
    pub fn each_task(
        &self,
        clauses: &str,
        params: impl Params,
        mut visit: impl FnMut(Task) -> Result<bool>,
    ) -> Result<()> {
        self.scan(&format!("{} {clauses}", *SELECT), params, |row| {
            visit(self.decode(row)?)
        })
    }

    /// Those of `keys` that a task has.
    pub fn ids_of_keys(&self, keys: &[&Key]) -> Result<Vec<(Key, TaskId)>> {
        let read = |row: &Row| Ok((row.get(0)?, row.get(1)?));
        match keys {
            [] => Ok(Vec::new()),
            [key] => self.all("SELECT key, id FROM tasks WHERE key = ?", [key], read),
            keys => self.all(
                "SELECT key, id FROM tasks WHERE key IN (SELECT value FROM json_each(?))",
                [set_of(keys.iter().copied())],
                read,
            ),
        }
    }

    /// The task that this token holds.
    pub fn id_of_token(&self, token: SecretHash) -> Result<Option<TaskId>> {
        let sql = "SELECT id FROM tasks INDEXED BY tasks_held \
                   WHERE claimed_by IS NOT NULL AND token_hash = ?";
        self.first(sql, [token], |row| row.get(0))
    }

    /// Ids for the tasks that this transaction will save. With the queue locked, it has all the rest.
    pub fn reserve_task_ids(&self) -> Result<Range<i64>> {
        match &self.database {
            Database::Sqlite(sqlite) => Ok(sqlite.last_id_of("tasks")?.saturating_add(1)..i64::MAX),
            Database::Postgres(postgres) => postgres.reserve_task_ids(),
        }
    }

    /// In one request, where each id that is reserved would take one.
    pub fn draw_task_ids(&self, count: usize) -> Result<Option<Vec<TaskId>>> {
        let sql = format!("SELECT nextval('task_ids') FROM generate_series(1, {count})");
        self.among_writers()
            .map(|_| self.column(&sql, []))
            .transpose()
    }

    pub fn texts(&self, id: TaskId) -> Result<Texts> {
        if let Some(texts) = self.foreseen.borrow().texts.get(&id) {
            return Ok(texts.clone());
        }

        Ok(self
            .records("task_texts WHERE task = ?", [id])?
            .pop()
            .unwrap_or_default())
    }

    /// Visits those of `tasks` that have texts, in the order of their ids, until `visit` returns `false`.
    pub fn each_texts(
        &self,
        tasks: &[TaskId],
        mut visit: impl FnMut(TaskId, Texts) -> Result<bool>,
    ) -> Result<()> {
        let sql = format!(
            "SELECT {}, task FROM task_texts \
             WHERE task IN (SELECT value FROM json_each(?)) ORDER BY task",
            column_list::<Texts>()
        );
        self.scan(&sql, [set_of(tasks)], |row| {
            visit(row.get(Texts::WIDTH)?, self.decode(row)?)
        })
    }

    /// Those of `names` that a task has as its environment, at one seek for each.
    pub fn environments_of_tasks(&self, names: &[String]) -> Result<Vec<String>> {
        let sql = "SELECT value FROM json_each(?) \
                   WHERE (SELECT 1 FROM task_texts WHERE environment = value LIMIT 1) = 1";
        self.column(sql, [set_of(names)])
    }

    pub fn set_environment(&self, task: TaskId, saved: &SavedEnvironment) -> Result<()> {
        let columns = names_of::<SavedEnvironment>().join(" = ?, ");
        let mut values = self.encode(saved)?;
        values.push(Value::Integer(task.0));
        let sql = format!("UPDATE task_texts SET {columns} = ? WHERE task = ?");
        self.execute(&sql, &values[..])
    }

    /// Their texts, edges, log, notices, attempts and output go with them.
    pub fn delete_tasks(&self, tasks: &[Task]) -> Result<()> {
        for task in tasks {
            self.tallies.borrow_mut().add(task, -1);
        }
        self.retag(tasks.iter().map(|task| (task.id, &task.tags[..], &[][..])))?;
        let ids = [set_of(tasks.iter().map(|task| &task.id))];
        if let Some(postgres) = self.postgres() {
            postgres.delete_references(&ids)?;
        }
        self.execute(
            "DELETE FROM tasks WHERE id IN (SELECT value FROM json_each(?))",
            ids,
        )?;
        self.drop_empty_tallies()
    }

    pub fn task_values<'a>(&self, task: &'a Task) -> Result<Vec<Value<'a>>> {
        let mut values = self.encode(task)?;
        values.extend(derived_values(task));
        Ok(values)
    }

    pub fn save_tasks<'a>(
        &self,
        changes: impl Iterator<Item = &'a TaskChange> + Clone,
    ) -> Result<()> {
        let new = changes.clone().filter(|change| change.before.is_none());
        self.insert_rows(
            "INSERT INTO tasks",
            &COLUMNS,
            new.map(|change| self.task_values(&change.after)),
        )?;
        self.update_tasks(changes.clone())?;
        let moved = changes.clone().filter(|TaskChange { before, after }| {
            before
                .as_ref()
                .is_none_or(|before| before.lane != after.lane)
        });
        self.save_lane_names(moved.flat_map(|change| &change.after.lane))?;
        for TaskChange { before, after } in changes.clone() {
            self.tallies
                .borrow_mut()
                .count_change(before.as_ref(), after);
        }
        self.retag(changes.map(|TaskChange { before, after }| {
            let old = before.as_ref().map_or(&[][..], |before| &before.tags);
            (after.id, old, &after.tags[..])
        }))
    }

    /// Names only the columns that differ, because SQLite rewrites every index on a column that an
    /// UPDATE names. Tasks that differ in the same columns go together.
    fn update_tasks<'a>(&self, changes: impl Iterator<Item = &'a TaskChange>) -> Result<()> {
        let mut alike: BTreeMap<Vec<usize>, Vec<Vec<Value>>> = BTreeMap::new();
        for TaskChange { before, after } in changes {
            let Some(before) = before else { continue };
            let pairs = self
                .task_values(before)?
                .into_iter()
                .zip(self.task_values(after)?);
            let differing = pairs.enumerate().filter(|(_, (old, new))| old != new);
            let (places, mut values): (Vec<_>, Vec<_>) =
                differing.map(|(place, (_, new))| (place, new)).unzip();
            if !places.is_empty() {
                values.push(Value::Integer(after.id.0));
                alike.entry(places).or_default().push(values);
            }
        }
        for (places, rows) in alike {
            let mut names: Vec<&str> = places.into_iter().map(|place| COLUMNS[place]).collect();
            match &self.database {
                Database::Sqlite(sqlite) => {
                    let sql = format!("UPDATE tasks SET {} = ? WHERE id = ?", names.join(" = ?, "));
                    sqlite.execute_for_each(&sql, rows.into_iter().map(Ok))?;
                }
                Database::Postgres(postgres) => {
                    names.push("id");
                    postgres.update_tasks(&names, &rows)?;
                }
            }
        }
        Ok(())
    }

    /// Takes each task with its old tags and its new.
    fn retag<'a>(
        &self,
        tasks: impl Iterator<Item = (TaskId, &'a [Name], &'a [Name])>,
    ) -> Result<()> {
        let mut added = Vec::new();
        for (task, old, new) in tasks.filter(|(_, old, new)| old != new) {
            for tag in old {
                self.execute(
                    "DELETE FROM task_tags WHERE tag = ? AND task = ?",
                    params![tag, task],
                )?;
            }
            let new = std::collections::BTreeSet::from_iter(new).into_iter();
            added.extend(new.map(|tag| Ok(vec![tag.to_value(), Value::Integer(task.0)])));
        }
        self.insert_rows("INSERT INTO task_tags", &["tag", "task"], added)
    }

    pub fn update_texts(&self, changes: &[(TaskId, TextChanges)]) -> Result<()> {
        self.update_text("description", changes, |texts| texts.description.as_ref())?;
        self.update_text("payload", changes, |texts| texts.payload.as_ref())?;
        self.update_text("result", changes, |texts| texts.result.as_ref())
    }

    fn update_text<T: Param>(
        &self,
        column: &str,
        changes: &[(TaskId, TextChanges)],
        change: impl Fn(&TextChanges) -> Option<&Option<T>>,
    ) -> Result<()> {
        // Of several changes to one task, the last stands.
        let latest: BTreeMap<_, _> = changes
            .iter()
            .filter_map(|(id, texts)| Some((id, change(texts)?)))
            .collect();
        let (mut cleared, mut rows) = (Vec::new(), Vec::new());
        for (id, text) in latest {
            match text {
                None => cleared.push(*id),
                Some(text) => rows.push(Ok(vec![Value::Integer(id.0), text.param()])),
            }
        }
        if !cleared.is_empty() {
            let (among, ids) = among(&cleared);
            let sql = format!(
                "UPDATE task_texts SET {column} = NULL WHERE task {among} AND {column} IS NOT NULL"
            );
            self.execute(&sql, [ids])?;
        }
        let on_conflict = format!("ON CONFLICT (task) DO UPDATE SET {column} = excluded.{column}");
        self.upsert_rows("task_texts", &["task", column], &on_conflict, rows)
    }
}
