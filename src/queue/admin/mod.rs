//! What staff do to the queue itself.

pub mod accounts;
pub mod purge;
