//! The only place where a task's status changes. Each function takes a task and returns what is to be written.

mod change;
mod edit;
mod request;

pub use change::Change;
pub use request::apply;

use super::{
    Account, Audience, Context, Event, Lanes, Note, NoticeKind, SecretHash, Stage, Status, Task, TaskId, Terms,
    readiness,
};
use crate::error::Result;

/// The log entry and notices of a task that has just been stored. `actor` is `None` when a schedule made it.
pub fn created<'a>(task: &Task, actor: Option<&Account>, context: &'a Context) -> Change<'a> {
    let mut change = Change::new(task, context);
    change.actor = actor.cloned();
    change.log(Event::Created, None).from_status = None;
    change.tell_assignee();
    change
}

pub fn claim<'a>(
    task: &Task,
    terms: Terms,
    token: SecretHash,
    lanes: &Lanes,
    context: &'a Context,
) -> Result<Change<'a>> {
    readiness::require_claimable(task, lanes, terms.personal, context)?;
    let mut change = Change::new(task, context);
    change.set_status(Status::Claimed);
    change.task.claim = Some(terms.grant(context.caller.clone(), token, context.now));
    change.log(Event::Claimed, None);
    Ok(change.into_activity())
}

/// Takes back a claim whose lease has run out, which counts as a failed attempt.
pub fn expire<'a>(task: &Task, context: &'a Context) -> Result<Change<'a>> {
    let mut change = Change::by_system(task, context);
    change.fail_attempt("the lease expired", None, false)?;
    change.log(Event::LeaseExpired, None).with("from_claimed_by", task.holder());
    Ok(change.into_activity())
}

/// Tells an unfinished `task` that a prerequisite will never be done, so that a person decides whether it still runs.
pub fn prerequisite_dropped<'a>(task: &Task, prerequisite: TaskId, context: &'a Context) -> Change<'a> {
    let mut change = Change::new(task, context);
    if task.status == Status::New {
        change.set_status(Status::Pending);
    }
    change.task.stranded = change.task.status == Status::Pending;
    let note = Note::trusted(format!("prerequisite {prerequisite} was cancelled or trashed"));
    change.log(Event::PrerequisiteDropped, Some(note)).with("prerequisite", prerequisite);
    change.tell_author(NoticeKind::PrerequisiteDropped);
    change.into_activity()
}

/// No claim survives an export, so a held task is written and restored as `new`.
pub fn forget_claim(task: &mut Task) {
    if task.status.is_held() {
        (task.status, task.claim) = (Status::New, None);
    }
}

impl Change<'_> {
    /// Tells the assigned account, unless it did the assigning itself or cannot see the task yet.
    fn tell_assignee(&mut self) {
        let assignee = self.task.assigned_to.clone().filter(|assignee| Some(assignee) != self.actor.as_ref());
        if let Some(assignee) = assignee.filter(|_| self.task.shown_stage() == Stage::Active) {
            self.notices.push((NoticeKind::Assigned, Audience::Account(assignee)));
        }
    }

    fn tell_author(&mut self, kind: NoticeKind) {
        self.notices.push((kind, Audience::Account(self.task.author.clone())));
    }
}

#[cfg(test)]
mod tests;
