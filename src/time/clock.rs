//! Where the queue reads the time.

use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use chrono::Utc;

use super::span::Span;
use super::timestamp::Timestamp;

/// What a server's clock last said, and when. This machine's own may be wrong, or be set at any moment.
static READING: Mutex<Option<(Timestamp, Instant)>> = Mutex::new(None);
static ASK_SERVER: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

/// From now on, this process goes by a server's clock, which has just said `now`.
pub fn follow(now: Timestamp) {
    if let Ok(mut reading) = READING.lock() {
        *reading = Some((now, Instant::now()));
    }
}

impl Timestamp {
    /// The time on the queue's server, once one has been reached, and otherwise on this machine.
    pub fn now() -> Self {
        followed().unwrap_or_else(|| Self::from_millis(Utc::now().timestamp_millis()))
    }
}

fn followed() -> Option<Timestamp> {
    let (then, at) = (*READING.lock().ok()?)?;
    Some(then + Span::from_millis(at.elapsed().as_millis().try_into().ok()?))
}

/// Says how to reach the server, for a time that is needed before the queue is open.
pub fn ask_server_with(ask: impl Fn() + Send + Sync + 'static) {
    let _ = ASK_SERVER.set(Box::new(ask));
}

/// The time from which `tomorrow` or `30m` counts. Such words may be read before the queue is
/// opened, so this may have to ask the server.
pub fn queue_time() -> Timestamp {
    static ASKED: std::sync::Once = std::sync::Once::new();
    if let Some(ask) = ASK_SERVER.get().filter(|_| followed().is_none()) {
        ASKED.call_once(ask);
    }
    Timestamp::now()
}

#[derive(Clone, Debug)]
pub enum Clock {
    System,
    /// A clock that a unit test sets. The shipped binary cannot be told the time.
    #[cfg(test)]
    Manual(std::sync::Arc<std::sync::Mutex<Timestamp>>),
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        match self {
            Self::System => Timestamp::now(),
            #[cfg(test)]
            Self::Manual(now) => *now.lock().unwrap(),
        }
    }
}

#[cfg(test)]
impl Clock {
    pub fn manual(start: Timestamp) -> Self {
        Self::Manual(std::sync::Arc::new(start.into()))
    }

    pub fn set(&self, to: Timestamp) {
        let Self::Manual(now) = self else {
            panic!("the system clock cannot be set")
        };
        *now.lock().unwrap() = to;
    }
}
