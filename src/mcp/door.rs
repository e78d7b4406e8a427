//! How each call reaches the queue.
//!
//! A file is opened for each call, so that an idle server holds no WAL. A connection to PostgreSQL is
//! kept, because a login costs more than most calls.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::transport::Invocation;
use crate::error::{Code, Error, Result};
use crate::model::Context;
use crate::queue::{Access, Queue};
use crate::time::Span;

/// How long a call waits for the write lock before it looks whether it was cancelled.
const LOCK_SLICE_MILLIS: i64 = 200;

pub struct Door {
    /// Its timeout is one slice of the `patience`.
    pub access: Access,
    patience: Duration,
    kept: Mutex<Option<Queue>>,
}

impl Door {
    pub fn new(mut access: Access) -> Self {
        let patience = access.busy_timeout.duration();
        access.busy_timeout = (access.busy_timeout).min(Span::from_millis(LOCK_SLICE_MILLIS));
        Self {
            access,
            patience,
            kept: Mutex::default(),
        }
    }

    /// A missing file counts as an empty queue.
    pub fn whoami(&self) -> Result<Context> {
        if self.access.is_missing() {
            return self.access.scratch()?.whoami();
        }
        self.enter(&Invocation::default(), Queue::whoami)
    }

    /// Runs `work`, and again for as long as the queue is busy and the client still waits.
    pub fn enter<T>(&self, call: &Invocation, work: impl Fn(&Queue) -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let may_wait = |error: &Error| {
            error.code == Code::Busy && started.elapsed() < self.patience && !call.is_cancelled()
        };
        let kept = &mut *self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let mut queue = loop {
            match kept.take().map_or_else(|| self.access.open(), Ok) {
                Err(error) if may_wait(&error) => {}
                opened => break opened?,
            }
        };
        queue.cancel_on(call.cancelled.clone());
        let outcome = loop {
            match work(&queue) {
                Err(error) if may_wait(&error) => {}
                outcome => break outcome,
            }
        };
        // After a failure, such as a schema that was replaced, the next call starts afresh.
        let failure = outcome
            .as_ref()
            .err()
            .filter(|error| !error.code.is_refusal());
        *kept = (queue.is_remote() && failure.is_none()).then_some(queue);
        outcome
    }
}
