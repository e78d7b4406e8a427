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
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    map_the_heap();
    survive_the_file_size_limit();
    cli::run().into()
}

/// Maps the heap that every command will use. The kernel does that sooner in a few calls than in a fault
/// for each page.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn map_the_heap() {
    use nix::libc::{MADV_POPULATE_WRITE, madvise};
    // glibc would give a much larger block a mapping of its own.
    const BLOCK: usize = 100 << 10;
    const PAGE: usize = 4 << 10;
    let mut blocks = [(); 3].map(|()| Vec::<u8>::with_capacity(BLOCK));
    for block in &mut blocks {
        let first_page = block
            .as_mut_ptr()
            .map_addr(|start| start.next_multiple_of(PAGE));
        // SAFETY: the range lies within the block, and the advice changes no byte. It may fail harmlessly.
        unsafe { madvise(first_page.cast(), BLOCK - PAGE, MADV_POPULATE_WRITE) };
    }
    // This stays above the blocks, so that glibc keeps them for reuse once they are freed.
    std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(PAGE)));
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
