//! Whether a task can be claimed now, and if not, why.

use crate::error::{Error, Result};
use crate::hint::{Hint, Suggest, cli_only};
use crate::model::{
    AncestorHold, AncestorStart, Context, Controls, Stage, Status, StopCause, Task, WaitReason,
};
use crate::time::Timestamp;

/// Why a `new` task cannot be claimed now. A task in any other status waits on nothing.
pub fn waiting_on(task: &Task, controls: &Controls, now: Timestamp) -> Vec<WaitReason> {
    if task.status != Status::New {
        return Vec::new();
    }
    let own = [
        (WaitReason::Stage, task.shown_stage() != Stage::Active),
        (WaitReason::Schedule, task.scheduled_for > Some(now)),
        (WaitReason::Retry, task.retry_at > Some(now)),
        (WaitReason::Prerequisites, task.open_prerequisites > 0),
        (WaitReason::Parent, task.ancestry.hold(now).is_some()),
    ];
    own.into_iter()
        .filter_map(|(wait, applies)| applies.then_some(wait))
        .chain(controls.lane.iter().flat_map(|lane| lane.waits(now)))
        .chain(controls.mutex_is_held.then_some(WaitReason::Mutex))
        .collect()
}

/// Refuses a task that the caller cannot claim now. A personal claim may also take the caller's own private task.
pub fn require_claimable(
    task: &Task,
    controls: &Controls,
    personal: bool,
    context: &Context,
) -> Result<()> {
    let id = task.id;
    let refuse =
        |reason: String, hint: Hint| Err(Error::conflict(format!("task {id} {reason}")).hint(hint));
    if (task.claim.iter()).any(|claim| claim.holder == context.caller && claim.worker.is_none()) {
        let hint = "to go on with that claim, get a new token with ";
        return refuse(
            "is already held by you".to_owned(),
            hint + Suggest::Resume.on(id),
        );
    }
    if let Some(holder) = task.holder() {
        return refuse(
            format!("is already held by {holder}"),
            "wait for that claim to end, or take another".into(),
        );
    }
    if task.status != Status::New {
        return Err(wrong_status(task, "claimed"));
    }
    if let Some(assignee) = &task.assigned_to
        && *assignee != context.caller
    {
        return refuse(
            format!("is assigned to {assignee}"),
            "ask them to run " + Suggest::Reassign.on(id),
        );
    }
    let own_to_do =
        personal && task.shown_stage() == Stage::Private && task.author == context.caller;
    let mut waits = waiting_on(task, controls, context.now);
    waits.retain(|wait| !(own_to_do && *wait == WaitReason::Stage));
    let lane = task.lane_name();
    let mutex = task.mutex.as_deref().unwrap_or_default();
    let left = |time: Option<Timestamp>| time.unwrap_or(context.now).since(context.now).rough();
    let Some(wait) = waits.first() else {
        return Ok(());
    };
    match wait {
        WaitReason::Stage => Err(wrong_stage(task)),
        WaitReason::Schedule => refuse(
            format!("is scheduled to start in {}", left(task.scheduled_for)),
            "wait, or run " + Suggest::Clear("at").on(id),
        ),
        WaitReason::Retry => refuse(
            format!("is waiting to be retried in {}", left(task.retry_at)),
            "wait, or run " + Suggest::Clear("retry_at").on(id),
        ),
        WaitReason::Prerequisites => Err(unfinished_prerequisites(task)),
        WaitReason::Parent => require_no_hold(task, task.ancestry.hold(context.now), context.now),
        WaitReason::LanePaused => refuse(
            format!("is in the paused lane {lane}"),
            "run " + cli_only("lane resume").hint() + " on it",
        ),
        WaitReason::LaneRate => refuse(
            format!("is in the lane {lane}, which has used up its rate"),
            "wait, or run " + Suggest::ClaimWhenReady.on(id),
        ),
        WaitReason::Mutex => refuse(
            format!("waits for the mutex {mutex}"),
            "wait for the task that holds the mutex, or run " + Suggest::ClaimWhenReady.on(id),
        ),
        WaitReason::LaneLimit => refuse(
            format!("is in the lane {lane}, which is at its limit"),
            "wait for a claim in that lane to end".into(),
        ),
    }
}

pub(in crate::model) fn wrong_status(task: &Task, participle: &str) -> Error {
    let Task { id, status, .. } = *task;
    let is_free_to_take = task.stage == Stage::Active
        && !task.waits_for_others()
        && task.wake_at.is_none()
        && task.runs_on.is_none();
    let needs_token = task.claim.as_ref().is_some_and(|claim| !claim.personal);
    let hint = match status {
        Status::New if !is_free_to_take => Suggest::Show.on(id) + " says what it waits for",
        Status::New => {
            let (claim, start) = (Suggest::Claim.on(id), cli_only("start").on(id));
            "take it with " + claim + " or " + start + ", or see " + Suggest::Show.on(id)
        }
        Status::Claimed | Status::InProgress if needs_token => {
            "wait for the claim to end; staff can end it with " + Suggest::EndClaim.on(id)
        }
        Status::Claimed | Status::InProgress => {
            "its holder can end the claim with " + Suggest::Release.on(id)
        }
        Status::Review => {
            let choices = Suggest::Accept.on(id) + " or " + Suggest::ReturnWithNote.on(id);
            "the task's author decides, with " + choices
        }
        Status::Failed => cli_only("retry").on(id) + " makes it new again",
        _ => cli_only("reopen").on(id) + " makes it new again",
    };
    let fault = format!("task {id} cannot be {participle}, because its status is {status}");
    Error::conflict(fault).hint(hint)
}

pub(in crate::model) fn wrong_stage(task: &Task) -> Error {
    let id = task.id;
    let (state, advice, command) = match task.shown_stage() {
        Stage::Trashed => ("in the trash", "bring it back with ", cli_only("restore")),
        Stage::Private => ("private", "its author takes it with ", cli_only("start")),
        Stage::Proposed => ("only proposed", "staff accept it with ", Suggest::Publish),
        Stage::Draft | Stage::Active => ("a draft", "publish it with ", Suggest::Publish),
    };
    Error::conflict(format!("task {id} is {state}")).hint(advice + command.on(id))
}

pub(in crate::model) fn unfinished_prerequisites(task: &Task) -> Error {
    Error::conflict(format!("task {} has unfinished prerequisites", task.id))
        .hint(Suggest::ShowTree.on(task.id) + " shows them")
}

pub(in crate::model) fn require_no_hold(
    task: &Task,
    hold: Option<AncestorHold>,
    now: Timestamp,
) -> Result<()> {
    let (ancestor, hint) = match hold {
        None => return Ok(()),
        Some(AncestorHold::Stopped(stop)) => {
            let id = stop.ancestor;
            let way_out = match stop.cause {
                StopCause::Trashed => "run " + cli_only("restore").on(id),
                StopCause::Deferred | StopCause::Cancelled => "run " + cli_only("reopen").on(id),
                StopCause::Parked => {
                    "see which prerequisite was dropped with "
                        + Suggest::Show.on(id)
                        + ", and decide"
                }
            };
            let hint = "that task's author or staff can " + way_out;
            (stop.to_string(), hint)
        }
        Some(AncestorHold::Blocked(id)) => (
            format!("task {id}, which has unfinished prerequisites"),
            "wait for them; " + Suggest::ShowTree.on(id) + " shows them to that task's author",
        ),
        Some(AncestorHold::Late(AncestorStart { ancestor: id, at })) => (
            format!(
                "task {id}, which is scheduled to start in {}",
                at.since(now).rough()
            ),
            "wait, or that task's author or staff can run " + Suggest::Clear("at").on(id),
        ),
    };
    Err(Error::conflict(format!("task {} is part of {ancestor}", task.id)).hint(hint))
}
