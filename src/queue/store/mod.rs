//! The SQLite file. This is the only module that knows SQL, and it decides nothing.

mod accounts;
mod backup;
mod check;
mod controls;
mod edges;
mod failure;
mod file;
mod format;
mod handover;
mod listing;
mod log;
mod notices;
mod open;
mod ready;
mod sharing;
mod side_lock;
mod snapshot;
mod tallies;
mod task_row;
mod tasks;
mod upkeep;
mod values;

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

pub use file::is_missing;
pub use ready::GroupHead;
use rusqlite::{Connection, Params, Row};

use crate::error::Result;
use crate::model::Account;

pub struct Store {
    connection: Connection,
    /// `None` for a scratch queue.
    file: Option<file::QueueFile>,
    busy_timeout: Duration,
    /// Looked up once, because the user database may be on the network.
    owner: OnceCell<Account>,
    names: RefCell<accounts::Names>,
    tallies: RefCell<tallies::Tallies>,
}

impl Store {
    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| file.path.as_path())
    }

    /// Runs `work` on one snapshot. It takes no lock that a writer waits for.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction("BEGIN", false, work)
    }

    /// Runs `work` under the write lock. If it succeeds and `keep` is set, its changes are on the disk on return.
    pub fn write<T>(&self, keep: bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.in_turn(|| self.transaction("BEGIN IMMEDIATE", keep, work))
    }

    /// A number that differs after each commit by another process.
    pub fn data_version(&self) -> Result<i64> {
        self.require_same_file()?;
        self.value("PRAGMA data_version", [])
    }

    fn in_turn<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let _turn = self.file.as_ref().map(|file| file.side_lock.acquire(self.busy_timeout)).transpose()?;
        self.wait_at_most(self.busy_timeout.saturating_sub(started.elapsed()))?;
        let outcome = work();
        self.wait_at_most(self.busy_timeout.max(open::LEAST_READ_PATIENCE))?;
        outcome
    }

    fn wait_at_most(&self, timeout: Duration) -> Result<()> {
        Ok(self.connection.busy_timeout(timeout.min(Duration::from_millis(i32::MAX as u64)))?)
    }

    fn transaction<T>(&self, begin: &str, keep: bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.require_same_file()?;
        self.execute(begin, [])?;
        // Workers outlive upgrades, so the format is checked every time.
        let outcome = format::require_current(self).and_then(|()| work()).and_then(|value| {
            if keep {
                self.flush_tallies()?;
                self.require_same_file()?;
                self.execute("COMMIT", [])?;
            }
            Ok(value)
        });
        if !keep || outcome.is_err() {
            self.names.take();
            self.tallies.take();
        }
        if !self.connection.is_autocommit() {
            let rolled_back = self.execute("ROLLBACK", []);
            return outcome.and_then(|value| rolled_back.map(|_| value));
        }
        outcome
    }

    fn require_same_file(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), file::QueueFile::require_in_place)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    /// Visits rows until `visit` returns `false`.
    fn scan(&self, sql: &str, params: impl Params, mut visit: impl FnMut(&Row) -> Result<bool>) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()?
            && visit(row)?
        {}
        Ok(())
    }

    fn each(&self, sql: &str, params: impl Params, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        self.scan(sql, params, |row| visit(row).map(|()| true))
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.each(sql, params, |row| read(row).map(|value| values.push(value)))?;
        Ok(values)
    }

    fn first<T>(&self, sql: &str, params: impl Params, read: impl FnOnce(&Row) -> Result<T>) -> Result<Option<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        statement.query(params)?.next()?.map(read).transpose()
    }

    fn column<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| Ok(row.get(0)?))
    }

    /// The one value of a query that always has a row.
    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_one(params, |row| row.get(0))?)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // A file moved into this one's place would be corrupted by the old file's WAL, so that is left empty.
        if self.require_same_file().is_err() {
            let _ = self.wait_at_most(open::LEAST_READ_PATIENCE);
            let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }
}

#[cfg(test)]
mod tests;
