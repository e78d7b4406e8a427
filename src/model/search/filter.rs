//! Ways of choosing tasks and log entries.

use std::str::FromStr;

use crate::error::{Error, Result};
use crate::keyword::{keywords, normalise};
use crate::model::{
    Account, Action, Context, EntryId, Event, Name, Priority, SearchPlace, SearchTerm, Source,
    Stage, Status, Task, TaskId,
};
use crate::time::Timestamp;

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
        if normalise(text) == "open" {
            Ok(Self::Open)
        } else {
            text.parse().map(Self::Exactly)
        }
    }
}

keywords!(Sort as "order" {
    /// Claim order: the highest priority, then the oldest.
    Priority = "priority" | "claim",
    Id = "id" | "created" | "created_at" | "age" | "oldest",
    Newest = "newest",
    /// The task that changed last comes first.
    Updated = "updated" | "updated_at",
    Due = "due" | "due_at",
    Status = "status",
    Lane = "lane",
    Title = "title",
    /// The task whose latest attempt is longest comes first, whether that is running or over.
    Duration = "duration" | "duration_ms" | "time",
});

/// The default is the open tasks that are active or the caller's own private ones, in claim order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub text: Option<String>,
    /// The text is words to find in any order, and not a phrase.
    pub words: bool,
    pub places: Vec<SearchPlace>,
    pub statuses: Vec<StatusChoice>,
    pub stages: Vec<Stage>,
    /// The filter takes every status, and every stage but the trash.
    pub all: bool,
    pub lanes: Vec<Name>,
    pub kinds: Vec<Name>,
    pub priorities: Vec<Priority>,
    /// A task must have all of these tags.
    pub tags: Vec<Name>,
    /// A task must have none of these tags.
    pub without_tags: Vec<Name>,
    pub assigned_to: Option<Account>,
    pub author: Option<Account>,
    pub source: Option<Source>,
    /// The task is assigned to the caller, is held by them, or is their private to-do.
    pub mine: bool,
    /// The caller is the task's author or reviewer, or its question is to them or in their plan.
    pub to_decide: bool,
    pub without_question: bool,
    /// The caller could claim the task now.
    pub ready: bool,
    /// The task carries no command, so a plain claim can take it.
    pub without_command: bool,
    pub overdue: bool,
    pub unassigned: bool,
    /// The task or one of its ancestors has an unfinished prerequisite.
    pub blocked: bool,
    pub parent: Option<TaskId>,
    /// These tasks are left out.
    pub except: Vec<TaskId>,
    /// This schedule created the task.
    pub schedule: Option<Name>,
    pub due_before: Option<Timestamp>,
    pub finished_after: Option<Timestamp>,
    /// The task has finished since this time, or else may be waiting for somebody now.
    pub reported_since: Option<Timestamp>,
    pub completed_by: Option<Account>,
    /// The filter takes only the ready tasks that the caller cannot see. `unseen_ready` sets this, to count them.
    pub unseen: bool,
    /// The reason of the task's last failure contains this text.
    pub error: Option<String>,
    pub sort: Option<Sort>,
    pub limit: Option<u32>,
    pub offset: u32,
}

impl Filter {
    pub fn terms(&self) -> Result<Vec<SearchTerm>> {
        match &self.text {
            None => Ok(Vec::new()),
            Some(text) if self.words => SearchTerm::words(text),
            Some(text) => Ok(vec![SearchTerm::phrase(text)]),
        }
    }

    pub fn takes(&self, status: Status) -> bool {
        let asks_for_finished = self.finished_after.is_some() || self.completed_by.is_some();
        match self.statuses.as_slice() {
            [] => {
                status.is_open()
                    || self.all
                    || asks_for_finished
                    || self.stages.contains(&Stage::Trashed)
            }
            choices => {
                choices.contains(&StatusChoice::Exactly(status))
                    || (status.is_open() && choices.contains(&StatusChoice::Open))
            }
        }
    }

    /// The filter that counts the ready tasks which the caller could claim but cannot see. There is none
    /// if this filter asks more than a claim can, as the count would give away what those tasks say.
    pub fn unseen_ready(&self, context: &Context) -> Option<Self> {
        let as_a_claim = Self {
            ready: true,
            without_command: self.without_command,
            lanes: self.lanes.clone(),
            kinds: self.kinds.clone(),
            all: self.all,
            unassigned: self.unassigned,
            sort: self.sort,
            limit: self.limit,
            offset: self.offset,
            ..Self::default()
        };
        (context.sees_only_own() && *self == as_a_claim).then_some(Self {
            unseen: true,
            ..as_a_claim
        })
    }

    /// The tasks worth offering to somebody who asks for `action` and names none.
    pub fn for_action(action: &Action) -> Self {
        use Status::*;
        let latest_first = Some(Sort::Updated);
        let mut filter = Self::default();
        let (statuses, sort): (&[Status], _) = match action {
            Action::Start => (&[New, Claimed], None),
            Action::Renew { .. }
            | Action::KeepAlive { .. }
            | Action::Fail { .. }
            | Action::Release { .. } => {
                filter.mine = true;
                (&[Claimed, InProgress], latest_first)
            }
            Action::Accept | Action::Return => (&[Review], None),
            Action::Answer => (&[Pending], None),
            Action::Retry => (&[Failed], None),
            Action::Close => (&[Resolved], latest_first),
            Action::Reopen => (
                &[Pending, Deferred, Resolved, Closed, Cancelled],
                latest_first,
            ),
            Action::Restore => {
                filter.stages = vec![Stage::Trashed];
                (&[], latest_first)
            }
            _ => (&[], latest_first),
        };
        (filter.statuses, filter.sort) = (StatusChoice::any_of(statuses), sort);
        filter
    }
}

/// Which tasks a purge deletes.
#[derive(Clone, Copy, Debug)]
pub enum Purge {
    Trash,
    /// The tasks that have a terminal status or are in the trash.
    Finished,
    /// The finished tasks that have not changed since this time.
    FinishedBy(Timestamp),
}

impl Purge {
    pub fn takes(self, task: &Task) -> bool {
        match self {
            Self::Trash => task.trashed,
            Self::Finished => !task.is_unfinished(),
            Self::FinishedBy(time) => !task.is_unfinished() && task.updated_at <= time,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct LogFilter {
    pub task: Option<TaskId>,
    pub after: EntryId,
    pub events: Vec<Event>,
    /// The entry was written at this time or later.
    pub from: Option<Timestamp>,
    /// One of these accounts wrote the entry. An empty list means anyone.
    pub actors: Vec<Account>,
}
