//! Adding the tasks of a file, all or none.
//!
//! `checked` reads the file once to check it and to make a `survey`, and again under the write
//! lock, so that only one row is in memory at a time. In each reading, `mapping` sorts a record's
//! cells, `values` types them, and `row` builds the row, with its `identity`, `payload` and `notes`.

mod checked;
mod identity;
mod mapping;
mod notes;
mod options;
mod payload;
mod row;
mod survey;
#[cfg(test)]
mod tests;
mod values;

pub use checked::{CheckedImport, read_workflow};
pub use options::ImportOptions;
pub use survey::Survey;
