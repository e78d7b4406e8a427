//! Following one command from a task down to its descendants.

use crate::model::{Account, Entry, EntryId, Event, TaskId};
use crate::time::Timestamp;

/// How to tell the entries that one command wrote further down a plan.
#[derive(Clone)]
pub struct Trace {
    /// The task that the command named.
    top: TaskId,
    entry: EntryId,
    stamp: (Timestamp, Event, Option<Account>),
}

impl Trace {
    pub fn of(entry: &Entry) -> Self {
        Self {
            top: entry.came_down_from().unwrap_or(entry.task),
            entry: entry.id,
            stamp: (entry.at, entry.event, entry.actor.clone()),
        }
    }

    /// Whether the command changed the entry's task for its top's sake, and so on its top's authority.
    pub fn carried_to(&self, entry: &Entry) -> bool {
        entry.came_down_from() == Some(self.top) && entry.id > self.entry
    }

    /// A command that names several tasks gives all their entries one time.
    pub fn leads_to(&self, entry: &Entry) -> bool {
        self.carried_to(entry) || self.stamp == Self::of(entry).stamp
    }
}
