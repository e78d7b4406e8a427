//! Finding tasks: by their fields, by their text, and by how they failed.

pub mod failures;
pub mod filter;
pub mod term;
