//! Handing tasks out and taking them back: claims, a worker's turns, and the upkeep that time makes due.

pub mod attempts;
pub mod claims;
pub mod follow_ups;
pub mod held;
mod intake;
mod keeps;
pub mod lost_claims;
pub mod messages;
pub mod search;
pub mod turn;
pub mod upkeep;
pub mod workers;
