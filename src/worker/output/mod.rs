//! A command's output. `capture` takes it in, and passes it to a `tail` for the result, a `buffer`
//! for the queue, a `file` for `--output-dir`, and whole `lines` for the observer.

pub mod buffer;
pub mod capture;
mod file;
mod lines;
pub mod tail;
