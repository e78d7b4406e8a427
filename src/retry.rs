//! Trying again after an error that may pass: a busy queue, or a server that does not answer.

use std::time::{Duration, Instant};

use crate::error::{Code, Result};

/// How soon a server that could not be reached is tried again.
pub const PAUSE: Duration = Duration::from_millis(200);

/// Turns an error that may pass into `None`, for a caller whose own loop will try again.
pub fn unless_transient<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code.is_transient() => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Waits out a busy queue, and a server that does not answer.
pub fn until_answered<T>(attempt: impl FnMut() -> Result<T>) -> Result<T> {
    until(None, attempt)
}

/// Waits out a busy queue, but fails at once if the server does not answer.
pub fn while_busy<T>(attempt: impl FnMut() -> Result<T>) -> Result<T> {
    until(Some(Instant::now()), attempt)
}

/// Waits out a busy queue for as long as it takes, and a silent server only until the `deadline`.
pub fn until<T>(deadline: Option<Instant>, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let has_time = || deadline.is_none_or(|end| Instant::now() < end);
    loop {
        match attempt() {
            // The attempt has already waited for the lock, so it needs no pause.
            Err(error) if error.code == Code::Busy => {}
            Err(error) if error.code.is_transient() && has_time() => std::thread::sleep(PAUSE),
            outcome => return outcome,
        }
    }
}

/// A command that follows the queue outlasts a restart of the server, and a single read does not.
pub fn if_following<T>(follows: bool, mut read: impl FnMut() -> Result<T>) -> Result<T> {
    if follows {
        until_answered(read)
    } else {
        read()
    }
}
