//! `tasks`, `task_texts` and `task_tags`.

use std::collections::BTreeMap;
use std::mem::replace;
use std::sync::LazyLock;

use crate::error::Result;
use crate::model::{Key, Name, SavedEnvironment, SecretHash, Task, TaskId, TextChanges, Texts};
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::{
    Columns, DERIVED_COLUMNS, Param, Params, Scalar, Value, column_list, derived_values, names_of,
    params, set_of,
};
use crate::queue::store::{Changes, Store, TaskChange};

/// The columns of `tasks`, in the order of `task_values`.
static COLUMNS: LazyLock<Vec<&str>> =
    LazyLock::new(|| [names_of::<Task>(), DERIVED_COLUMNS.into()].concat());
static SELECT: LazyLock<String> =
    LazyLock::new(|| format!("SELECT {} FROM tasks", column_list::<Task>()));

impl Store {
    /// The tasks among `ids` that exist, in id order. They stay as they are until the transaction ends.
    pub fn tasks(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let ((among, ids), locking) = (self.among(ids), self.locking());
        let sql = format!("{} WHERE id {among} ORDER BY id {locking}", *SELECT);
        self.all(&sql, [ids], |row| self.decode(row))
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

    /// As `each_task`, for a few.
    pub fn all_tasks(&self, clauses: &str, params: impl Params) -> Result<Vec<Task>> {
        let sql = format!("{} {clauses}", *SELECT);
        self.all(&sql, params, |row| self.decode(row))
    }

    /// Each of `keys` that a task has, with that task.
    pub fn ids_of_keys(&self, keys: &[&Key]) -> Result<Vec<(Key, TaskId)>> {
        let (among, keys) = match keys {
            [] => return Ok(Vec::new()),
            [key] => ("= $1".to_owned(), key.param()),
            keys => (self.in_set(1), set_of(keys.iter().copied())),
        };
        let sql = format!("SELECT key, id FROM tasks WHERE key {among}");
        self.pairs(&sql, [keys])
    }

    /// The task that this token holds.
    pub fn id_of_token(&self, token: SecretHash) -> Result<Option<TaskId>> {
        let by_held = self.indexed_by("tasks_held");
        let sql = format!(
            "SELECT id FROM tasks {by_held} WHERE claimed_by IS NOT NULL AND token_hash = $1"
        );
        self.first(&sql, [token], |row| row.get(0))
    }

    /// `None` for a writer that is alone, which counts on from `counters` by itself.
    pub fn draw_task_ids(&self, count: usize) -> Result<Option<Vec<TaskId>>> {
        self.backend.draw_task_ids(count)
    }

    pub fn texts(&self, id: TaskId) -> Result<Texts> {
        let mut found = self.records("task_texts WHERE task = $1", [id])?;
        Ok(found.pop().unwrap_or_default())
    }

    /// Visits the `tasks` that have texts, in the order of their ids, until `visit` returns `false`.
    pub fn each_texts(
        &self,
        tasks: &[TaskId],
        mut visit: impl FnMut(TaskId, Texts) -> Result<bool>,
    ) -> Result<()> {
        let in_set = self.in_set(1);
        let sql = format!(
            "SELECT {}, task FROM task_texts WHERE task {in_set} ORDER BY task",
            column_list::<Texts>()
        );
        self.scan(&sql, [set_of(tasks)], |row| {
            visit(row.get(Texts::WIDTH)?, self.decode(row)?)
        })
    }

    /// The `names` that a task has as its environment, at one seek for each.
    pub fn environments_of_tasks(&self, names: &[String]) -> Result<Vec<String>> {
        let set = self.set_table(1);
        let sql = format!(
            "SELECT value FROM {set} \
             WHERE (SELECT 1 FROM task_texts WHERE environment = value LIMIT 1) = 1"
        );
        self.column(&sql, [set_of(names)])
    }

    pub fn set_environment(&self, task: TaskId, saved: &SavedEnvironment) -> Result<()> {
        let sql = "UPDATE task_texts SET environment = $1, environment_folder = $2, environment_uid = $3 WHERE task = $4";
        self.execute(sql, params![saved.name, saved.folder, saved.uid, task])
    }

    /// The tasks' texts, edges, log, notices, attempts and output go with them.
    pub fn delete_tasks(&self, tasks: &[Task]) -> Result<()> {
        let in_set = self.in_set(1);
        for task in tasks {
            self.tallies.borrow_mut().add(task, -1);
        }
        self.retag(tasks.iter().map(|task| (task.id, &task.tags[..], &[][..])))?;
        let ids = set_of(tasks.iter().map(|task| &task.id));
        self.delete_references(&ids)?;
        self.execute(&format!("DELETE FROM tasks WHERE id {in_set}"), [ids])?;
        self.drop_empty_tallies()
    }

    pub fn task_values<'a>(&self, task: &'a Task) -> Result<Vec<Value<'a>>> {
        let mut values = self.encode(task)?;
        values.extend(derived_values(task));
        Ok(values)
    }

    pub fn save_tasks(&self, all: &Changes) -> Result<()> {
        let changes = all.tasks.values().map(Box::as_ref);
        let new = changes.clone().filter(|change| change.before.is_none());
        let rows = new.map(|change| self.task_values(&change.after));
        self.insert_rows("tasks", &COLUMNS, OnConflict::Fail, rows)?;
        self.update_tasks(all)?;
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
    fn update_tasks(&self, changes: &Changes) -> Result<()> {
        let mut alike: BTreeMap<Vec<usize>, Vec<Vec<Value>>> = BTreeMap::new();
        for TaskChange { before, after } in changes.tasks.values().map(Box::as_ref) {
            let Some(before) = before else { continue };
            let (old, mut new) = (self.task_values(before)?, self.task_values(after)?);
            let mut places = Vec::with_capacity(new.len());
            places.extend((0..new.len()).filter(|place| old[*place] != new[*place]));
            let take = |place: &usize| replace(&mut new[*place], Value::Null);
            let mut values = Vec::with_capacity(places.len() + 1);
            values.extend(places.iter().map(take));
            // A turn on a server tells that a task's texts have changed by a new version of its row.
            if places.is_empty() && changes.text_changes.iter().any(|(id, _)| *id == after.id) {
                places.extend(COLUMNS.iter().position(|name| *name == "updated_at"));
                values.push(after.updated_at.to_value());
            }
            if !places.is_empty() {
                values.push(Value::Integer(after.id.0));
                alike.entry(places).or_default().push(values);
            }
        }
        for (places, rows) in alike {
            let names = Vec::from_iter(places.into_iter().map(|place| COLUMNS[place]));
            self.backend.update_tasks(&names, &rows)?;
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
                let sql = "DELETE FROM task_tags WHERE tag = $1 AND task = $2";
                self.execute(sql, params![tag, task])?;
            }
            let new = std::collections::BTreeSet::from_iter(new).into_iter();
            added.extend(new.map(|tag| Ok(vec![tag.to_value(), Value::Integer(task.0)])));
        }
        self.insert_rows("task_tags", &["tag", "task"], OnConflict::Fail, added)
    }

    pub fn update_texts(&self, changes: &[(TaskId, TextChanges)]) -> Result<()> {
        self.update_text("description", changes, |texts| texts.description.as_ref())?;
        self.update_text("payload", changes, |texts| texts.payload.as_ref())?;
        self.update_text("command", changes, |texts| texts.command.as_ref())?;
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
            let (among, ids) = self.among(&cleared);
            let sql = format!(
                "UPDATE task_texts SET {column} = NULL WHERE task {among} AND {column} IS NOT NULL"
            );
            self.execute(&sql, [ids])?;
        }
        let update = format!("{column} = excluded.{column}");
        self.insert_rows(
            "task_texts",
            &["task", column],
            OnConflict::Set(&update),
            rows,
        )
    }
}
