//! Tasks in and out of files.
//!
//! No transaction ever waits on a pipe. Input is checked and copied to a temporary file before the write lock is
//! taken, and output is written to one and passed on after the snapshot is released.

mod export;
mod import;
mod rows;
mod sheet;
mod source;

pub use export::{CheckedExport, export};
pub use import::{CheckedImport, ImportOptions};
pub use rows::Format;
