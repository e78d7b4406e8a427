//! The public JSON. Scripts depend on every name here, so fields are only ever added.
//!
//! On the way out, `task` writes tasks, `notify` the rules and their messages, and `reports` the rest.
//! On the way in, `members` splits an object, and `fields` reads its values leniently.

mod fields;
mod members;
mod notify;
mod reports;
mod task;

pub use fields::{Field, Fields, count, yes_or_no};
pub use members::members;
pub use notify::{message, rule};
pub use reports::{by_status, dashboard, lane, notice, output, problem, schedule, trees, worker};
pub use task::{EntryJson, TASK_FIELDS, TaskJson, receipt, variables};

use crate::error::Error;

pub fn error(error: &Error) -> serde_json::Value {
    serde_json::json!({ "error": error })
}
