//! claimq: a task queue in one SQLite file. docs/architecture.md is the map of these modules.

mod cli;
mod error;
mod exchange;
mod faults;
mod hint;
mod json;
mod keyword;
mod markup;
mod mcp;
mod model;
mod queue;
mod render;
mod repository;
mod retry;
mod secrets;
mod selection;
mod spool;
#[cfg(test)]
mod testing;
mod time;
mod tools;
mod top;
mod web;
mod worker;

use nix::sys::signal::{SigHandler, Signal, signal};

fn main() -> std::process::ExitCode {
    survive_the_file_size_limit();
    cli::run().into()
}

/// Makes a write past `ulimit -f` fail with an error, where it would kill the process in silence.
/// The signal is caught and not ignored, because a worker's commands would inherit the ignoring.
fn survive_the_file_size_limit() {
    extern "C" fn carry_on(_: std::ffi::c_int) {}
    // SAFETY: the handler does nothing, and no other thread exists yet.
    unsafe {
        if let Ok(SigHandler::SigIgn) = signal(Signal::SIGXFSZ, SigHandler::Handler(carry_on)) {
            let _ = signal(Signal::SIGXFSZ, SigHandler::SigIgn);
        }
    }
}
