//! Ways of choosing tasks and log entries.

use std::str::FromStr;

use super::{Account, Action, EntryId, Event, Name, Priority, Source, Stage, Status, Task, TaskId};
use crate::error::{Error, Result};
use crate::keyword::{keywords, normalise};
use crate::time::Timestamp;

/// Which tasks a claimer will take. An empty list of lanes or types means any.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub lanes: Vec<Name>,
    pub kinds: Vec<Name>,
    /// Tasks to pass over, such as those whose commands a worker is still running.
    pub except: Vec<TaskId>,
}

impl Wanted {
    pub fn accepts(&self, lane: Option<&Name>, kind: Option<&Name>) -> bool {
        let among = |names: &[Name], name: Option<&Name>| names.is_empty() || name.is_some_and(|n| names.contains(n));
        among(&self.lanes, lane) && among(&self.kinds, kind)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StatusChoice {
    Open,
    Exactly(Status),
}

impl StatusChoice {
    pub fn any_of(statuses: &[Status]) -> Vec<Self> {
        statuses.iter().copied().map(Self::Exactly).collect()
    }
}

impl FromStr for StatusChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if normalise(text) == "open" { Ok(Self::Open) } else { text.parse().map(Self::Exactly) }
    }
}

keywords!(Sort as "order" {
    /// Claim order: the highest priority, then the oldest.
    Priority = "priority" | "claim",
    Id = "id" | "created" | "created_at" | "age" | "oldest",
    Newest = "newest",
    /// The latest change first.
    Updated = "updated" | "updated_at",
    Due = "due" | "due_at",
    Status = "status",
    Lane = "lane",
    Title = "title",
});

/// The default is the open tasks that are active or the caller's own private ones, in claim order.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub text: Option<String>,
    pub statuses: Vec<StatusChoice>,
    pub stages: Vec<Stage>,
    /// Every status, and every stage but the trash.
    pub all: bool,
    pub lanes: Vec<Name>,
    pub kinds: Vec<Name>,
    pub priorities: Vec<Priority>,
    pub assigned_to: Option<Account>,
    pub author: Option<Account>,
    pub source: Option<Source>,
    /// Assigned to the caller, held by the caller, or the caller's private to-do.
    pub mine: bool,
    /// What the caller could claim now.
    pub ready: bool,
    pub overdue: bool,
    pub sort: Option<Sort>,
    pub limit: Option<u32>,
    pub offset: u32,
}

impl Filter {
    /// The tasks worth offering to somebody who asks for `action` and names none.
    pub fn for_action(action: &Action) -> Self {
        let with = StatusChoice::any_of;
        let latest_first = Self { sort: Some(Sort::Updated), ..Self::default() };
        match action {
            Action::Start => Self { statuses: with(&[Status::New, Status::Claimed]), ..Self::default() },
            Action::Renew { .. } | Action::KeepAlive { .. } | Action::Fail { .. } | Action::Release { .. } => {
                Self { statuses: with(&[Status::Claimed, Status::InProgress]), mine: true, ..latest_first }
            }
            Action::Accept | Action::Return => Self { statuses: with(&[Status::Review]), ..Self::default() },
            Action::Retry => Self { statuses: with(&[Status::Failed]), ..Self::default() },
            Action::Close => Self { statuses: with(&[Status::Resolved]), ..latest_first },
            Action::Reopen => {
                let statuses =
                    with(&[Status::Pending, Status::Deferred, Status::Resolved, Status::Closed, Status::Cancelled]);
                Self { statuses, ..latest_first }
            }
            Action::Restore => Self { stages: vec![Stage::Trashed], ..latest_first },
            _ => latest_first,
        }
    }
}

/// Which tasks a purge deletes.
#[derive(Clone, Copy, Debug)]
pub enum Purge {
    Trash,
    /// Terminal or trashed, and unchanged since then.
    FinishedBy(Timestamp),
}

impl Purge {
    pub fn takes(self, task: &Task) -> bool {
        match self {
            Self::Trash => task.trashed,
            Self::FinishedBy(time) => !task.is_unfinished() && task.updated_at <= time,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct LogFilter {
    pub task: Option<TaskId>,
    pub after: EntryId,
    pub events: Vec<Event>,
}
