//! The queue on a real file and a clock that is moved by hand.

#[cfg(target_os = "linux")]
mod bells;
mod claim_order;
mod clocks;
mod costs;
mod follow_ups;
mod overview;
mod progress;
mod reference;
