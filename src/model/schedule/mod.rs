//! Recurring work: when a schedule runs, and the tasks that it creates each time.

pub mod edit;
pub mod history;
pub mod slots;
pub mod workflow;
