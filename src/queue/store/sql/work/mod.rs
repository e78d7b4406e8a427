//! The rows that claims and workers read and change.

pub mod attempts;
pub mod keeps;
pub mod lanes;
pub mod mutexes;
pub mod ready;
pub mod runs;
mod schedules;
pub mod upkeep;
pub mod workers;
