//! Room on the disk: taking none that the file lacks, and giving it back.
//!
//! A commit goes to the WAL, and the file grows only at a later checkpoint. If there were no room for
//! that, the WAL could never be emptied, and so no purge could write. Such a commit is refused.

use std::path::Path;
use std::time::Duration;

use super::file::{open, reserve};
use super::{Room, Sqlite, failure};
use crate::error::Result;
use crate::queue::store::backend::{DatabaseFile, QueryKind, Statements};

/// SQLite's cache holds up to half of this in changes that are not yet in the WAL.
const UNWRITTEN_BYTES: u64 = 4 << 20;
/// Writers wait while the WAL is cut short, so its readers are waited for only this long.
const READERS_PATIENCE: Duration = Duration::from_millis(200);

impl Sqlite {
    /// Refuses the commit that is about to be made, if the file could not grow to hold it.
    pub(super) fn require_room(&self) -> Result<()> {
        let Some(file) = (self.file.as_ref()).filter(|_| self.room.get() != Room::BeingMade) else {
            return Ok(());
        };
        let lacks = |bytes| reserve::free_bytes(&file.path).is_some_and(|free| free < bytes);
        if !lacks(file.wal_bytes() + UNWRITTEN_BYTES) {
            return Ok(());
        }
        self.connection.cache_flush()?;
        let [pages, page_bytes] = ["PRAGMA page_count", "PRAGMA page_size"]
            .map(|pragma| self.value::<u32>(pragma, []).map(u64::from));
        let present = file.path.metadata().map_or(0, |found| found.len());
        if lacks((pages? * page_bytes?).saturating_sub(present)) {
            return Err(failure::full());
        }
        Ok(())
    }

    /// Makes sure of the reserve, after the first commit of this process.
    pub fn keep_reserve(&self) {
        if let (Some(path), Room::Unchecked) = (self.path(), self.room.get()) {
            self.room.set(Room::Reserved);
            reserve::keep(path, false);
        }
    }

    fn run_pragma(&self, pragma: &str) -> Result<()> {
        let sql = format!("PRAGMA {pragma}");
        self.query(QueryKind::Write, &sql, &[], &mut |_| Ok(true))
    }
}

impl DatabaseFile for Sqlite {
    fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|file| file.path.as_path())
    }

    fn copy_to(&self, target: &Path, replace: bool) -> Result<()> {
        self.back_up(target, replace)
    }

    fn start_making_room(&self) -> Result<()> {
        self.room.set(Room::BeingMade);
        Ok(self
            .connection
            .execute_batch("PRAGMA temp_store = MEMORY")?)
    }

    fn has_free_pages(&self) -> Result<bool> {
        self.value("PRAGMA freelist_count", [])
    }

    fn shrink(&self, pages: usize) -> Result<bool> {
        let before: i64 = self.value("PRAGMA freelist_count", [])?;
        self.run_pragma(&format!("incremental_vacuum({pages})"))?;
        let left: i64 = self.value("PRAGMA freelist_count", [])?;
        Ok(0 < left && left < before)
    }

    fn checkpoint(&self) -> Result<()> {
        self.run_pragma("wal_checkpoint(PASSIVE)")
    }

    fn empty_wal(&self) -> Result<()> {
        self.wait_at_most(READERS_PATIENCE)?;
        let outcome = self.run_pragma("wal_checkpoint(TRUNCATE)");
        self.wait_at_most(self.busy_timeout.max(open::LEAST_READ_PATIENCE))?;
        outcome
    }
}
