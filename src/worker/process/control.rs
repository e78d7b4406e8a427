//! Steering a command from another thread than its supervisor's.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

#[derive(Default)]
pub struct Control {
    must_end: AtomicBool,
    must_suspend: AtomicBool,
    /// The supervisor's answer: the group is suspended, or gone.
    is_still: AtomicBool,
    deadline: Mutex<Option<Deadline>>,
}

/// When the command gets each signal, unless this is put off in time. The supervisor keeps to it
/// even while the thread that steers it hangs.
#[derive(Clone, Copy)]
pub struct Deadline {
    pub term: Instant,
    pub kill: Instant,
}

impl Control {
    pub fn end(&self) {
        self.must_end.store(true, SeqCst);
    }

    /// Asks for the command to be suspended, which has happened once `is_still`.
    pub fn suspend(&self) {
        self.must_suspend.store(true, SeqCst);
    }

    pub fn resume(&self) {
        self.must_suspend.store(false, SeqCst);
    }

    pub fn is_still(&self) -> bool {
        self.is_still.load(SeqCst)
    }

    pub fn set_still(&self, is_still: bool) {
        self.is_still.store(is_still, SeqCst);
    }

    pub fn set_deadline(&self, deadline: Option<Deadline>) {
        if let Ok(mut own) = self.deadline.lock() {
            *own = deadline;
        }
    }

    /// Whether the deadline for TERM has passed.
    pub fn is_out_of_time(&self) -> bool {
        self.deadline().is_some_and(|at| at.term <= Instant::now())
    }

    pub(super) fn deadline(&self) -> Option<Deadline> {
        *self.deadline.lock().ok()?
    }

    pub fn must_end(&self) -> bool {
        self.must_end.load(SeqCst)
    }

    pub(super) fn must_suspend(&self) -> bool {
        self.must_suspend.load(SeqCst)
    }
}
