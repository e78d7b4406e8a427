//! Beginning and ending transactions in a file, where one writer at a time has the whole queue.

use std::time::{Duration, Instant};

use super::Sqlite;
use super::file::{QueueFile, format, open};
use crate::error::Result;
use crate::model::{Account, Counters};
use crate::queue::store::backend::{
    Begin, Begun, Failed, Lock, Logins, News, QueryKind, Statements, Transactions,
};
use crate::queue::store::bells::{Announcement, BellState, Bells};
use crate::queue::store::caller::{CallerRow, Credential};
use crate::queue::store::columns::{Value, damaged};

impl Transactions for Sqlite {
    fn is_remote(&self) -> bool {
        false
    }

    fn transact(
        &self,
        begin: Begin,
        _: &dyn Fn(i64) -> Result<Account>,
        work: &mut dyn FnMut(Begun) -> Result<Announcement, Failed>,
    ) -> Result<(), Failed> {
        let asked = Instant::now();
        let announcement = self.locked(begin.lock, begin.keep, || {
            let caller = self.caller(begin.credential)?;
            Ok(work(Begun {
                caller,
                waited: asked.elapsed(),
                turn: None,
            })?)
        })?;
        if let Some(file) = self.file.as_ref().filter(|_| begin.keep) {
            file.ring(&announcement.bells);
            self.keep_reserve();
        }
        Ok(())
    }

    fn counters(&self) -> Result<Counters> {
        let sql = "SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0)";
        let last_id_of = |table: &str| self.value(sql, [table]);
        Ok(Counters {
            tasks: last_id_of("tasks")?,
            log: last_id_of("log")?,
            notices: last_id_of("notices")?,
        })
    }

    fn set_counters(&self, counters: Counters) -> Result<()> {
        self.execute("DELETE FROM sqlite_sequence", &[])?;
        self.execute(
            "INSERT INTO sqlite_sequence (name, seq) VALUES ('tasks', ?), ('log', ?), ('notices', ?)",
            &[counters.tasks, counters.log, counters.notices].map(Value::Integer),
        )
    }
}

impl News for Sqlite {
    fn version(&self, _: &Bells) -> Result<i64> {
        self.require_same_file()?;
        self.value("PRAGMA data_version", [])
    }

    fn listen(&self, bells: &Bells) -> BellState {
        let file = self.file.as_ref();
        file.map_or(BellState::Inaudible, |file| file.listen(bells))
    }
}

impl Sqlite {
    /// A login owns the file if its Unix user does, and a key if its account is named after that user.
    fn caller(&self, credential: Credential) -> Result<CallerRow> {
        let ((sql, value), mut caller) = (CallerRow::query(&credential), None);
        self.query(QueryKind::Read, &sql, &[value], &mut |row| {
            let is_owner = match credential {
                Credential::Login { uid, .. } => uid == self.owner_uid(),
                Credential::Secret(..) => row.get::<Option<Account>>(1)? == Some(self.owner()),
            };
            caller = Some(CallerRow::read(row, is_owner)?);
            Ok(false)
        })?;
        caller.ok_or_else(|| damaged("its settings are missing"))
    }

    pub fn locked<T>(&self, lock: Lock, keep: bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match lock {
            Lock::None => self.transaction("BEGIN", false, work),
            Lock::Leases | Lock::Rows | Lock::Queue => {
                self.with_side_lock(|| self.transaction("BEGIN IMMEDIATE", keep, work))
            }
        }
    }

    pub(super) fn with_side_lock<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let _guard = self
            .file
            .as_ref()
            .map(|file| file.take_side_lock(self.busy_timeout))
            .transpose()?;
        self.wait_at_most(self.busy_timeout.saturating_sub(started.elapsed()))?;
        let outcome = work();
        self.wait_at_most(self.busy_timeout.max(open::LEAST_READ_PATIENCE))?;
        outcome
    }

    pub(super) fn wait_at_most(&self, timeout: Duration) -> Result<()> {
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

    pub(super) fn require_same_file(&self) -> Result<()> {
        self.file
            .as_ref()
            .map_or(Ok(()), QueueFile::require_in_place)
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
