//! The transitions that callers ask for.

use super::Change;
use crate::error::{Error, Result};
use crate::model::permission::{self, Footing};
use crate::model::readiness::{unfinished_prerequisites, wrong_stage, wrong_status};
use crate::model::{
    Action, Audience, Call, Claim, Context, Event, Handoff, Json, Note, NoticeKind, Request, Stage, Status, Task,
};

/// Checks the caller and the task's state, and works out the change. `None` means that it was already made.
pub fn apply<'a>(task: &Task, request: &Request, context: &'a Context) -> Result<Option<Change<'a>>> {
    let footing = permission::authorize(task, request, context)?;
    if footing == Footing::Repeat {
        return Ok(None);
    }
    require_state(task, &request.action)?;
    let mut change = Change::new(task, context);
    change.perform(&request.action, request.note.clone())?;
    if footing == Footing::Token {
        change.count_call(task, &request.action);
    }
    Ok(Some(change.into_activity()))
}

fn require_state(task: &Task, action: &Action) -> Result<()> {
    let status = task.status;
    let allowed = match action {
        Action::Note | Action::Edit(_) => true,
        Action::Restore if task.trashed => true,
        Action::Restore => {
            return Err(Error::conflict(format!("task {} is not in the trash", task.id))
                .hint("`claimq list --stage trashed` shows what is"));
        }
        _ if task.trashed => return Err(wrong_stage(task)),
        Action::Done { .. } if status.is_held() => true,
        Action::Done { .. } if status == Status::Review || status.is_terminal() => false,
        Action::Done { .. } if matches!(task.stage, Stage::Draft | Stage::Proposed) => return Err(wrong_stage(task)),
        Action::Done { .. } if task.open_prerequisites > 0 => return Err(unfinished_prerequisites(task)),
        Action::Done { .. } | Action::Trash => true,
        Action::Start
        | Action::Renew { .. }
        | Action::KeepAlive { .. }
        | Action::Step { .. }
        | Action::Fail { .. }
        | Action::Release { .. } => status.is_held(),
        Action::Reassign(_) => status.is_held() || status.is_unstarted(),
        Action::Accept | Action::Return => status == Status::Review,
        Action::Retry => status == Status::Failed,
        Action::Cancel => !status.is_terminal(),
        Action::Close => status == Status::Resolved,
        Action::Defer => status.is_open() && !status.is_held(),
        Action::Reopen => matches!(status, Status::Pending | Status::Deferred) || status.is_terminal(),
    };
    if allowed { Ok(()) } else { Err(wrong_status(task, action.participle())) }
}

impl Change<'_> {
    fn perform(&mut self, action: &Action, note: Option<Note>) -> Result<()> {
        let now = self.context.now;
        let event = match action {
            Action::Start if self.task.status == Status::InProgress && note.is_none() => return Ok(()),
            Action::Start => self.move_to(Status::InProgress, Event::Started),
            Action::Renew { lease } => {
                self.with_claim(|claim| claim.renew(*lease, now));
                if note.is_none() {
                    return Ok(());
                }
                Event::Heartbeat
            }
            Action::KeepAlive { past_ceiling: true } => {
                self.with_claim(|claim| claim.renew(None, now));
                return Ok(());
            }
            Action::KeepAlive { past_ceiling: false } | Action::Step { .. } => {
                self.with_claim(|claim| claim.touch(now));
                return Ok(());
            }
            Action::Done { result } => self.finish(result.as_ref(), note.as_ref())?,
            Action::Fail { retry_in, permanent } => {
                self.fail_attempt(note.as_deref().unwrap_or_default(), *retry_in, *permanent)?;
                Event::Failed
            }
            Action::Reassign(handoff) => return self.hand_off(handoff, note),
            Action::Release { delay } => {
                self.set_status(Status::New);
                self.delay(*delay);
                Event::Released
            }
            Action::Note => Event::Note,
            Action::Accept => self.move_to(Status::Resolved, Event::ReviewAccepted),
            Action::Return => self.send_back(),
            Action::Retry => {
                self.task.retry_count = 0;
                self.move_to(Status::New, Event::Retried)
            }
            Action::Cancel => self.move_to(Status::Cancelled, Event::Cancelled),
            Action::Close => self.move_to(Status::Closed, Event::Closed),
            Action::Defer => self.move_to(Status::Deferred, Event::Deferred),
            Action::Reopen => self.move_to(Status::New, Event::Reopened),
            Action::Trash => {
                self.set_stage(Stage::Trashed);
                Event::Trashed
            }
            Action::Restore => {
                self.set_stage(self.task.stage);
                Event::Restored
            }
            Action::Edit(edit) => return self.edit(edit, note),
        };
        self.log(event, note);
        Ok(())
    }

    fn move_to(&mut self, status: Status, event: Event) -> Event {
        self.set_status(status);
        event
    }

    fn with_claim(&mut self, change: impl FnOnce(&mut Claim)) {
        self.task.claim.as_mut().map(change);
    }

    fn finish(&mut self, result: Option<&Json>, note: Option<&Note>) -> Result<Event> {
        let caller = &self.context.caller;
        let result = result.cloned().map(Ok).or_else(|| note.map(|note| Json::string(note))).transpose()?;
        if self.task.last_error.take().is_some() || result.is_some() {
            self.texts.result = Some(result);
        }
        let task = &self.task;
        let event = if task.requires_review.unwrap_or(task.assigned_to.is_some() && task.author != *caller) {
            self.tell_author(NoticeKind::ReviewWanted);
            Event::SubmittedForReview
        } else if task.claim.is_some() {
            Event::Completed
        } else {
            Event::MarkedDone
        };
        self.task.done_token = self.task.claim.as_ref().map(|claim| claim.token);
        self.set_status(if event == Event::SubmittedForReview { Status::Review } else { Status::Resolved });
        self.task.completed_by = Some(caller.clone());
        Ok(event)
    }

    fn send_back(&mut self) -> Event {
        self.task.assigned_to = self.task.assigned_to.take().or_else(|| self.task.completed_by.clone());
        self.notices.extend(self.task.assigned_to.clone().map(|doer| (NoticeKind::SentBack, Audience::Account(doer))));
        self.move_to(Status::New, Event::ReviewSentBack)
    }

    fn hand_off(&mut self, handoff: &Handoff, note: Option<Note>) -> Result<()> {
        if !handoff.status.is_unstarted() {
            return Err(Error::invalid(format!("a task cannot be handed off with the status {}", handoff.status))
                .hint("use new, pending or deferred"));
        }
        let holder = self.task.holder().cloned();
        self.set_status(handoff.status);
        self.task.assigned_to.clone_from(&handoff.to);
        self.task.lane = handoff.lane.clone().or(self.task.lane.take());
        self.log(Event::Reassigned, note).with("from_claimed_by", holder).with("to_assigned_to", &handoff.to);
        if handoff.status == Status::Pending {
            self.tell_author(NoticeKind::NeedsHuman);
        }
        if handoff.status != Status::Pending || handoff.to.as_ref() != Some(&self.task.author) {
            self.tell_assignee();
        }
        Ok(())
    }

    /// A write under the token renews the lease, and is recorded on the task.
    fn count_call(&mut self, before: &Task, action: &Action) {
        let now = self.context.now;
        self.with_claim(|claim| claim.touch(now));
        if matches!(action, Action::KeepAlive { .. }) {
            return;
        }
        let expiry = |task: &Task| task.claim.as_ref().and_then(Claim::expires_at);
        self.task.calls = self.task.calls.saturating_add(1);
        self.task.last_call = Some(Call {
            name: action.name().to_owned(),
            at: now,
            success: !matches!(action, Action::Step { success: false }),
            renewed: expiry(&self.task) > expiry(before),
        });
    }
}
