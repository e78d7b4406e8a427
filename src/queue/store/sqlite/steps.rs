//! Counting SQLite's work, for tests that guard a cost without a clock.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr;

use rusqlite::ffi::sqlite3_progress_handler;

use super::Sqlite;
use crate::queue::store::Store;

thread_local!(static STEPS: Cell<u64> = const { Cell::new(0) });

extern "C" fn count(_: *mut c_void) -> c_int {
    STEPS.set(STEPS.get() + 1);
    0
}

impl Store {
    pub(super) fn sqlite(&self) -> &Sqlite {
        (&*self.backend as &dyn Any).downcast_ref().unwrap()
    }

    /// How many instructions SQLite's virtual machine runs during `work`.
    pub fn count_steps(&self, work: impl FnOnce()) -> u64 {
        // SAFETY: the connection is open, and the handler uses no argument.
        unsafe {
            sqlite3_progress_handler(
                self.sqlite().connection.handle(),
                1,
                Some(count),
                ptr::null_mut(),
            )
        };
        STEPS.set(0);
        work();
        STEPS.get()
    }
}
