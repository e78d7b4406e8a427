//! `log`: entries are appended, and never changed.

use rusqlite::{Params, params};

use super::Store;
use super::values::AsJson;
use crate::error::Result;
use crate::keyword::Keyword;
use crate::model::{Context, Entry, EntryId, LogFilter, TaskId};

impl Store {
    pub fn append(&self, entry: &Entry) -> Result<()> {
        self.execute(
            "INSERT INTO log (id, task, at, event, actor, via, note, from_status, to_status, extra) \
             VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                entry.id,
                entry.task,
                entry.at,
                entry.event,
                self.account_id_if_any(entry.actor.as_ref())?,
                entry.via,
                entry.note,
                entry.from_status,
                entry.to_status,
                Some(AsJson(&entry.extra)).filter(|_| !entry.extra.is_empty()),
            ],
        )
        .map(drop)
    }

    /// The last `most` entries of a task, or all of them, oldest first.
    pub fn latest_entries(&self, task: TaskId, most: Option<u32>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if most == Some(0) {
            return Ok(entries);
        }
        self.each_entry(
            "WHERE task = ? ORDER BY id DESC LIMIT ?",
            params![task, most.map_or(-1, i64::from)],
            |entry| {
                entries.push(entry);
                Ok(true)
            },
        )?;
        entries.reverse();
        Ok(entries)
    }

    /// The entry that ended the first claim on `task` after the entry `after`.
    pub fn end_of_claim(&self, task: TaskId, after: EntryId) -> Result<Option<Entry>> {
        let mut ending = None;
        self.each_entry("WHERE task = ? AND id > ? ORDER BY id", params![task, after], |entry| {
            ending = Some(entry).filter(Entry::ends_a_claim);
            Ok(ending.is_none())
        })?;
        Ok(ending)
    }

    pub fn last_entry_id(&self) -> Result<EntryId> {
        self.value("SELECT coalesce(max(id), 0) FROM log", [])
    }

    /// The entries that match and belong to tasks that the caller sees, oldest first.
    pub fn each_matching_entry(
        &self,
        filter: &LogFilter,
        context: &Context,
        visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        let mut terms = vec!["id > ?".to_owned()];
        terms.extend(filter.task.map(|task| format!("task = {task}")));
        if !filter.events.is_empty() {
            let events: Vec<_> = filter.events.iter().map(|event| event.as_str()).collect();
            terms.push(format!("event IN ('{}')", events.join("', '")));
        }
        let visible = self.visible_term(context)?;
        terms.extend(visible.map(|term| format!("EXISTS (SELECT 1 FROM tasks WHERE tasks.id = log.task AND {term})")));
        self.each_entry(&format!("WHERE {} ORDER BY id", terms.join(" AND ")), [filter.after], visit)
    }

    pub(super) fn each_entry(
        &self,
        clauses: &str,
        params: impl Params,
        mut visit: impl FnMut(Entry) -> Result<bool>,
    ) -> Result<()> {
        let sql =
            format!("SELECT id, task, at, event, actor, via, note, from_status, to_status, extra FROM log {clauses}");
        self.scan(&sql, params, |row| {
            visit(Entry {
                id: row.get(0)?,
                task: row.get(1)?,
                at: row.get(2)?,
                event: row.get(3)?,
                actor: self.account_name_if_any(row.get(4)?)?,
                via: row.get(5)?,
                note: row.get(6)?,
                from_status: row.get(7)?,
                to_status: row.get(8)?,
                extra: row.get::<_, Option<AsJson<_>>>(9)?.map(|extra| extra.0).unwrap_or_default(),
            })
        })
    }
}
