//! Lanes: how many claims each lets through, and how fast its tasks end.

pub mod lane;
pub mod report;
pub mod throughput;
