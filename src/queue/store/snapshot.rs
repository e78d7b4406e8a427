//! Every row of the queue as records, and back.

use rusqlite::params;

use super::Store;
use crate::error::Result;
use crate::model::{Counters, Record};

impl Store {
    /// Each record comes after those that it refers to.
    pub fn each_record(&self, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        visit(Record::Settings { visibility: self.visibility()?, counters: self.counters()? })?;
        self.members()?.into_iter().map(Record::Account).try_for_each(&mut visit)?;
        self.lanes()?.0.into_values().map(Record::Lane).try_for_each(&mut visit)?;
        self.each_task("ORDER BY id", [], |task| {
            visit(Record::Task { texts: self.texts(task.id)?, row: Box::new(task) }).map(|()| true)
        })?;
        self.each_edge(|edge| visit(Record::Edge(edge)))?;
        self.each_entry("ORDER BY id", [], |entry| visit(Record::Entry(entry)).map(|()| true))?;
        self.each_notice("", [], |notice| visit(Record::Notice(notice)))?;
        self.schedules()?.into_iter().map(|schedule| Record::Schedule(Box::new(schedule))).try_for_each(visit)
    }

    pub fn counters(&self) -> Result<Counters> {
        let last = |table| self.value("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", [table]);
        Ok(Counters { tasks: last("tasks")?, log: last("log")?, notices: last("notices")? })
    }

    pub fn set_counters(&self, counters: Counters) -> Result<()> {
        self.execute("DELETE FROM sqlite_sequence", [])?;
        self.execute(
            "INSERT INTO sqlite_sequence (name, seq) VALUES ('tasks', ?), ('log', ?), ('notices', ?)",
            params![counters.tasks, counters.log, counters.notices],
        )
        .map(drop)
    }
}
