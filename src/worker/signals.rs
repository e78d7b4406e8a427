//! Counting requests to shut down.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};

use nix::sys::signal::{SigHandler, Signal, signal};

use crate::error::{Attempt, Result};

/// This signal ends the process at once, whatever it is waiting for. The guardian then ends the commands.
const LAST_STRAW: usize = 3;

/// How many of INT, TERM and HUP have arrived, and which came last.
#[derive(Clone, Default)]
pub struct Signals {
    count: Arc<AtomicUsize>,
    last: Arc<AtomicI32>,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        let signals = Self::default();
        // SAFETY: these install no handler. A parent that ignores CHLD would make every exit status unreadable.
        let under_nohup = unsafe {
            signal(Signal::SIGCHLD, SigHandler::SigDfl).trying("listen for signals")?;
            matches!(signal(Signal::SIGHUP, SigHandler::SigIgn), Ok(SigHandler::SigIgn))
        };
        for wanted in [Signal::SIGINT, Signal::SIGTERM].into_iter().chain((!under_nohup).then_some(Signal::SIGHUP)) {
            let own = signals.clone();
            let record = move || {
                own.last.store(wanted as i32, Ordering::Relaxed);
                if own.count.fetch_add(1, Ordering::Relaxed) + 1 >= LAST_STRAW {
                    own.obey();
                }
            };
            // SAFETY: atomics and `emulate_default_handler` are safe in a signal handler.
            unsafe { signal_hook::low_level::register(wanted as i32, record) }.trying("listen for signals")?;
        }
        Ok(signals)
    }

    pub fn count(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    /// Dies of the last signal, if there was one, as a process with no handler would have.
    pub fn obey(&self) {
        if self.count() > 0 {
            let _ = signal_hook::low_level::emulate_default_handler(self.last.load(Ordering::Relaxed));
        }
    }
}
