//! What a process must do differently when it is the first of a container, with the id 1.

use nix::libc;

/// The first process inherits every orphan, which stays a zombie until it is waited for. Linux
/// gives them to the main thread, which is to call this. The commands are other threads' children,
/// so their exits are left to their supervisors.
pub fn reap_orphans() {
    #[cfg(target_os = "linux")]
    // SAFETY: it is given no pointer to fill in.
    while unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG | libc::__WNOTHREAD) } > 0
    {
    }
}

/// Ends this process as `signal` would have with no handler. The first process cannot die of its
/// own signal, so it exits with the code that a shell would report. A handler may call this.
pub fn die_of(signal: i32) {
    if std::process::id() == 1 {
        // SAFETY: it runs nothing of this process's.
        unsafe { libc::_exit(128 + signal) }
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}
