//! Tasks in and out of files.
//!
//! `export` writes and restores a whole queue, and `crontab` reads the jobs that become schedules. Any
//! other file takes these steps to become tasks:
//!
//! 1. `input` keeps its bytes, and `text_input` decodes them.
//! 2. `sample` looks at its start, by which one of the `trackers` may recognise it.
//! 3. `syntax`, or a tracker's own reader, cuts the text into a `RawRecord` for each task. Backlog.md
//!    has a file for each, so its reader also takes a folder.
//! 4. `import` reads each record by a table of `columns`, the common `vocabulary` and each
//!    `map_flag`, and hands the rows to the queue.
//!
//! No transaction ever waits on a pipe. Input is checked and copied to a temporary file before the
//! write lock is taken, and output is written to one and passed on after the snapshot is released.

mod columns;
pub mod crontab;
mod export;
mod import;
mod input;
mod map_flag;
mod record;
mod sample;
mod syntax;
mod text_input;
mod trackers;
mod vocabulary;

pub use columns::Target;
pub use export::{CheckedExport, export};
pub use import::{CheckedImport, ImportOptions, Survey, read_workflow};
pub use map_flag::{MapFlag, map_flag};
pub use syntax::Format;
pub use trackers::Origin;
