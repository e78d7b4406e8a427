//! What one step asks of the queue.

use crate::model::{Account, Action, Name, NewTask, Purge, Request, Role, TaskId, Terms, Visibility};
use crate::queue::{ClaimRequest, NewSchedule};
use crate::time::Span;

#[derive(Debug)]
pub enum Operation {
    Add(NewTask),
    Claim(ClaimRequest),
    /// A personal claim first, unless the caller holds the task.
    Start(TaskId, Terms, Request),
    /// On all of the tasks or on none.
    Act(Vec<TaskId>, Request),
    PauseLane(Name, bool),
    LimitLane(Name, Option<u32>),
    AddSchedule(NewSchedule),
    PauseSchedule(Name, bool),
    RemoveSchedule(Name),
    Sweep(Span),
    Purge(Purge),
    SetRole(Account, Role),
    SetVisibility(Visibility),
    MarkRead,
}

/// The ids or the counts that an operation answers with.
pub type Reply = Vec<i64>;

pub const NEVER_REFUSED: &[&str] = &["claim", "sweep", "inbox --mark-read"];

#[rustfmt::skip]
pub const OPERATIONS: &[&str] = &[
    "add", "claim", "claim ID", "start", "renew", "done", "fail", "reassign", "release", "note", "review accept",
    "review return", "retry", "cancel", "close", "defer", "reopen", "trash", "restore", "edit", "override",
    "several ids", "lane pause", "lane resume", "lane limit", "schedule add", "schedule pause", "schedule resume",
    "schedule remove", "sweep", "purge", "account role", "init --visibility", "inbox --mark-read",
];

impl Operation {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Add(_) => "add",
            Self::Claim(ClaimRequest { id: None, .. }) => "claim",
            Self::Claim(_) => "claim ID",
            Self::Start(..) => "start",
            Self::Act(ids, _) if ids.len() > 1 => "several ids",
            Self::Act(_, Request { action: Action::Edit(edit), .. }) if !edit.overrides.is_empty() => "override",
            Self::Act(_, request) => request.action.name(),
            Self::PauseLane(_, true) => "lane pause",
            Self::PauseLane(_, false) => "lane resume",
            Self::LimitLane(..) => "lane limit",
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
