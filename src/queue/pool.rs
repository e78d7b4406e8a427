//! The connections of a server, each of which serves one call at a time, for any caller.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::store::Store;
use super::{Access, Queue};
use crate::error::{Code, Result};
use crate::time::Span;

/// How long a call waits for the write lock before it looks whether it was cancelled.
const LOCK_SLICE: Span = Span::from_millis(200);

/// A pool is for one location, and has at most as many connections as it has had calls at once.
pub struct Pool {
    idle: Mutex<Vec<Store>>,
    keeps_files_open: bool,
}

impl Pool {
    /// A connection to PostgreSQL is always kept, because a login costs more than most calls.
    pub fn new(keeps_files_open: bool) -> Self {
        Self {
            idle: Mutex::default(),
            keeps_files_open,
        }
    }

    /// Runs `work`, and again for as long as the queue is busy and the caller still waits. Once
    /// `cancelled` is set, a call that waits for the write lock does nothing.
    pub fn run<T>(
        &self,
        access: &Access,
        cancelled: &Arc<AtomicBool>,
        work: impl Fn(&Queue) -> Result<T>,
    ) -> Result<T> {
        let (started, patience) = (Instant::now(), access.busy_timeout.duration());
        let still_waits = || started.elapsed() < patience && !cancelled.load(Ordering::Relaxed);
        let access = Access {
            busy_timeout: access.busy_timeout.min(LOCK_SLICE),
            ..access.clone()
        };
        let mut kept = self.idle().pop().map(|store| access.on(store));
        let outcome = loop {
            let opened = kept.take().map_or_else(|| access.open(), Ok);
            let outcome = opened.and_then(|mut queue| {
                queue.cancelled = Some(Arc::clone(cancelled));
                work(kept.insert(queue))
            });
            match outcome {
                Err(error) if error.code == Code::Busy && still_waits() => {}
                outcome => break outcome,
            }
        };
        match &outcome {
            Err(error) if !error.code.is_refusal() && error.code != Code::Busy => self.close_idle(),
            _ => {
                let kept = kept.filter(|queue| self.keeps_files_open || queue.is_remote());
                self.idle().extend(kept.map(|queue| queue.store));
            }
        }
        outcome
    }

    /// After a failure every call starts afresh. A connection to a file that was replaced must not
    /// linger, since it would share its side files with the new one.
    pub fn close_idle(&self) {
        self.idle().clear();
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Store>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
