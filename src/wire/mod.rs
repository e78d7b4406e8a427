//! The public JSON. Scripts depend on every name here, so fields are only ever added.

mod fields;
mod reports;
mod task;

pub use fields::{Field, Fields};
pub use reports::{dashboard, lane, notice, schedule, trees};
pub use task::{EntryJson, TaskJson, variables};

use crate::error::Error;

pub fn error(error: &Error) -> serde_json::Value {
    serde_json::json!({ "error": error })
}
