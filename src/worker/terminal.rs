//! Lending the terminal to an `exec` step. In a process group of its own, it could otherwise not read the keyboard.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, signal};
use nix::unistd::{getpgrp, tcgetpgrp, tcsetpgrp};

/// Takes the terminal back when it is dropped.
pub struct Loan(File);

impl Loan {
    /// `None` unless this process is in the foreground of a terminal.
    pub fn to(command: &mut Command) -> Option<Self> {
        let terminal = File::open("/dev/tty").ok().filter(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))?;
        let for_child = terminal.try_clone().ok()?;
        // SAFETY: between fork and exec this makes only system calls, and installs no handler.
        unsafe {
            command.pre_exec(move || {
                // The shell knows nothing of the step's group, so it could not resume a step that Ctrl-Z stopped.
                signal(Signal::SIGTSTP, SigHandler::SigIgn)?;
                Ok(take(&for_child)?)
            })
        };
        Some(Self(terminal))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let _ = take(&self.0);
    }
}

/// A background process that asks for the terminal is stopped, unless it blocks TTOU.
fn take(terminal: &File) -> nix::Result<()> {
    let mask = SigSet::from(Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let taken = tcsetpgrp(terminal, getpgrp());
    mask.thread_set_mask().and(taken)
}
