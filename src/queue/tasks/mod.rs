//! Creating tasks and changing them, with their sub-tasks, prerequisites and notices.

pub mod acting;
pub mod adding;
pub mod ancestry;
pub mod batch;
pub mod cycles;
pub mod environments;
pub mod keys;
pub mod notices;
pub mod plans;
pub mod prerequisites;
pub mod prospects;
pub mod undo;
