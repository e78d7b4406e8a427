//! One attempt at a task, on its slot's thread. The `launcher` runs a command or calls a `handler`,
//! and `outcome` and `reason` say what the end means for the task.

mod handler;
pub mod launcher;
pub mod outcome;
pub mod reason;
