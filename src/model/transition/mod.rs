//! The only place where a task's status changes. Each function takes a task and returns what is to be written.

mod change;
mod edit;
pub mod import;
mod lifecycle;
mod plan;
mod question;
mod request;
mod undo;

pub use change::Change;
pub use lifecycle::*;
pub use plan::{cancel_with, fail_as_too_deep, restage_with};
pub use request::apply;
pub use undo::{cause_of_state, regain, require_parent_waits, require_untouched, undo};

#[cfg(test)]
mod tests;
