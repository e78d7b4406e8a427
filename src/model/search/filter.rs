//! Ways of choosing tasks and log entries.

use std::str::FromStr;

use crate::error::{Error, Result};
use crate::keyword::{keywords, normalise};
use crate::model::{
    Account, Action, Context, EntryId, Event, Name, Place, Pool, Priority, RunsOn, Source, Stage,
    Status, Task, TaskId, Term, Visibility, is_among_lanes,
};
use crate::time::Timestamp;

/// Which tasks a claimer will take. An empty list of lanes or types means any.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Wanted {
    pub lanes: Vec<Name>,
    pub kinds: Vec<Name>,
    /// Tasks to pass over, such as those whose commands a worker is still running.
    pub except: Vec<TaskId>,
    /// Take the commands that these accounts submitted, named exactly.
    /// With none, take tasks that have no command.
    pub commands_of: Vec<Account>,
    /// Within a priority, take from the lanes in turn.
    pub fair: bool,
}

impl Wanted {
    /// Whether the caller would take `task`, once nothing holds it back.
    pub fn selects(&self, task: &Task, context: &Context) -> bool {
        self.accepts(task.lane.as_ref(), task.kind.as_ref())
            && task
                .pool()
                .is_some_and(|pool| self.pools(context).contains(&pool))
    }

    /// The pools that the caller draws from.
    pub fn pools(&self, context: &Context) -> Vec<Pool> {
        let mut commands = Vec::new();
        for author in &self.commands_of {
            commands.push(Some((author.clone(), RunsOn::AnyHost)));
            commands.push(Some((author.clone(), RunsOn::Host(context.host.clone()))));
        }
        if commands.is_empty() {
            commands.push(None);
        }
        let mut pools = Vec::new();
        for command in commands {
            for assignee in [None, Some(context.caller.clone())] {
                pools.push(Pool {
                    assignee,
                    command: command.clone(),
                });
            }
        }
        pools
    }

    pub fn accepts(&self, lane: Option<&Name>, kind: Option<&Name>) -> bool {
        is_among_lanes(&self.lanes, lane)
            && (self.kinds.is_empty() || kind.is_some_and(|kind| self.kinds.contains(kind)))
    }

    /// Whether a lane is among both its own and those that are `selected`, where none means all.
    pub fn shares_a_lane_with(&self, selected: &[Name]) -> bool {
        let is_selected = |lane| is_among_lanes(selected, Some(lane));
        self.lanes.is_empty() || self.lanes.iter().any(is_selected)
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
    /// The latest change first.
    Updated = "updated" | "updated_at",
    Due = "due" | "due_at",
    Status = "status",
    Lane = "lane",
    Title = "title",
    /// The longest first, of the latest attempts, running or over.
    Duration = "duration" | "duration_ms" | "time",
});

/// The default is the open tasks that are active or the caller's own private ones, in claim order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub text: Option<String>,
    /// The text is words to find in any order, and not a phrase.
    pub words: bool,
    pub places: Vec<Place>,
    pub statuses: Vec<StatusChoice>,
    pub stages: Vec<Stage>,
    /// Every status, and every stage but the trash.
    pub all: bool,
    pub lanes: Vec<Name>,
    pub kinds: Vec<Name>,
    pub priorities: Vec<Priority>,
    /// All of these.
    pub tags: Vec<Name>,
    /// None of these.
    pub without_tags: Vec<Name>,
    pub assigned_to: Option<Account>,
    pub author: Option<Account>,
    pub source: Option<Source>,
    /// Assigned to the caller, held by the caller, or the caller's private to-do.
    pub mine: bool,
    /// Put to the caller as its author or its reviewer, or by a question to them or in their plan.
    pub to_decide: bool,
    pub without_question: bool,
    /// What the caller could claim now.
    pub ready: bool,
    pub overdue: bool,
    pub unassigned: bool,
    /// With an unfinished prerequisite, or behind an ancestor that has one.
    pub blocked: bool,
    pub parent: Option<TaskId>,
    pub due_before: Option<Timestamp>,
    pub finished_after: Option<Timestamp>,
    pub completed_by: Option<Account>,
    /// With `ready`, the tasks that the caller does not see, in place of those that they do.
    pub unseen: bool,
    /// Text that the reason of the last failure has.
    pub error: Option<String>,
    pub sort: Option<Sort>,
    pub limit: Option<u32>,
    pub offset: u32,
}

impl Filter {
    pub fn terms(&self) -> Result<Vec<Term>> {
        match &self.text {
            None => Ok(Vec::new()),
            Some(text) if self.words => Term::words(text),
            Some(text) => Ok(vec![Term::phrase(text)]),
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

    /// For a list of ready tasks, the filter that counts those which the caller could claim but cannot
    /// see. There is none if this one asks more than a claim can, as the count would give away what
    /// those tasks say.
    pub fn unseen_ready(&self, context: &Context) -> Option<Self> {
        let as_a_claim = Self {
            ready: true,
            lanes: self.lanes.clone(),
            kinds: self.kinds.clone(),
            all: self.all,
            unassigned: self.unassigned,
            sort: self.sort,
            limit: self.limit,
            offset: self.offset,
            ..Self::default()
        };
        let sees_all = context.is_staff() || context.visibility == Visibility::All;
        (!sees_all && *self == as_a_claim).then_some(Self {
            unseen: true,
            ..as_a_claim
        })
    }

    /// The tasks worth offering to somebody who asks for `action` and names none.
    pub fn for_action(action: &Action) -> Self {
        let with = StatusChoice::any_of;
        let latest_first = Self {
            sort: Some(Sort::Updated),
            ..Self::default()
        };
        match action {
            Action::Start => Self {
                statuses: with(&[Status::New, Status::Claimed]),
                ..Self::default()
            },
            Action::Renew { .. }
            | Action::KeepAlive { .. }
            | Action::Fail { .. }
            | Action::Release { .. } => Self {
                statuses: with(&[Status::Claimed, Status::InProgress]),
                mine: true,
                ..latest_first
            },
            Action::Accept | Action::Return => Self {
                statuses: with(&[Status::Review]),
                ..Self::default()
            },
            Action::Answer => Self {
                statuses: with(&[Status::Pending]),
                ..Self::default()
            },
            Action::Retry => Self {
                statuses: with(&[Status::Failed]),
                ..Self::default()
            },
            Action::Close => Self {
                statuses: with(&[Status::Resolved]),
                ..latest_first
            },
            Action::Reopen => {
                let statuses = with(&[
                    Status::Pending,
                    Status::Deferred,
                    Status::Resolved,
                    Status::Closed,
                    Status::Cancelled,
                ]);
                Self {
                    statuses,
                    ..latest_first
                }
            }
            Action::Restore => Self {
                stages: vec![Stage::Trashed],
                ..latest_first
            },
            _ => latest_first,
        }
    }
}

/// Which tasks a purge deletes.
#[derive(Clone, Copy, Debug)]
pub enum Purge {
    Trash,
    /// Terminal or trashed.
    Finished,
    /// Terminal or trashed, and unchanged since then.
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
    /// Written at this time or later.
    pub from: Option<Timestamp>,
    /// Any of them.
    pub actors: Vec<Account>,
}
