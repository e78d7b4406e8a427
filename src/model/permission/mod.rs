//! Who may see a task and who may do what to it. Every front end passes through here.

use super::{
    Action, Context, Edit, Mistake, Proof, Request, Schedule, Stage, Status, Task, TaskId, Trace,
    Visibility,
};
use crate::error::{Code, Error, Result};
use crate::hint::{Hint, Part, Suggest, argument, cli_only};
use crate::keyword::Keyword;

/// What lets a permitted request go ahead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Authority {
    /// The request has the token of the current claim.
    Token,
    Account,
    /// The request repeats a `done` that this token has already made.
    Repeat,
}

/// Whether the caller may read `task`. A list is narrower: it ignores `formerly_involved`.
pub fn can_see(task: &Task, context: &Context) -> bool {
    let involved = [
        task.assigned_to.as_ref(),
        task.holder(),
        task.completed_by.as_ref(),
        task.reviewer.as_ref(),
        task.parent_author.as_ref(),
        task.ancestry.top_author.as_ref(),
    ];
    let shared = context.settings.visibility == Visibility::All
        || involved.into_iter().any(|account| context.is(account))
        || task.formerly_involved.contains(&context.caller);
    context.is_staff_or(&task.author) || (task.stage == Stage::Active && shared)
}

/// An author who links two of their own tasks means the holder of one to build on the other.
pub fn can_see_prerequisite(task: &Task, prerequisite: &Task, context: &Context) -> bool {
    can_see(prerequisite, context)
        || (context.is(task.holder()) && task.author == prerequisite.author)
}

/// Whether the caller gets the outline, description and result of an ancestor or a child of `task`.
pub fn can_see_relative(task: &Task, relative: &Task, context: &Context) -> bool {
    can_see(relative, context)
        || (context.is(task.holder()) && relative.shown_stage() == Stage::Active)
}

/// The answer for a missing task and for a hidden one, which must not differ.
pub fn no_such_task(id: TaskId) -> Error {
    Error::not_found(format!("task {id} was not found"))
        .hint(Suggest::ListAll.hint() + " shows the tasks that you can see")
}

pub fn authorize(task: &Task, request: &Request, context: &Context) -> Result<Authority> {
    let authority = authority(task, request, context)?;
    if authority == Authority::Repeat {
        let is_own = context.is(task.completed_by.as_ref()) && can_see(task, context);
        return is_own
            .then_some(authority)
            .ok_or_else(|| claim_lost(task.id));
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
        | Action::Ask { .. }
        | Action::Release { .. } => require_doer(task, request.proof, context)?,
        Action::Note => {}
        Action::Edit(edit) => require_editor(task, edit, context)?,
        Action::Answer => require_answerer(task, context)?,
        Action::Accept | Action::Return if context.is(task.reviewer.as_ref()) => {}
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
    Ok(if context.is(task.holder()) {
        authority
    } else {
        Authority::Account
    })
}

/// Refuses a caller who could not have made the mistake, or could not put it right by hand. The caller
/// may undo the commands `above`, and so whatever those carried down to this task.
pub fn authorize_undo(
    task: &Task,
    mistake: &Mistake,
    above: &[Trace],
    context: &Context,
) -> Result<()> {
    if above.iter().any(|trace| trace.carried_to(mistake.entry)) {
        return Ok(());
    }
    if !can_see(task, context) {
        return Err(no_such_task(task.id));
    }
    let changed = |field| mistake.change_of(field).is_some();
    if mistake.only_added_prerequisites()
        && context.is(task.holder())
        && context.is(mistake.entry.actor.as_ref())
    {
        return Ok(());
    }
    if changed("argv") {
        require_author_of_command(task, context)?;
    }
    require_author_or_staff(task, "put back", context)?;
    if mistake.is_override() || (changed("lane") && task.claim.is_some()) {
        context.require_staff("undo an override")?;
    }
    let former_stage = mistake.entry.former.get("stage");
    if former_stage
        .is_some_and(|stage| task.stage == Stage::Proposed || stage == Stage::Proposed.as_str())
    {
        context.require_staff("undo a change to a proposed task's stage")?;
    }
    Ok(())
}

/// Whether an undo may put a task back under its former `parent`, even if that would take no new child.
pub fn may_return_to(parent: &Task, mistake: &Mistake, context: &Context) -> bool {
    mistake.left_alone_since(parent)
        && (context.is(mistake.entry.actor.as_ref()) || require_planner(parent, context).is_ok())
}

/// Refuses a caller who may not edit `task` at all, before it is known what they would change.
pub fn authorize_editing(task: &Task, context: &Context) -> Result<()> {
    authorize(task, &Request::new(Action::Edit(Box::default())), context).map(drop)
}

/// Refuses a caller who may not give `parent` a child.
pub fn require_planner(parent: &Task, context: &Context) -> Result<()> {
    // A command runs again once its sub-tasks are over.
    if is_others_command_over_http(parent, context) {
        return Err(only_its_author_reruns(parent));
    }
    if context.is_staff_or(&parent.author) || context.is(parent.holder()) {
        return Ok(());
    }
    let id = parent.id;
    Err(Error::forbidden(format!(
        "task {id} takes sub-tasks only from its author, its holder or staff"
    ))
    .hint(if parent.waits_for_others() {
        let author = &parent.author;
        format!("you cannot claim the task while it waits, so ask {author} to add the sub-task")
            .into()
    } else {
        "first claim the task with " + Suggest::Claim.on(id)
    }))
}

pub fn require_schedule_control(schedule: &Schedule, context: &Context) -> Result<()> {
    if context.is_staff_or(&schedule.creator) {
        return Ok(());
    }
    Err(Error::forbidden(format!(
        "the schedule {} belongs to another account",
        schedule.name
    ))
    .hint("ask its creator or staff, or use another name"))
}

/// The token is judged before visibility, so that a worker learns that its claim is lost.
fn authority(task: &Task, request: &Request, context: &Context) -> Result<Authority> {
    let Some(token) = request.proof.token() else {
        return Ok(Authority::Account);
    };
    let current = task.claim.as_ref().map(|claim| claim.token);
    match (&request.action, request.proof) {
        _ if current == Some(token) => Ok(Authority::Token),
        (Action::Done { .. }, _) if task.done_token == Some(token) => Ok(Authority::Repeat),
        (Action::Note | Action::Edit(_), Proof::InheritedToken(_)) => Ok(Authority::Account),
        _ => Err(stale_token(task, context)),
    }
}

pub fn claim_lost(id: TaskId) -> Error {
    Error::new(
        Code::ClaimLost,
        format!("this token no longer holds task {id}"),
    )
    .hint("stop working on the task, and take another with " + Suggest::Claim.hint())
}

/// Whoever can still see the task is told how to save their work.
fn stale_token(task: &Task, context: &Context) -> Error {
    let (id, error) = (task.id, claim_lost(task.id));
    if !can_see(task, context) {
        return error;
    }
    let is_theirs = task.assigned_to.is_none() || context.is(task.assigned_to.as_ref());
    let is_free = task.pool().is_some() && task.runs_on.is_none() && !task.waits_for_others();
    let note =
        "leave the result with " + Suggest::NoteWithText.on(id) + " and no " + argument("token");
    error.hint(if is_theirs && is_free {
        "claim it again with "
            + Suggest::Claim.on(id)
            + " and finish it with the new token, or "
            + note
    } else if context.is(task.holder()) {
        "if you have claimed it again, give the new token; if not, stop working on it, and " + note
    } else {
        "stop working on it, and " + note
    })
}

fn require_doer(task: &Task, proof: Proof, context: &Context) -> Result<()> {
    let id = task.id;
    let (reason, hint) = match (&task.claim, &task.assigned_to) {
        (Some(claim), _) if claim.holder != context.caller => (
            format!("is held by {}", claim.holder),
            "leave the task to its holder; staff can end the claim with "
                + Suggest::EndClaim.on(id),
        ),
        (Some(claim), _) => {
            let is_proved =
                proof.token() == Some(claim.token) || proof == Proof::Confirmed(claim.token);
            if claim.personal || is_proved {
                return Ok(());
            }
            let fault = format!("task {id} is claimed, and no token was given");
            return Err(Error::new(Code::TokenRequired, fault).hint(Part::GiveToken(id.0)));
        }
        (None, Some(assignee)) if *assignee == context.caller => return Ok(()),
        (None, Some(assignee)) => (
            format!("is assigned to {assignee}"),
            match task.status {
                Status::Review if task.reviewer.is_some() => {
                    "its reviewer accepts it with " + Suggest::Accept.on(id)
                }
                Status::Review => "its author accepts it with " + Suggest::Accept.on(id),
                _ => {
                    "leave the task to its assignee; staff can reassign it with "
                        + Suggest::Assign.on(id)
                }
            },
        ),
        (None, None) if context.is_staff_or(&task.author) => return Ok(()),
        (None, None) => (
            "is not yours until you claim it".to_owned(),
            "take it with " + cli_only("start").on(id) + " or " + Suggest::Claim.on(id),
        ),
    };
    Err(Error::forbidden(format!("task {id} {reason}")).hint(hint))
}

fn require_answerer(task: &Task, context: &Context) -> Result<()> {
    if context.is_staff_or(&task.author)
        || context.is(task.assigned_to.as_ref())
        || context.is(task.ancestry.top_author.as_ref())
    {
        return Ok(());
    }
    let id = task.id;
    Err(Error::forbidden(format!(
        "task {id} can be answered only by whoever was asked, its author, its plan's author or staff"
    ))
    .hint("say what you know with " + Suggest::NoteWithText.on(id)))
}

fn require_editor(task: &Task, edit: &Edit, context: &Context) -> Result<()> {
    if context.is(task.holder()) && edit.only_adds_prerequisites() {
        return Ok(());
    }
    if edit.argv.is_some() {
        require_author_of_command(task, context)?;
    }
    require_author_or_staff(task, "edited", context)?;
    if edit.overrides.is_only_of_the_lane() {
        if task.claim.is_some() {
            context.require_staff("change the lane of a task that is held")?;
        }
    } else if !edit.overrides.is_empty() {
        context.require_staff("override a task's status, assignment, claim or retries")?;
    }
    let stays_or_is_trashed = matches!(edit.stage, None | Some(Stage::Proposed | Stage::Trashed));
    if task.stage == Stage::Proposed && !stays_or_is_trashed {
        context.require_staff("accept a proposed task")?;
    }
    Ok(())
}

/// A command runs with its author's environment, and under the trust that workers have in its author.
fn require_author_of_command(task: &Task, context: &Context) -> Result<()> {
    let Task { id, author, .. } = task;
    if context.over_http {
        let fault = format!("the command of task {id} cannot be changed over HTTP");
        return Err(Error::forbidden(fault).hint(format!("{author} can do that at a terminal")));
    }
    if *author == context.caller {
        return Ok(());
    }
    let fault = format!("the command of task {id} can be changed only by its author");
    Err(Error::forbidden(fault).hint(format!("ask {author}, or submit your own")))
}

/// Refuses a change by which another's command would run again or sooner, whatever the action, if that is asked
/// over HTTP. A stolen session or key must not start a command as somebody else.
pub fn require_no_rerun(before: &Task, after: &Task, context: &Context) -> Result<()> {
    let is_queued = |task: &Task| task.pool().is_some();
    let retries_left = |task: &Task| task.max_retries.saturating_sub(task.retry_count);
    let is_hastened = is_queued(after)
        && (!is_queued(before) || after.not_before() < before.delayed_until(context.now));
    if is_others_command_over_http(before, context)
        && (is_hastened || retries_left(after) > retries_left(before))
    {
        return Err(only_its_author_reruns(before));
    }
    Ok(())
}

/// As `require_no_rerun`, for a `child` that becomes unfinished again. A command that ends while it has such
/// a child runs once more.
pub fn require_no_further_round(child: &Task, parent: &Task, context: &Context) -> Result<()> {
    if is_others_command_over_http(parent, context) && parent.claim.is_some() {
        let fault = format!(
            "task {} is part of a running command, which would run again",
            child.id
        );
        return Err(Error::forbidden(fault)
            .hint("wait until the command has ended, or make the change at a terminal"));
    }
    Ok(())
}

fn is_others_command_over_http(task: &Task, context: &Context) -> bool {
    context.over_http && task.runs_on.is_some() && task.author != context.caller
}

fn only_its_author_reruns(Task { id, author, .. }: &Task) -> Error {
    Error::forbidden(format!(
        "task {id} carries a command, and over HTTP only its author can make it run"
    ))
    .hint(format!("ask {author}, or make the change at a terminal"))
}

fn require_author_or_staff(task: &Task, participle: &str, context: &Context) -> Result<()> {
    if context.is_staff_or(&task.author) {
        return Ok(());
    }
    let Task { id, author, .. } = task;
    let fault = format!("task {id} can be {participle} only by its author or by staff");
    let hint = Hint::from(format!("ask {author}, or leave a note with ")) + Suggest::Note.on(*id);
    Err(Error::forbidden(fault).hint(hint))
}

#[cfg(test)]
mod tests;
