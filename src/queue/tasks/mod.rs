//! Creating tasks and changing them, with their sub-tasks, prerequisites and notices.

pub mod ancestry;
pub mod batch;
pub mod cycles;
pub mod environments;
pub mod keys;
pub mod lifecycle;
pub mod notices;
pub mod plans;
pub mod prerequisites;
