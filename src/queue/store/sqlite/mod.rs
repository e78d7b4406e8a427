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
    room: Cell<Room>,
}

/// How a process stands with the room that is kept on the disk for a purge.
#[derive(Clone, Copy, Default, PartialEq)]
enum Room {
    #[default]
    Unchecked,
    /// This process has seen to the reserve.
    Reserved,
    /// A purge may take all that there is.
    BeingMade,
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

#[cfg(test)]
mod steps;
#[cfg(test)]
mod tests;
