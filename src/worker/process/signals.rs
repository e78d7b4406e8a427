//! Requests to shut down, and to suspend.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::time::Duration;

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction, signal};

use super::control::Control;
use super::first_process::die_of;
use super::waker::Waker;
use crate::error::{OrCannot, Result};

/// This many signals end the process at once, whatever it waits for. The reaper ends the commands.
const MOST_SIGNALS: usize = 3;
const LISTENING: &str = "listen for signals";

pub struct Signals {
    /// How many of INT, TERM and HUP have arrived, and which came last.
    count: AtomicUsize,
    last: AtomicI32,
    wants_suspension: AtomicBool,
    /// Each signal wakes the waker, and so may other threads.
    pub waker: Waker,
}

impl Signals {
    /// The handlers stay for as long as the process does, and so does what they write to.
    pub fn listen() -> Result<&'static Self> {
        let signals: &Self = Box::leak(Box::new(Self {
            count: AtomicUsize::new(0),
            last: AtomicI32::new(0),
            wants_suspension: AtomicBool::new(false),
            waker: Waker::new().or_cannot(LISTENING)?,
        }));
        // A parent that ignores CHLD would make every exit status unreadable.
        // SAFETY: this installs no handler.
        unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }.or_cannot(LISTENING)?;
        signals.register(Signal::SIGINT)?;
        signals.register(Signal::SIGTERM)?;
        // Whoever ignores one of these, as `nohup` does, means it for this process too.
        for optional in [Signal::SIGHUP, Signal::SIGTSTP] {
            // SAFETY: this installs no handler.
            let before = unsafe { signal(optional, SigHandler::SigIgn) }.or_cannot(LISTENING)?;
            if !matches!(before, SigHandler::SigIgn) {
                signals.register(optional)?;
            }
        }
        Ok(signals)
    }

    fn register(&'static self, signal: Signal) -> Result<()> {
        // SAFETY: atomics, `write` and `die_of` are safe in a signal handler.
        unsafe { signal_hook::low_level::register(signal as i32, move || self.receive(signal)) }
            .or_cannot(LISTENING)?;
        Ok(())
    }

    fn receive(&self, signal: Signal) {
        if signal == Signal::SIGTSTP {
            self.wants_suspension.store(true, Relaxed);
        } else {
            self.last.store(signal as i32, Relaxed);
            if self.count.fetch_add(1, Relaxed) + 1 >= MOST_SIGNALS {
                self.obey();
            }
        }
        self.waker.wake();
    }

    /// How many requests to shut down have arrived.
    pub fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    /// Dies of the last request to shut down, if any, as a process with no handler would have.
    pub fn obey(&self) {
        if self.count() > 0 {
            die_of(self.last.load(Relaxed));
        }
    }

    /// Whether Ctrl-Z has arrived. The caller suspends at a moment when it holds no lock.
    pub fn wants_suspension(&self) -> bool {
        self.wants_suspension.load(Relaxed)
    }

    /// Suspends `commands` and then this process, and returns when this process is continued. The
    /// commands stay suspended, since their claims may have been lost meanwhile.
    pub fn suspend_with(&self, commands: &[&Control]) {
        for command in commands {
            command.suspend();
        }
        while !commands.iter().all(|command| command.is_still()) {
            std::thread::sleep(Duration::from_millis(5));
        }
        self.wants_suspension.store(false, Relaxed);
        // Unlike STOP, a real TSTP does nothing where no shell is left to continue this process.
        let default = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
        // SAFETY: the only handler that is installed is the one that was there.
        unsafe {
            if let Ok(own) = sigaction(Signal::SIGTSTP, &default) {
                let _ = raise(Signal::SIGTSTP);
                let _ = sigaction(Signal::SIGTSTP, &own);
            }
        }
    }
}
