//! The public JSON. Scripts depend on every name here, so fields are only ever added.
//!
//! On the way out, each subject has a file. On the way in, `members` splits an object, and `fields`
//! reads its values leniently.

mod fields;
mod members;
mod problem;
mod relatives;
mod reports;
mod schedule;
mod task;
mod worker;

pub use fields::{Field, Fields, count, yes_or_no};
pub use members::members;
pub use problem::problem;
pub use reports::{dashboard, lane, notice, output, trees};
pub use schedule::schedule;
pub use task::{EntryJson, TASK_FIELDS, TaskJson, variables};
pub use worker::worker;

use crate::error::Error;

pub fn error(error: &Error) -> serde_json::Value {
    serde_json::json!({ "error": error })
}
