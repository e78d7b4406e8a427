//! The file's format version, and the migrations that lead to it.

use crate::error::{Code, Error, Result};
use crate::queue::store::sqlite::{Sqlite, failure};

/// "clmq" in ASCII.
const APPLICATION_ID: i32 = 0x636c_6d71;

/// The step at index `n` takes a file from format `n` to format `n + 1`. A released step never changes.
pub const MIGRATIONS: &[&str] = &[
    include_str!("format_1.sql"),
    concat!(
        include_str!("format_2.sql"),
        include_str!("format_2_history.sql")
    ),
    include_str!("format_3.sql"),
];
pub const FORMAT_2_HISTORY: &str = include_str!("format_2_history.sql");

/// The file's format, which is 0 while it is blank. Refuses another program's file, and one that is too new.
pub fn version(store: &Sqlite, newest: usize) -> Result<usize> {
    let version: i32 = store.value("PRAGMA user_version", [])?;
    match (
        store.value("PRAGMA application_id", [])?,
        usize::try_from(version),
    ) {
        (APPLICATION_ID, Ok(version)) if version > newest => Err(too_new(version, newest)),
        (APPLICATION_ID, Ok(version @ 1..)) => Ok(version),
        (0, Ok(0)) if store.value("SELECT count(*) = 0 FROM sqlite_schema", [])? => Ok(0),
        _ => Err(failure::foreign("it is another program's SQLite database")),
    }
}

pub fn require_current(store: &Sqlite) -> Result<()> {
    match store
        .value::<i32>("PRAGMA user_version", [])?
        .unsigned_abs() as usize
    {
        version if version == MIGRATIONS.len() => Ok(()),
        version if version > MIGRATIONS.len() => Err(too_new(version, MIGRATIONS.len())),
        version => Err(failure::damaged(format!(
            "its format went back to {version} while it was open"
        ))),
    }
}

/// Brings the file up to date, and returns the format that it had. That is read under the write lock, because
/// another process may have got there first.
pub fn migrate(store: &Sqlite, steps: &[&str]) -> Result<usize> {
    // Otherwise dropping a table that was built anew would delete every row that refers to it.
    store
        .connection
        .pragma_update(None, "foreign_keys", false)?;
    let found = run_steps(store, steps);
    store.connection.pragma_update(None, "foreign_keys", true)?;
    found
}

fn run_steps(store: &Sqlite, steps: &[&str]) -> Result<usize> {
    let transaction = rusqlite::Transaction::new_unchecked(
        &store.connection,
        rusqlite::TransactionBehavior::Immediate,
    )?;
    let found = version(store, steps.len())?;
    if found < steps.len() {
        for step in steps.iter().skip(found) {
            transaction.execute_batch(step)?;
        }
        transaction.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}",
            steps.len()
        ))?;
    }
    transaction.commit()?;
    Ok(found)
}

fn too_new(version: usize, newest: usize) -> Error {
    Error::new(
        Code::TooNew,
        format!(
            "the queue file has format {version}, and this claimq knows formats up to {newest}"
        ),
    )
    .hint("a newer claimq wrote it; upgrade claimq here")
}
