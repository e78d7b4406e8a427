//! Moving many tasks into the queue or out of it.

pub mod copies;
pub mod import;
