//! Tasks in and out of files.
//!
//! `export` writes and restores a whole queue. Any other file takes these steps to become tasks:
//!
//! 1. `input` keeps its bytes, and `text_input` decodes them.
//! 2. `opening` looks at its start, by which one of the `trackers` may recognise it.
//! 3. `syntax`, or a tracker's own reader, cuts the text into a `Record` for each task.
//! 4. `import` reads each record by a table of `columns`, and hands the rows to the queue.
//!
//! No transaction ever waits on a pipe. Input is checked and copied to a temporary file before the
//! write lock is taken, and output is written to one and passed on after the snapshot is released.

mod columns;
mod export;
mod import;
mod input;
mod opening;
mod record;
mod syntax;
mod text_input;
mod trackers;

pub use columns::{MapFlag, Target, map_flag};
pub use export::{CheckedExport, export};
pub use import::{CheckedImport, ImportOptions, Survey, read_workflow};
pub use syntax::Format;
pub use trackers::Origin;
