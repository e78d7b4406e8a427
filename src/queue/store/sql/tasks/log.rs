//! `log`: entries are appended, and never changed.

use crate::error::Result;
use crate::keyword::Keyword;
use crate::model::{Context, Entry, EntryId, LogFilter, Note, TaskId};
use crate::queue::store::Store;
use crate::queue::store::columns::set_of;
use crate::time::Timestamp;

impl Store {
    /// Visits a task's entries from the latest back, until `visit` returns `false`.
    pub fn entries_backwards(
        &self,
        task: TaskId,
        visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        self.scan_records("log WHERE task = $1 ORDER BY id DESC", [task], visit)
    }

    /// Visits the entries of `tasks`, by task and oldest first, until `visit` returns `false`.
    pub fn each_entry_of(
        &self,
        tasks: &[TaskId],
        visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        let in_set = self.in_set(1);
        let rows = format!("log WHERE task {in_set} ORDER BY task, id");
        self.scan_records(&rows, [set_of(tasks)], visit)
    }

    /// Visits every task's entries, oldest first, until `visit` returns `false`.
    pub fn each_entry_after(
        &self,
        after: EntryId,
        visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        self.scan_records("log WHERE id > $1 ORDER BY id", [after], visit)
    }

    pub fn each_note(&self, tasks: &[TaskId], mut visit: impl FnMut(TaskId, Note)) -> Result<()> {
        let in_set = self.in_set(1);
        let sql = format!("SELECT task, note FROM log WHERE task {in_set} AND note IS NOT NULL");
        self.each(&sql, [set_of(tasks)], |row| {
            visit(row.get(0)?, Note::trusted(row.get::<String>(1)?));
            Ok(())
        })
    }

    /// When each of `tasks` last got its status, its stage or its assignee, unless it has them from its start.
    pub fn last_moves(&self, tasks: &[TaskId]) -> Result<Vec<(TaskId, Timestamp)>> {
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        let (among, tasks) = self.among(tasks);
        // The patterns find the `changes` of an edit or an undo, without the JSON functions in which the databases differ.
        let sql = format!(
            r#"SELECT task, max(at) FROM log WHERE task {among} AND (
                (from_status != to_status AND event NOT IN ('cancelled', 'deferred', 'undone'))
                OR event = 'reassigned' OR extra LIKE '%"assigned_to":{{"from":%' OR extra LIKE '%"stage":{{"from":%')
             GROUP BY task"#
        );
        self.pairs(&sql, [tasks])
    }

    pub fn last_entry_id(&self) -> Result<EntryId> {
        self.value("SELECT coalesce(max(id), 0) FROM log", [])
    }

    /// The entries that match and belong to tasks that the caller's lists have, oldest first. Whether
    /// the caller may see a task that the filter names must have been judged already.
    pub fn each_matching_entry(
        &self,
        filter: &LogFilter,
        context: &Context,
        visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        let mut terms = vec!["id > $1".to_owned()];
        if let Some(task) = filter.task {
            terms.push(format!("task = {task}"));
        }
        if !filter.events.is_empty() {
            let events: Vec<_> = filter.events.iter().map(|event| event.as_str()).collect();
            terms.push(format!("event IN ('{}')", events.join("', '")));
        }
        if let Some(time) = filter.from {
            terms.push(format!("at >= {}", time.millis()));
        }
        if !filter.actors.is_empty() {
            let mut ids = Vec::new();
            for actor in &filter.actors {
                ids.push(self.id_to_match(actor)?.to_string());
            }
            terms.push(format!("actor IN ({})", ids.join(", ")));
        }
        if let (None, Some(visible)) = (filter.task, self.visible_term(context)?) {
            terms.push(format!(
                "EXISTS (SELECT 1 FROM tasks WHERE tasks.id = log.task AND {visible})"
            ));
        }
        self.scan_records(
            &format!("log WHERE {} ORDER BY id", terms.join(" AND ")),
            [filter.after],
            visit,
        )
    }
}
