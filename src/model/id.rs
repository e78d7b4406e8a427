//! The numbers of tasks, log entries, workers and rules. None is ever reused.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId(pub i64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryId(pub i64);

/// One run of `work`. It is random, so a worker can claim before it has written anything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorkerId(pub i64);

/// A rule for notices. It is random, so no later rule has a removed one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RuleId(pub i64);

impl From<TaskId> for i64 {
    fn from(id: TaskId) -> Self {
        id.0
    }
}

impl FromStr for TaskId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.trim().strip_prefix('#').unwrap_or(text.trim());
        number(digits).map(Self).ok_or_else(|| {
            Error::invalid(format!("{} is not a task id", quoted(text)))
                .hint("an id is a number, like 12 or '#12'")
        })
    }
}

impl FromStr for EntryId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        number(text.trim()).map(Self).ok_or_else(|| {
            Error::invalid(format!("{} is not the id of a log entry", quoted(text)))
                .hint("use the `id` of the last entry that you saw, or 0 for all")
        })
    }
}

fn number(digits: &str) -> Option<i64> {
    digits.parse().ok().filter(|number| *number >= 0)
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
