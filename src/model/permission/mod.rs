//! Who may see a task and who may do what to it. Every front end passes through here.

use super::{Action, Context, Edit, Proof, Request, Schedule, Stage, Status, Task, TaskId, Visibility};
use crate::error::{Code, Error, Result};

/// On what footing a permitted request goes ahead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Footing {
    /// The token of the current claim.
    Token,
    Account,
    /// A `done` that this token has already made.
    Repeat,
}

pub fn can_see(task: &Task, context: &Context) -> bool {
    let involved = [task.assigned_to.as_ref(), task.holder(), task.completed_by.as_ref()];
    let shared = context.visibility == Visibility::All || involved.into_iter().any(|account| context.is(account));
    is_author_or_staff(task, context) || (task.stage == Stage::Active && shared)
}

/// The answer for a missing task and for a hidden one, which must not differ.
pub fn no_such_task(id: TaskId) -> Error {
    Error::not_found(format!("task {id} was not found")).hint("`claimq list --all` shows the tasks that you can see")
}

pub fn authorize(task: &Task, request: &Request, context: &Context) -> Result<Footing> {
    let footing = footing(task, request)?;
    if footing == Footing::Repeat {
        let is_own = context.is(task.completed_by.as_ref()) && can_see(task, context);
        return if is_own { Ok(footing) } else { Err(claim_lost(task.id)) };
    }
    if !can_see(task, context) {
        return Err(no_such_task(task.id));
    }
    match &request.action {
        Action::Start
        | Action::Renew { .. }
        | Action::KeepAlive { .. }
        | Action::Step { .. }
        | Action::Done { .. }
        | Action::Fail { .. }
        | Action::Reassign(_)
        | Action::Release { .. } => require_doer(task, request, footing, context)?,
        Action::Note => {}
        Action::Edit(edit) => require_editor(task, edit, context)?,
        Action::Accept
        | Action::Return
        | Action::Retry
        | Action::Cancel
        | Action::Close
        | Action::Defer
        | Action::Reopen
        | Action::Trash
        | Action::Restore => require_author_or_staff(task, request.action.participle(), context)?,
    }
    // A token is only half of a claim: in anyone else's hands it renews nothing.
    Ok(if context.is(task.holder()) { footing } else { Footing::Account })
}

pub fn require_schedule_control(schedule: &Schedule, context: &Context) -> Result<()> {
    if context.is_staff() || schedule.creator == context.caller {
        return Ok(());
    }
    Err(Error::forbidden(format!("the schedule {} belongs to another account", schedule.name))
        .hint("ask its creator or staff, or use another name"))
}

/// The token is judged before visibility, so that a worker learns that its claim is lost.
fn footing(task: &Task, request: &Request) -> Result<Footing> {
    let Some(token) = request.proof.token() else { return Ok(Footing::Account) };
    match (&request.action, request.proof) {
        _ if task.claim.as_ref().is_some_and(|claim| claim.token == token) => Ok(Footing::Token),
        (Action::Done { .. }, _) if task.done_token == Some(token) => Ok(Footing::Repeat),
        (Action::Note | Action::Edit(_), Proof::InheritedToken(_)) => Ok(Footing::Account),
        _ => Err(claim_lost(task.id)),
    }
}

pub fn claim_lost(id: TaskId) -> Error {
    Error::new(Code::ClaimLost, format!("this token no longer holds task {id}"))
        .hint("stop working on it, and claim again; to act without a claim, drop --token and unset CLAIMQ_TOKEN")
}

fn require_doer(task: &Task, request: &Request, footing: Footing, context: &Context) -> Result<()> {
    let id = task.id;
    match (&task.claim, &task.assigned_to) {
        (Some(claim), _) if claim.holder != context.caller => {
            Err(Error::forbidden(format!("task {id} is held by {}", claim.holder))
                .hint(format!("leave it to them; staff can end the claim with `claimq edit {id} --release`")))
        }
        (Some(claim), _)
            if claim.personal || footing == Footing::Token || request.proof == Proof::Confirmed(claim.token) =>
        {
            Ok(())
        }
        (Some(_), _) => Err(Error::new(Code::TokenRequired, format!("task {id} is claimed, and no token was given"))
            .hint("pass the claim's token with --token or in CLAIMQ_TOKEN")),
        (None, Some(assignee)) if *assignee != context.caller => {
            Err(Error::forbidden(format!("task {id} is assigned to {assignee}")).hint(match task.status {
                Status::Review => format!("its author accepts it with `claimq review accept {id}`"),
                _ => format!("leave it to them; staff can change that with `claimq edit {id} --assign ACCOUNT`"),
            }))
        }
        (None, Some(_)) => Ok(()),
        (None, None) if is_author_or_staff(task, context) => Ok(()),
        (None, None) => Err(Error::forbidden(format!("task {id} is not yours until you claim it"))
            .hint(format!("take it with `claimq start {id}` or `claimq claim {id}`"))),
    }
}

fn require_editor(task: &Task, edit: &Edit, context: &Context) -> Result<()> {
    require_author_or_staff(task, "edited", context)?;
    if !edit.overrides.is_empty() {
        context.require_staff("override a task's status, assignment, lane, claim or retries")?;
    }
    if task.stage == Stage::Proposed && edit.stage.is_some_and(|to| !matches!(to, Stage::Proposed | Stage::Trashed)) {
        context.require_staff("move a proposed task on")?;
    }
    Ok(())
}

fn require_author_or_staff(task: &Task, participle: &str, context: &Context) -> Result<()> {
    if is_author_or_staff(task, context) {
        return Ok(());
    }
    Err(Error::forbidden(format!("task {} can be {participle} only by its author or by staff", task.id))
        .hint(format!("ask {}, or leave a note with `claimq note {}`", task.author, task.id)))
}

fn is_author_or_staff(task: &Task, context: &Context) -> bool {
    context.is_staff() || task.author == context.caller
}

#[cfg(test)]
mod tests;
