//! What staff do to the queue itself.

pub mod accounts;
mod lanes;
pub mod names;
pub mod purge;
mod sessions;
