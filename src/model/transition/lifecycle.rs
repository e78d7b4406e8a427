//! The transitions that are no `Action`: creating a task, claiming or resuming it, and what the queue does by itself.

use super::change::Change;
use super::request::apply;
use crate::error::{Code, Error, Result};
use crate::hint::{Suggest, cli_only};
use crate::model::permission::{can_see, no_such_task};
use crate::model::{
    Account, Attempt, Claim, Context, Controls, Event, Note, NoticeKind, Outcome, Request,
    SecretHash, Status, Task, TaskId, Terms, readiness,
};

/// The log entry and notices of a task that has just been made. `actor` is `None` when a schedule made it.
pub fn created<'a>(task: &Task, actor: Option<&Account>, context: &'a Context) -> Change<'a> {
    let mut change = Change::new(task, context);
    change.actor = actor.cloned();
    change.log(Event::Created, None).from_status = None;
    change.tell_assignee();
    change.tell_of_proposal();
    if task.stopped_by().is_some() {
        change.tell(NoticeKind::NeedsHuman, task.author.clone());
    }
    change
}

pub fn claim<'a>(
    task: &Task,
    terms: Terms,
    token: SecretHash,
    controls: &Controls,
    context: &'a Context,
) -> Result<Change<'a>> {
    readiness::require_claimable(task, controls, terms.personal, context)?;
    let mut change = Change::new(task, context);
    change.set_status(Status::Claimed);
    change.task.claim = Some(terms.grant(token, context));
    change.task.formerly_involved.clear();
    change.task.returned_to = None;
    change.task.claims = task.claims.saturating_add(1);
    if let Some(splits) = &mut change.task.splits {
        splits.uncounted = 0;
    }
    change.task.last_attempt = Some(Attempt {
        number: change.task.claims,
        account: context.caller.clone(),
        host: Some(context.host.clone()),
        pid: None,
        started_at: context.now,
        ended_at: None,
        outcome: None,
        exit_code: None,
        signal: None,
    });
    change.log(Event::Claimed, None);
    Ok(change.into_activity())
}

/// Gives the holder's claim a new token, which ends the old one. It is still the same attempt.
pub fn resume<'a>(
    task: &Task,
    terms: Terms,
    token: SecretHash,
    has_live_worker: bool,
    context: &'a Context,
) -> Result<Change<'a>> {
    let id = task.id;
    if !can_see(task, context) {
        return Err(no_such_task(id));
    }
    let Some(mut claim) = task.claim.clone() else {
        return Err(readiness::wrong_status(task, "resumed"));
    };
    if claim.holder != context.caller {
        let fault = format!("task {id} is held by {}", claim.holder);
        return Err(Error::forbidden(fault).hint(
            "only the holder can resume the claim; staff can end the claim with "
                + Suggest::EndClaim.on(id),
        ));
    }
    if has_live_worker {
        let fault = format!("task {id} is held by a worker that is still running");
        let hint = cli_only("workers").hint()
            + " shows the worker; stop the worker, or end the claim with ";
        return Err(Error::conflict(fault).hint(hint + Suggest::EndClaim.on(id)));
    }
    (claim.token, claim.worker, claim.via) = (token, None, context.via);
    // The reply has the log, so no note stays new.
    claim.new_notes = 0;
    claim.renew(terms.lease, context.now);
    if let Some(longest) = terms.max_lease {
        claim.ceiling = context.now + longest;
    }
    let mut change = Change::new(task, context);
    change.task.claim = Some(claim);
    change.log(Event::Resumed, None);
    Ok(change.into_activity())
}

/// Counts an `add` as a call of the claim, and renews its lease. Nothing changes unless the caller
/// holds `task` with this token.
pub fn added_under<'a>(task: &Task, token: SecretHash, context: &'a Context) -> Option<Change<'a>> {
    let claim = task.claim.as_ref()?;
    if claim.token != token || claim.holder != context.caller {
        return None;
    }
    let mut change = Change::new(task, context);
    change.record_call(task, "add", true);
    Some(change.into_activity())
}

/// Writes a note of claimq's own in the log, and changes nothing else.
pub fn remark<'a>(task: &Task, note: Note, context: &'a Context) -> Change<'a> {
    let mut change = Change::by_system(task, context);
    change.log(Event::Note, Some(note));
    change
}

/// Takes back a claim whose lease has run out, which counts as a failed attempt.
pub fn expire<'a>(task: &Task, context: &'a Context) -> Result<Change<'a>> {
    let mut change = Change::by_system(task, context);
    change.fail_attempt("the lease expired", None, false)?;
    change
        .log(Event::LeaseExpired, None)
        .with("from_claimed_by", task.holder());
    Ok(change.into_activity())
}

/// Whether `request` is refused only for the sake of a claim whose lease has run out: without that
/// it would succeed, or be refused for the status that the task really has.
pub fn is_refused_by_expired_claim(task: &Task, request: &Request, context: &Context) -> bool {
    let stands_in_the_way =
        |claim: &Claim| claim.is_expired(context.now) && request.proof.token() != Some(claim.token);
    if !task.claim.as_ref().is_some_and(stands_in_the_way) {
        return false;
    }
    let (Err(refusal), Ok(taken_back)) = (apply(task, request, context), expire(task, context))
    else {
        return false;
    };
    match apply(&taken_back.task, request, context) {
        Ok(_) => true,
        Err(other) => [refusal.code, other.code] == [Code::Conflict; 2] && other != refusal,
    }
}

/// Tells `task` that a prerequisite will never be done, and parks it, so that a person decides whether
/// it still runs. One that cannot be parked now remembers the prerequisite, for when it comes back.
pub fn prerequisite_dropped<'a>(
    task: &Task,
    prerequisite: TaskId,
    context: &'a Context,
) -> Change<'a> {
    let mut change = Change::new(task, context);
    let remembered = &mut change.task.dropped_prerequisites;
    remembered.retain(|id| *id != prerequisite);
    if task.trashed || !matches!(task.status, Status::New | Status::Pending) {
        remembered.push(prerequisite);
    }
    if !task.is_unfinished() {
        return change;
    }
    if task.status == Status::New {
        change.set_status(Status::Pending);
    }
    change.task.stranded = change.task.status == Status::Pending;
    let note = Note::trusted(format!(
        "prerequisite {prerequisite} was cancelled or trashed"
    ));
    change
        .log(Event::PrerequisiteDropped, Some(note))
        .with("prerequisite", prerequisite);
    change.remember(task);
    change.tell_authors(NoticeKind::PrerequisiteDropped);
    change.into_activity()
}

/// Whether `task` could run again, although nobody has decided about a prerequisite that it lost.
pub fn must_be_parked(task: &Task) -> bool {
    task.status == Status::New && !task.trashed && !task.dropped_prerequisites.is_empty()
}

/// No claim survives an export, so a held task is written and restored as `new`.
pub fn forget_claim(task: &mut Task) {
    if task.status.is_held() {
        (task.status, task.claim) = (Status::New, None);
        // A restore finds the stopped ancestor again, and so sends the notice that a release would.
        task.ancestry.stopped = None;
        if let Some(attempt) = &mut task.last_attempt {
            task.formerly_involved = vec![attempt.account.clone()];
            attempt.end(Outcome::Revoked, task.updated_at);
        }
    }
}
