//! The controlling terminal. A command has a process group of its own, and so starts in the
//! background, where the kernel stops it if it reads from the terminal or changes its settings.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};

/// What to do with a command that was stopped for want of the terminal.
pub enum TerminalPolicy {
    /// This process has no terminal, so the command's attempt to open it fails by itself.
    Absent,
    Refuse,
    /// The terminal is lent only on demand, so that a pager down the pipeline can still have it.
    Lend(Terminal),
}

pub struct Terminal {
    device: File,
    is_lent: AtomicBool,
}

impl Terminal {
    pub fn of_process() -> Option<Self> {
        File::open("/dev/tty").ok().map(|device| Self {
            device,
            is_lent: AtomicBool::new(false),
        })
    }

    /// Whether `group` has the terminal now. A process in the background has none to lend.
    pub fn lend(&self, group: Pid) -> bool {
        if tcgetpgrp(&self.device) == Ok(getpgrp()) && self.give(group).is_ok() {
            self.is_lent.store(true, Ordering::Relaxed);
        }
        tcgetpgrp(&self.device) == Ok(group)
    }

    /// Takes the terminal back, and returns whether it had been lent.
    pub fn take_back(&self) -> bool {
        self.is_lent.swap(false, Ordering::Relaxed) && self.give(getpgrp()).is_ok()
    }

    /// A background process that does this is stopped, unless it blocks TTOU.
    fn give(&self, group: Pid) -> nix::Result<()> {
        let mask = SigSet::from(Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let given = tcsetpgrp(&self.device, group);
        mask.thread_set_mask()?;
        given
    }
}
