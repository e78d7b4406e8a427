//! Counting requests to shut down.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::{SigHandler, Signal, signal};

use crate::error::{Attempt, Result};

/// How many of INT, TERM and HUP have arrived.
#[derive(Clone, Default)]
pub struct Signals(Arc<AtomicUsize>);

impl Signals {
    pub fn listen() -> Result<Self> {
        let signals = Self::default();
        // SAFETY: these install no handler. A parent that ignores CHLD would make every exit status unreadable.
        let under_nohup = unsafe {
            signal(Signal::SIGCHLD, SigHandler::SigDfl).trying("listen for signals")?;
            matches!(signal(Signal::SIGHUP, SigHandler::SigIgn), Ok(SigHandler::SigIgn))
        };
        for wanted in [Signal::SIGINT, Signal::SIGTERM].into_iter().chain((!under_nohup).then_some(Signal::SIGHUP)) {
            let count = Arc::clone(&signals.0);
            let record = move || {
                count.fetch_add(1, Ordering::Relaxed);
            };
            // SAFETY: an atomic addition is safe in a signal handler.
            unsafe { signal_hook::low_level::register(wanted as i32, record) }.trying("listen for signals")?;
        }
        Ok(signals)
    }

    pub fn count(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}
