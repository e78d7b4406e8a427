//! The rows of tasks, and the rows that belong to them.

pub mod edges;
pub mod log;
pub mod notices;
mod outbox;
pub mod plans;
pub mod prospects;
pub mod rows;
pub mod waits;
