//! Opening, creating and upgrading the file.

use std::path::Path;
use std::sync::Once;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, ffi};

use super::{QueueFile, format, is_missing, no_queue, side_files};
use crate::error::{Code, Error, Result};
use crate::queue::store::sqlite::Sqlite;

/// The last process to close the file locks it for a moment. A read waits that out, even with no `--busy-timeout`.
pub const LEAST_READ_PATIENCE: Duration = Duration::from_secs(5);

/// Makes the settings that hold for the whole process, before its first connection.
fn set_up_sqlite() {
    static ONCE: Once = Once::new();
    // SAFETY: every other use of SQLite comes after this one, and each option has the integers that it takes.
    ONCE.call_once(|| unsafe {
        // Statistics that nobody reads would take a lock for each allocation.
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0);
        // The lookaside takes a dozen pages to set up, and SQLite compiles no cached statement in it.
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_LOOKASIDE, 0, 0);
        side_files::take_over_from_sqlite();
    });
}

impl Sqlite {
    /// Returns the store, and whether this call created it.
    pub fn open(path: &Path, create: bool, busy_timeout: Duration) -> Result<(Self, bool)> {
        Self::open_at_format(path, create, busy_timeout, format::MIGRATIONS)
    }

    pub fn open_at_format(
        path: &Path,
        create: bool,
        timeout: Duration,
        steps: &[&str],
    ) -> Result<(Self, bool)> {
        if is_missing(path) {
            if !create {
                return Err(no_queue(path));
            }
            QueueFile::create(path, timeout)?;
        }
        let file = QueueFile::existing(path)?;
        let name_the_file = |error: Error| error.at(path.display());
        let store = Self::connect(Some(file), timeout).map_err(name_the_file)?;
        let version = store.inspect(steps.len()).map_err(name_the_file)?;
        if version == 0 && !create {
            return Err(no_queue(path));
        }
        store.configure().map_err(name_the_file)?;
        if version == steps.len() && store.is_in_wal_mode()? {
            return Ok((store, false));
        }
        let upgraded = store.with_side_lock(|| store.upgrade(steps));
        Ok((store, upgraded.map_err(name_the_file)? == 0))
    }

    /// An empty queue that is gone when it is dropped.
    pub fn scratch() -> Result<Self> {
        let store = Self::connect(None, Duration::ZERO)?;
        store.configure()?;
        format::migrate(&store, format::MIGRATIONS)?;
        Ok(store)
    }

    fn connect(file: Option<QueueFile>, busy_timeout: Duration) -> Result<Self> {
        set_up_sqlite();
        let path = file.as_ref().map_or(Path::new(""), |file| &file.path);
        let connection = Connection::open_with_flags(
            path,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        // Otherwise SQLite compiles a query again whenever a value that it compares with an index is bound.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.set_prepared_statement_cache_capacity(64);
        let store = Self {
            connection,
            file,
            busy_timeout,
            owner: Default::default(),
            room: Default::default(),
        };
        store.wait_at_most(busy_timeout.max(LEAST_READ_PATIENCE))?;
        Ok(store)
    }

    /// Reads the format. If the file is refused, closing it must not checkpoint another program's WAL into it.
    fn inspect(&self, newest: usize) -> Result<usize> {
        let snapshot = self.connection.unchecked_transaction()?;
        let version = format::version(self, newest);
        drop(snapshot);
        let has_frames = |file: &QueueFile| file.wal_bytes() > 0;
        if version.is_err() && self.file.as_ref().is_some_and(has_frames) {
            self.connection
                .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        }
        version
    }

    fn configure(&self) -> Result<()> {
        // On macOS a plain fsync stops at the drive's cache. The size limit shrinks the WAL after a large import.
        Ok(self.connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON; \
             PRAGMA trusted_schema = OFF; PRAGMA journal_size_limit = 8388608",
        )?)
    }

    fn is_in_wal_mode(&self) -> Result<bool> {
        Ok(self.value::<String>("PRAGMA journal_mode", [])? == "wal")
    }

    fn upgrade(&self, steps: &[&str]) -> Result<usize> {
        let started = Instant::now();
        // These switches ignore the busy timeout, and another process may be reading the header.
        while let Err(error) = self.switch_to_wal() {
            if error.code != Code::Busy || started.elapsed() > self.busy_timeout {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        format::migrate(self, steps)
    }

    fn switch_to_wal(&self) -> Result<()> {
        if self.inspect(usize::MAX)? == 0 && !self.is_in_wal_mode()? {
            // Both can be chosen only for a blank file. A commit changes a few bytes in each of a dozen pages, so small
            // pages leave less to sync. The vacuum lets a purge give space back a little at a time.
            self.connection
                .execute_batch("PRAGMA page_size = 1024; PRAGMA auto_vacuum = INCREMENTAL")?;
        }
        if self.value::<String>("PRAGMA journal_mode = WAL", [])? == "wal" {
            return Ok(());
        }
        Err(Error::new(
            Code::Io,
            "its file system does not support SQLite's WAL mode",
        )
        .hint("use a local disk"))
    }
}
