//! Claims: which task a claimer may take, the lease on it, and what the attempt came to.

pub mod ahead;
pub mod attempt;
pub mod lease;
pub mod order;
pub mod output;
pub mod progress;
pub mod readiness;
pub mod register;
pub mod slot_env;
pub mod wanted;
pub mod worker;
