//! What staff do to the queue itself.

pub mod accounts;
mod lanes;
pub mod purge;
