//! Room on the disk: taking none that the file lacks, and giving it back.
//!
//! A commit goes to the WAL, and the file grows only at a later checkpoint. If there were no room for
//! that, the WAL could never be emptied, and so no purge could write. Such a commit is refused.

use std::time::Duration;

use super::file::{open, reserve};
use super::{Sqlite, failure};
use crate::error::Result;

/// SQLite's cache holds up to half of this in changes that are not yet in the WAL.
const UNWRITTEN_BYTES: u64 = 4 << 20;
/// Writers wait while the WAL is cut short, so its readers are waited for only this long.
const READERS_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Room {
    #[default]
    Unchecked,
    /// This process has seen to the reserve.
    Reserved,
    /// A purge may take all that there is.
    BeingMade,
}

impl Sqlite {
    /// Comes just before a commit.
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

    /// Comes after a commit.
    pub fn keep_reserve(&self) {
        if let (Some(path), Room::Unchecked) = (self.path(), self.room.get()) {
            self.room.set(Room::Reserved);
            reserve::keep(path, false);
        }
    }

    /// From now on it keeps no room back, and writes no temporary file, whose disk may be the full one.
    pub fn start_making_room(&self) -> Result<()> {
        self.room.set(Room::BeingMade);
        Ok(self
            .connection
            .execute_batch("PRAGMA temp_store = MEMORY")?)
    }

    pub fn has_free_pages(&self) -> Result<bool> {
        self.value("PRAGMA freelist_count", [])
    }

    /// Hands up to `pages` free pages back to the file system, and says whether any are left.
    pub fn shrink(&self, pages: usize) -> Result<bool> {
        let before: i64 = self.value("PRAGMA freelist_count", [])?;
        self.run_pragma(&format!("incremental_vacuum({pages})"))?;
        let left: i64 = self.value("PRAGMA freelist_count", [])?;
        Ok(0 < left && left < before)
    }

    /// Moves the WAL into the file, so that the WAL's room is used again and the file itself can
    /// shrink while workers keep it open. It waits for nobody.
    pub fn checkpoint(&self) -> Result<()> {
        self.run_pragma("wal_checkpoint(PASSIVE)")
    }

    /// As `checkpoint`, and it frees the WAL's own room unless somebody goes on reading. Closing the
    /// file would do the same, and hide a failure.
    pub fn empty_wal(&self) -> Result<()> {
        self.wait_at_most(READERS_PATIENCE)?;
        let outcome = self.run_pragma("wal_checkpoint(TRUNCATE)");
        self.wait_at_most(self.busy_timeout.max(open::LEAST_READ_PATIENCE))?;
        outcome
    }

    fn run_pragma(&self, pragma: &str) -> Result<()> {
        self.scan(&format!("PRAGMA {pragma}"), &[], &mut |_| Ok(true))
    }
}
