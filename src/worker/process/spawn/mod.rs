//! Starting a command in a process group of its own.
//!
//! The child lists itself with the reaper before the exec, so there is no moment at which killing
//! the worker would leave it unguarded, and it takes back the original limit on open files.
//! `posix_spawn` can do neither. `fork` can, anywhere, and `vfork` does the same at twice the rate.

mod fork;
mod invocation;
#[cfg(target_os = "linux")]
mod vfork;

use std::io;

use nix::unistd::Pid;

pub use self::invocation::{ChildEnds, ChildSetup, Invocation, find_program};

pub fn spawn(invocation: &Invocation, setup: ChildSetup) -> io::Result<Pid> {
    #[cfg(target_os = "linux")]
    if vfork::is_available() {
        return vfork::spawn(invocation, &setup).or_else(|cause| {
            let is_unknown_format = cause.raw_os_error() == Some(nix::libc::ENOEXEC);
            match is_unknown_format.then(|| invocation.under_sh()).flatten() {
                Some(script) => vfork::spawn(&script, &setup),
                None => Err(cause),
            }
        });
    }
    // This way goes through `execvp`, which hands a script with no #! line to `sh` itself.
    fork::spawn(invocation, setup)
}
