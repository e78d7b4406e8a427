//! Whether a task can be claimed now, and if not, why.

use super::{Context, Lanes, Stage, Status, Task};
use crate::error::{Error, Result};
use crate::keyword::keywords;
use crate::time::Timestamp;

keywords!(Wait as "reason to wait" {
    Stage = "stage",
    Schedule = "schedule",
    Retry = "retry",
    Prerequisites = "prerequisites",
    LanePaused = "lane_paused",
    LaneLimit = "lane_limit",
});

/// Why a `new` task cannot be claimed now. A task in any other status waits on nothing.
pub fn waiting_on(task: &Task, lanes: &Lanes, now: Timestamp) -> Vec<Wait> {
    if task.status != Status::New {
        return Vec::new();
    }
    let own = [
        (Wait::Stage, task.shown_stage() != Stage::Active),
        (Wait::Schedule, task.scheduled_for > Some(now)),
        (Wait::Retry, task.retry_at > Some(now)),
        (Wait::Prerequisites, task.open_prerequisites > 0),
    ];
    own.into_iter()
        .filter_map(|(wait, applies)| applies.then_some(wait))
        .chain(lanes.waits(task.lane.as_ref()))
        .collect()
}

/// Refuses a task that the caller cannot claim now. A personal claim may also take the caller's own private task.
pub fn require_claimable(task: &Task, lanes: &Lanes, personal: bool, context: &Context) -> Result<()> {
    let id = task.id;
    let refuse = |reason: String, hint: String| Err(Error::conflict(format!("task {id} {reason}")).hint(hint));
    if let Some(holder) = task.holder() {
        return refuse(format!("is already held by {holder}"), "wait for that claim to end, or take another".into());
    }
    if task.status != Status::New {
        return Err(wrong_status(task, "claimed"));
    }
    if let Some(assignee) = task.assigned_to.as_ref().filter(|assignee| **assignee != context.caller) {
        return refuse(format!("is assigned to {assignee}"), format!("ask them to run `claimq reassign {id}`"));
    }
    let own_to_do = personal && task.shown_stage() == Stage::Private && task.author == context.caller;
    let Some(wait) = waiting_on(task, lanes, context.now).into_iter().find(|wait| !(own_to_do && *wait == Wait::Stage))
    else {
        return Ok(());
    };
    let lane = task.lane.as_deref().unwrap_or_default();
    let left = |time: Option<Timestamp>| time.unwrap_or(context.now).since(context.now).rough();
    match wait {
        Wait::Stage => Err(wrong_stage(task)),
        Wait::Schedule => refuse(
            format!("is scheduled to start in {}", left(task.scheduled_for)),
            format!("wait, or run `claimq edit {id} --clear at`"),
        ),
        Wait::Retry => refuse(
            format!("is waiting to be retried in {}", left(task.retry_at)),
            format!("wait, or run `claimq edit {id} --clear retry_at`"),
        ),
        Wait::Prerequisites => Err(unfinished_prerequisites(task)),
        Wait::LanePaused => refuse(format!("is in the paused lane {lane}"), "run `claimq lane resume` on it".into()),
        Wait::LaneLimit => refuse(
            format!("is in the lane {lane}, which is at its limit"),
            "wait for a claim in that lane to end".into(),
        ),
    }
}

pub(super) fn wrong_status(task: &Task, participle: &str) -> Error {
    let id = task.id;
    let hint = match task.status {
        Status::New => format!("take it with `claimq claim {id}` or `claimq start {id}`, or see `claimq show {id}`"),
        Status::Claimed | Status::InProgress => format!("its holder can end the claim with `claimq release {id}`"),
        Status::Review => {
            format!("its author decides, with `claimq review accept {id}` or `claimq review return {id}`")
        }
        Status::Failed => format!("`claimq retry {id}` makes it new again"),
        _ => format!("`claimq reopen {id}` makes it new again"),
    };
    Error::conflict(format!("task {id} cannot be {participle}, because its status is {}", task.status)).hint(hint)
}

pub(super) fn wrong_stage(task: &Task) -> Error {
    let id = task.id;
    let (state, hint) = match task.shown_stage() {
        Stage::Trashed => ("in the trash", format!("bring it back with `claimq restore {id}`")),
        Stage::Private => ("private", format!("its author takes it with `claimq start {id}`")),
        Stage::Proposed => ("only proposed", format!("staff accept it with `claimq edit {id} --stage active`")),
        Stage::Draft | Stage::Active => ("a draft", format!("publish it with `claimq edit {id} --stage active`")),
    };
    Error::conflict(format!("task {id} is {state}")).hint(hint)
}

pub(super) fn unfinished_prerequisites(task: &Task) -> Error {
    Error::conflict(format!("task {} has unfinished prerequisites", task.id))
        .hint(format!("`claimq show {} --tree` shows them", task.id))
}
