//! What one step asks of the queue.

use crate::model::{
    Account, Action, LaneChange, Name, NewTask, Purge, Request, Role, SecretHash, TaskId, Terms,
    Visibility,
};
use crate::queue::{ClaimRequest, NewSchedule};
use crate::time::Span;

#[derive(Debug)]
pub enum Operation {
    Add(NewTask),
    Claim(ClaimRequest),
    /// Under a token, which may be stale or another's.
    AddUnder(NewTask, SecretHash),
    Resume(TaskId, Terms),
    /// A personal claim first, unless the caller holds the task.
    Start(TaskId, Terms, Request),
    /// On all of the tasks or on none.
    Act(Vec<TaskId>, Request),
    CancelTree(TaskId),
    /// Through a connection of `work`.
    AsWorker(Box<Operation>),
    ControlLane(Name, LaneChange),
    AddSchedule(NewSchedule),
    PauseSchedule(Name, bool),
    RemoveSchedule(Name),
    Sweep(Span),
    Purge(Purge),
    SetRole(Account, Role),
    SetDisabled(Account, bool),
    SetVisibility(Visibility),
    MarkRead,
}

/// The ids or the counts that an operation answers with.
pub type Reply = Vec<i64>;

pub const NEVER_REFUSED: &[&str] = &["claim", "work", "sweep", "inbox --mark-read"];

#[rustfmt::skip]
pub const OPERATIONS: &[&str] = &[
    "add", "claim", "claim ID", "start", "renew", "done", "fail", "reassign", "release", "note", "review accept",
    "review return", "retry", "cancel", "close", "defer", "reopen", "trash", "restore", "edit", "override",
    "several ids", "lane pause", "lane resume", "lane limit", "lane rate",
    "schedule add", "schedule pause", "schedule resume",
    "schedule remove", "sweep", "purge", "account role", "init --visibility", "inbox --mark-read",
    "add --token", "claim --resume", "account disable", "account enable", "answer", "cancel --tree", "work",
];

impl Operation {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Add(_) => "add",
            Self::AddUnder(..) => "add --token",
            Self::Resume(..) => "claim --resume",
            Self::SetDisabled(_, true) => "account disable",
            Self::SetDisabled(_, false) => "account enable",
            Self::Claim(ClaimRequest { id: None, .. }) => "claim",
            Self::Claim(_) => "claim ID",
            Self::CancelTree(_) => "cancel --tree",
            Self::AsWorker(_) => "work",
            Self::Start(..) => "start",
            Self::Act(ids, _) if ids.len() > 1 => "several ids",
            Self::Act(
                _,
                Request {
                    action: Action::Edit(edit),
                    ..
                },
            ) if !edit.overrides.is_empty() => "override",
            Self::Act(_, request) => request.action.name(),
            Self::ControlLane(_, LaneChange::Pause { .. }) => "lane pause",
            Self::ControlLane(_, LaneChange::Resume) => "lane resume",
            Self::ControlLane(_, LaneChange::Limit(_)) => "lane limit",
            Self::ControlLane(_, LaneChange::Rate(_)) => "lane rate",
            Self::ControlLane(_, LaneChange::Keep(_)) => "lane keep",
            Self::AddSchedule(_) => "schedule add",
            Self::PauseSchedule(_, true) => "schedule pause",
            Self::PauseSchedule(_, false) => "schedule resume",
            Self::RemoveSchedule(_) => "schedule remove",
            Self::Sweep(_) => "sweep",
            Self::Purge(_) => "purge",
            Self::SetRole(..) => "account role",
            Self::SetVisibility(_) => "init --visibility",
            Self::MarkRead => "inbox --mark-read",
        }
    }
}
