//! Keeping a worker in the register. It enters with its first claim, or once it starts to wait, so
//! that a run which finds nothing writes nothing.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::state::Dispatcher;
use crate::error::{Code, Result};
use crate::model::{Outlook, Worker};
use crate::queue::Heartbeat;
use crate::worker::config::RunMode;

/// A turn that is made anyway carries a heartbeat once this long has passed, which spares a worker
/// that renews its leases any transaction for heartbeats alone.
pub const EARLIEST_BEAT: Duration = Duration::from_secs(5);
/// A heartbeat is due just after a renewal of the default lease, so that the renewal carries it.
pub const LATEST_BEAT: Duration = Duration::from_secs(21);

impl Dispatcher<'_, '_> {
    fn outlook(&self) -> Outlook {
        match self.config.mode {
            _ if self.launcher.is_stopping() || self.is_halted() => Outlook::Stopping,
            RunMode::Forever | RunMode::WhileNeeded => Outlook::Stays,
            RunMode::Once | RunMode::Drain | RunMode::UntilDone => Outlook::Batch,
        }
    }

    /// Whether the register's entry is older than `age`, has the wrong outlook, or is missing
    /// although the worker waits.
    pub(super) fn is_entry_stale(&self, age: Duration, now: Instant) -> bool {
        match self.registered {
            Some((at, outlook)) => outlook != self.outlook() || at + age <= now,
            None => self.is_waiting,
        }
    }

    pub(super) fn heartbeat(&self) -> Heartbeat {
        let jobs = match self.config.mode {
            RunMode::Once => 1,
            _ => self.jobs.min(self.most_jobs),
        };
        Heartbeat {
            wanted: self.config.wanted.clone(),
            jobs: jobs as u32,
            outlook: self.outlook(),
            origin: self.config.origin,
            setup: self.config.setup.clone(),
            started_at: self.started_at,
        }
    }

    pub(super) fn stop(&self) {
        self.launcher.must_stop.store(true, SeqCst);
    }

    /// Takes on what others have set in this worker's entry.
    pub(super) fn heed(&mut self, entry: Option<Worker>) {
        let Some(entry) = entry else { return };
        self.jobs = entry.jobs as usize;
        if entry.outlook == Outlook::Stopping {
            self.stop();
        }
    }

    pub(super) fn leave(&mut self) -> Result<()> {
        self.heed(self.queue.leave()?);
        self.registered = None;
        Ok(())
    }

    /// A worker shows as lost if the server is away, or if the file is busy after a signal.
    pub(super) fn leave_for_good(&mut self) -> Result<()> {
        while self.registered.is_some() {
            match self.leave() {
                Err(error) if error.code == Code::Busy && self.signals.count() == 0 => {}
                Err(error) if error.code.is_transient() => break,
                outcome => outcome?,
            }
        }
        Ok(())
    }
}
