//! Keeping a worker in the register. It enters with its first claim, or once it starts to wait, so
//! that a run which finds nothing writes nothing.

use std::time::{Duration, Instant};

use crate::time::Timestamp;
use crate::worker::config::{Config, RunMode};

/// A turn that is made anyway carries a heartbeat once this long has passed, which spares a worker
/// that renews its leases any transaction for heartbeats alone.
pub const EARLIEST_BEAT: Duration = Duration::from_secs(5);
/// A heartbeat is due just after a renewal of the default lease, so that the renewal carries it.
pub const LATEST_BEAT: Duration = Duration::from_secs(21);

pub struct Registration {
    pub started_at: Timestamp,
    /// When the register last heard, and whether it was told that this worker stays.
    pub told: Option<(Instant, bool)>,
    /// Whether the worker has found nothing to claim, and stays for more.
    pub is_waiting: bool,
}

impl Registration {
    pub fn new(config: &Config, started_at: Timestamp) -> Self {
        Self {
            started_at,
            told: (config.mode == RunMode::Detached).then_some((Instant::now(), true)),
            is_waiting: false,
        }
    }

    pub fn is_registered(&self) -> bool {
        self.told.is_some()
    }

    /// Whether the register's entry is older than `age`, is wrong about `stays`, or is missing
    /// although the worker waits.
    pub fn is_stale(&self, age: Duration, stays: bool, now: Instant) -> bool {
        match self.told {
            Some((at, told)) => told != stays || at + age <= now,
            None => self.is_waiting,
        }
    }
}
