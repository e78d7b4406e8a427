//! The queue in an SQLite file.
//!
//! It runs the SQL of `tables` as it is written. `file` has all that is about the file itself:
//! opening, formats, locks, sharing and backup. `room` keeps a full disk from stopping a purge. This
//! file has statements and transactions.

mod failure;
mod file;
mod room;
mod upkeep;
mod writers;

use std::cell::{Cell, OnceCell};
use std::path::Path;
use std::time::{Duration, Instant};

pub use file::{is_missing, reserve, write_whole};
use rusqlite::types::{Assign, FromSql, ToSql, ValueRef};
use rusqlite::{Connection, params_from_iter};

use self::file::{format, open};
use super::Lock;
use super::bells::{Bells, Hearing};
use super::columns::Value;
use super::query::{Row, Visit};
use crate::error::Result;
use crate::model::Account;

pub struct Sqlite {
    connection: Connection,
    /// `None` for a scratch queue.
    file: Option<file::QueueFile>,
    busy_timeout: Duration,
    /// Looked up once, because the user database may be on the network.
    owner: OnceCell<Account>,
    room: Cell<room::Room>,
}

impl ToSql for Value<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let set;
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
            Self::Integers(numbers) => {
                set = serde_json::to_vec(numbers).unwrap_or_default();
                ValueRef::Text(&set)
            }
            Self::Texts(texts) => {
                set = serde_json::to_vec(texts).unwrap_or_default();
                ValueRef::Text(&set)
            }
        };
        value.to_sql(assign)
    }
}

fn value_of(value: ValueRef<'_>) -> Value<'_> {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Text(number.to_string().into()),
        ValueRef::Text(text) => match str::from_utf8(text) {
            Ok(text) => Value::Text(text.into()),
            Err(_) => Value::Bytes(text),
        },
        ValueRef::Blob(bytes) => Value::Bytes(bytes),
    }
}

impl Sqlite {
    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| file.path.as_path())
    }

    pub fn owner(&self) -> Account {
        self.owner
            .get_or_init(|| super::unix_account(self.owner_uid()))
            .clone()
    }

    pub fn transact<T>(
        &self,
        lock: Lock,
        keep: bool,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        match lock {
            Lock::None => self.transaction("BEGIN", false, work),
            Lock::Leases | Lock::Rows | Lock::Queue => {
                self.in_turn(|| self.transaction("BEGIN IMMEDIATE", keep, work))
            }
        }
    }

    /// A number that differs after each commit by another process.
    pub fn data_version(&self) -> Result<i64> {
        self.require_same_file()?;
        self.value("PRAGMA data_version", [])
    }

    pub fn ring(&self, bells: &Bells) {
        if let Some(file) = &self.file {
            file.ring(bells);
        }
    }

    pub fn hearing(&self, bells: &Bells) -> Hearing {
        self.file
            .as_ref()
            .map_or(Hearing::Deaf, |file| file.hearing(bells))
    }

    fn in_turn<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let _turn = self
            .file
            .as_ref()
            .map(|file| file.take_turn(self.busy_timeout))
            .transpose()?;
        self.wait_at_most(self.busy_timeout.saturating_sub(started.elapsed()))?;
        let outcome = work();
        self.wait_at_most(self.busy_timeout.max(open::LEAST_READ_PATIENCE))?;
        outcome
    }

    fn wait_at_most(&self, timeout: Duration) -> Result<()> {
        Ok(self
            .connection
            .busy_timeout(timeout.min(Duration::from_millis(i32::MAX as u64)))?)
    }

    fn transaction<T>(
        &self,
        begin: &str,
        keep: bool,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.require_same_file()?;
        self.execute(begin, &[])?;
        // Workers outlive upgrades, so the format is checked every time.
        let outcome = format::require_current(self)
            .and_then(|()| work())
            .and_then(|value| {
                if keep {
                    self.require_room()?;
                    self.require_same_file()?;
                    self.execute("COMMIT", &[])?;
                }
                Ok(value)
            });
        if !self.connection.is_autocommit() {
            let rolled_back = self.execute("ROLLBACK", &[]);
            return outcome.and_then(|value| rolled_back.and(Ok(value)));
        }
        outcome
    }

    fn require_same_file(&self) -> Result<()> {
        self.file
            .as_ref()
            .map_or(Ok(()), file::QueueFile::require_in_place)
    }

    pub fn execute(&self, sql: &str, values: &[Value]) -> Result<()> {
        self.execute_for_each(sql, [Ok(values)])
    }

    pub fn execute_for_each<'a>(
        &self,
        sql: &str,
        rows: impl IntoIterator<Item = Result<impl AsRef<[Value<'a>]>>>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for row in rows {
            statement.execute(params_from_iter(row?.as_ref()))?;
        }
        Ok(())
    }

    /// Many rows go in one statement, which opens each index once and keeps its place in it.
    pub fn insert<'a>(
        &self,
        into: &str,
        names: &[&str],
        ending: &str,
        rows: impl Iterator<Item = Result<Vec<Value<'a>>>>,
    ) -> Result<()> {
        const ROWS_TOGETHER: usize = 50;
        let values = rows.collect::<Result<Vec<_>>>()?;
        let marks = format!("({})", vec!["?"; names.len()].join(", "));
        let (sets, rest) = values.as_chunks::<ROWS_TOGETHER>();
        let statement = |rows| {
            let marks = vec![marks.as_str(); rows].join(", ");
            let sql = format!("{into} ({}) VALUES {marks} {ending}", names.join(", "));
            self.connection.prepare_cached(&sql)
        };
        if !sets.is_empty() {
            let mut statement = statement(ROWS_TOGETHER)?;
            for set in sets {
                statement.execute(params_from_iter(set.iter().flatten()))?;
            }
        }
        if !rest.is_empty() {
            let mut statement = statement(1)?;
            for row in rest {
                statement.execute(params_from_iter(row))?;
            }
        }
        Ok(())
    }

    pub fn scan(&self, sql: &str, values: &[Value], visit: Visit) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params_from_iter(values))?;
        while let Some(row) = rows.next()? {
            let width = row.as_ref().column_count();
            let mut values = Vec::with_capacity(width);
            for place in 0..width {
                values.push(value_of(row.get_ref(place)?));
            }
            if !visit(&Row(&values))? {
                break;
            }
        }
        Ok(())
    }

    /// Gives SQL the function `has_term`, of two numbers and a text.
    pub fn define_has_term(
        &self,
        test: impl Fn(usize, usize, &str) -> bool + Send + 'static,
    ) -> Result<()> {
        let flags = rusqlite::functions::FunctionFlags::SQLITE_UTF8;
        Ok(self
            .connection
            .create_scalar_function("has_term", 3, flags, move |call| {
                let (term, place) = (call.get::<u32>(0)? as usize, call.get::<u32>(1)? as usize);
                Ok(call
                    .get_raw(2)
                    .as_str()
                    .is_ok_and(|text| test(term, place, text)))
            })?)
    }

    /// The one value of a query that always has a row.
    fn value<T: FromSql>(&self, sql: &str, params: impl rusqlite::Params) -> Result<T> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_one(params, |row| row.get(0))?)
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        // A file moved into this one's place would be corrupted by the old file's WAL, so that is left empty.
        if self.require_same_file().is_err() {
            let _ = self.wait_at_most(open::LEAST_READ_PATIENCE);
            let _ = self
                .connection
                .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }
}

#[cfg(test)]
mod steps;
#[cfg(test)]
mod tests;
