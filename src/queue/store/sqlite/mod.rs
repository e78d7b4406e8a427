//! The queue in an SQLite file.
//!
//! `file` has all that is about the file itself: opening, formats, locks, sharing and backup. Each
//! other file implements one part of `Backend`.

mod failure;
mod file;
mod logins;
mod maintenance;
mod room;
mod statements;
mod transaction;

use std::cell::{Cell, OnceCell};
use std::time::Duration;

pub use file::{is_missing, reserve, write_whole};
pub use logins::share_folder;
use rusqlite::Connection;
use rusqlite::types::FromSql;

use self::file::open;
use super::backend::Backend;
use crate::error::Result;
use crate::model::Account;

pub struct Sqlite {
    connection: Connection,
    /// `None` for a scratch queue.
    file: Option<file::QueueFile>,
    busy_timeout: Duration,
    /// The owner is looked up once, because the user database may be on the network.
    owner: OnceCell<Account>,
    room: Cell<room::Room>,
}

impl Backend for Sqlite {}

impl Sqlite {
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
