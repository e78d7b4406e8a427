//! The transitions that callers ask for.

use super::change::Change;
use crate::error::{Error, Result};
use crate::hint::{Suggest, cli_only};
use crate::model::permission::{self, Authority};
use crate::model::plan::unfinished_children;
use crate::model::readiness::{
    require_no_hold, unfinished_prerequisites, wrong_stage, wrong_status,
};
use crate::model::{
    Action, AncestorHold, Call, Claim, Context, Event, Handoff, Json, Note, NoticeKind, Request,
    Stage, Status, Task, Via, lane_named, notice,
};
use crate::time::Timestamp;

/// Checks the caller and the task's state, and works out the change. A repeated `done` gives `None`.
pub fn apply<'a>(
    task: &Task,
    request: &Request,
    context: &'a Context,
) -> Result<Option<Change<'a>>> {
    let authority = permission::authorize(task, request, context)?;
    if authority == Authority::Repeat {
        return Ok(None);
    }
    let mut change = Change::new(task, context);
    if ends_a_round(task, &request.action, context) {
        change.end_round(request.note.clone())?;
    } else {
        require_state(task, &request.action, context.now)?;
        change.perform(&request.action, request.note.clone())?;
    }
    if (change.entries.last()).is_some_and(|entry| entry.event.can_be_undone()) {
        change.remember(task);
    }
    change.count_notes(request);
    if authority == Authority::Token {
        change.count_call(task, &request.action);
    }
    Ok(Some(change.into_activity()))
}

/// Whether a command under `work` has ended well, but its task is to run again after its children.
fn ends_a_round(task: &Task, action: &Action, context: &Context) -> bool {
    let is_from_worker = context.via == Via::Work;
    let has_split = task.splits.iter().any(|splits| splits.uncounted > 0);
    task.is_run_by(context)
        && match action {
            Action::Done { .. } => is_from_worker && (has_split || task.children.unfinished > 0),
            // The command released its own task. A worker releases one only when it cuts a command short.
            Action::Release { delay: None } => !is_from_worker && has_split,
            _ => false,
        }
}

fn require_state(task: &Task, action: &Action, now: Timestamp) -> Result<()> {
    let status = task.status;
    let allowed = match action {
        Action::Note | Action::Edit(_) => true,
        Action::Restore if task.trashed => true,
        Action::Restore => {
            return Err(
                Error::conflict(format!("task {} is not in the trash", task.id))
                    .hint(Suggest::ListTrash.hint() + " shows what is"),
            );
        }
        _ if task.trashed => return Err(wrong_stage(task)),
        Action::Done { .. } if status == Status::Review || status.is_terminal() => false,
        Action::Done { .. } if task.children.unfinished > 0 => {
            return Err(unfinished_children(task));
        }
        Action::Done { .. } if status.is_held() => true,
        Action::Done { .. } if matches!(task.stage, Stage::Draft | Stage::Proposed) => {
            return Err(wrong_stage(task));
        }
        Action::Done { .. } if task.open_prerequisites > 0 => {
            return Err(unfinished_prerequisites(task));
        }
        Action::Done { .. } if let Some(ancestor) = task.ancestry.blocked => {
            return require_no_hold(task, Some(AncestorHold::Blocked(ancestor)), now);
        }
        Action::Done { .. } | Action::Trash => true,
        Action::Start
        | Action::Renew { .. }
        | Action::KeepAlive { .. }
        | Action::Step { .. }
        | Action::Fail { .. }
        | Action::Release { .. } => status.is_held(),
        Action::Reassign(_) | Action::Ask { .. } => status.is_held() || status.is_unstarted(),
        Action::Answer if task.question.is_some() => true,
        Action::Answer => return Err(no_question(task)),
        Action::Accept | Action::Return => status == Status::Review,
        Action::Retry => status == Status::Failed,
        Action::Cancel => !status.is_terminal(),
        Action::Close => status == Status::Resolved,
        Action::Defer => status.is_open() && !status.is_held(),
        Action::Reopen => {
            matches!(status, Status::Pending | Status::Deferred) || status.is_terminal()
        }
    };
    if allowed {
        Ok(())
    } else {
        Err(wrong_status(task, action.participle()))
    }
}

fn no_question(task: &Task) -> Error {
    let id = task.id;
    let hint = match task.status {
        Status::Pending => cli_only("reopen").on(id) + " makes it new again",
        _ => Suggest::Show.on(id) + " shows whether someone has answered already",
    };
    Error::conflict(format!("task {id} has no question to answer")).hint(hint)
}

impl Change<'_> {
    fn perform(&mut self, action: &Action, note: Option<Note>) -> Result<()> {
        let now = self.context.now;
        let event = match action {
            Action::Start if self.task.status == Status::InProgress && note.is_none() => {
                return Ok(());
            }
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
            Action::KeepAlive { .. } | Action::Step { .. } => {
                self.with_claim(|claim| claim.touch(now));
                if note.is_none() {
                    return Ok(());
                }
                Event::Note
            }
            Action::Done { result } => self.finish(result.as_ref(), note.as_ref())?,
            Action::Fail {
                retry_in,
                permanent,
            } => {
                self.fail_attempt(note.as_deref().unwrap_or_default(), *retry_in, *permanent)?;
                Event::Failed
            }
            Action::Reassign(handoff) => return self.hand_off(handoff, note),
            Action::Ask { to } => return self.ask(to.as_ref(), note),
            Action::Answer => self.answer(),
            Action::Release { delay } => {
                self.set_status(Status::New);
                self.delay(*delay);
                Event::Released
            }
            Action::Note => {
                if let Some(doer) = notice::doer(&self.task)
                    && *doer != self.context.caller
                {
                    self.tell(NoticeKind::Note, doer.clone());
                }
                Event::Note
            }
            Action::Accept => self.move_to(Status::Resolved, Event::ReviewAccepted),
            Action::Return => self.send_back(),
            Action::Retry => {
                self.task.retry_count = 0;
                if let Some(splits) = &mut self.task.splits {
                    splits.rounds = 0;
                }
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
        if let Some(claim) = &mut self.task.claim {
            change(claim);
        }
    }

    fn finish(&mut self, result: Option<&Json>, note: Option<&Note>) -> Result<Event> {
        let caller = &self.context.caller;
        let result = match (result, note) {
            (None, Some(note)) => Some(Json::string(note)?),
            _ => result.cloned(),
        };
        // Even with no result of its own, this run replaces that of an earlier one.
        self.texts.result = Some(result);
        self.task.last_error = None;
        let task = &self.task;
        let (status, event) = if task.needs_review_if_done_by(caller, self.context.settings.review)
        {
            self.ask_for_review();
            (Status::Review, Event::SubmittedForReview)
        } else if task.claim.is_some() {
            (Status::Resolved, Event::Completed)
        } else {
            (Status::Resolved, Event::MarkedDone)
        };
        self.task.done_token = self.task.claim.as_ref().map(|claim| claim.token);
        self.set_status(status);
        self.task.completed_by = Some(caller.clone());
        Ok(event)
    }

    fn send_back(&mut self) -> Event {
        if let (None, Some(doer)) = (&self.task.assigned_to, &self.task.completed_by) {
            self.assign_to(Some(doer.clone()));
        }
        if let Some(doer) = self.task.assigned_to.clone() {
            self.tell(NoticeKind::SentBack, doer);
        }
        self.task.returned_to = self.task.completed_by.clone();
        self.move_to(Status::New, Event::ReviewSentBack)
    }

    fn hand_off(&mut self, handoff: &Handoff, note: Option<Note>) -> Result<()> {
        if !handoff.status.is_unstarted() {
            return Err(Error::invalid(format!(
                "a task cannot be handed off with the status {}",
                handoff.status
            ))
            .hint("use new, pending or deferred"));
        }
        let holder = self.task.holder().cloned();
        // A question only lends the task, so a handoff from there to nobody clears no assignment.
        let was_assigned = self.task.assigned_to.is_some() && self.task.question.is_none();
        self.set_status(handoff.status);
        if handoff.to.is_some() || was_assigned {
            self.assign_to(handoff.to.clone());
        } else {
            self.task.assigned_to = None;
        }
        if let Some(lane) = &handoff.lane {
            self.task.lane = lane_named(lane.clone());
        }
        self.log(Event::Reassigned, note)
            .with("from_claimed_by", holder)
            .with("to_assigned_to", &handoff.to);
        if handoff.status == Status::Pending {
            self.tell_authors(NoticeKind::NeedsHuman);
        }
        if handoff.status != Status::Pending || handoff.to.as_ref() != Some(&self.task.author) {
            self.tell_assignee();
        }
        Ok(())
    }

    fn count_notes(&mut self, request: &Request) {
        let Some(claim) = &mut self.task.claim else {
            return;
        };
        if claim.is_answered_by(request, self.context) {
            claim.new_notes = 0;
        } else if self.entries.iter().any(|entry| claim.is_others_note(entry)) {
            claim.new_notes = claim.new_notes.saturating_add(1);
        }
    }

    /// A write under the token renews the lease, and is recorded on the task.
    fn count_call(&mut self, before: &Task, action: &Action) {
        if matches!(action, Action::KeepAlive { .. }) {
            let now = self.context.now;
            self.with_claim(|claim| claim.touch(now));
        } else {
            let success = !matches!(action, Action::Step { success: false });
            self.record_call(before, action.name(), success);
        }
    }

    pub(super) fn record_call(&mut self, before: &Task, name: &str, success: bool) {
        let now = self.context.now;
        self.with_claim(|claim| claim.touch(now));
        let expiry = |task: &Task| task.claim.as_ref().and_then(Claim::expires_at);
        self.task.calls = self.task.calls.saturating_add(1);
        self.task.last_call = Some(Call {
            name: name.to_owned(),
            at: now,
            success,
            renewed: expiry(&self.task) > expiry(before),
        });
    }
}
