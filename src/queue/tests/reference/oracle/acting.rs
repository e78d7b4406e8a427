//! The model's commands on one task: who may, in which state, and with what effect.

use serde_json::{Value, json};

use super::{Oracle, Ruling, Task, require};
use crate::error::Code::{ClaimLost, Conflict, Forbidden, Invalid, NotFound, TokenRequired};
use crate::model::Status::{
    Cancelled, Closed, Deferred, Failed, InProgress, New, Pending, Resolved, Review,
};
use crate::model::{
    Account, Action, Event, Handoff, Json, NoticeKind, Proof, Request, Stage, TaskId,
};
use crate::time::Span;

impl Oracle {
    pub(super) fn act(&mut self, id: TaskId, request: &Request) -> Ruling {
        let action = &request.action;
        if let Action::Reassign(Handoff { to, .. }) | Action::Ask { to } = action {
            self.require_known(to.as_ref())?;
        }
        let mut task = self.load(id)?;
        let token = match request.proof {
            Proof::Token(token) | Proof::InheritedToken(token) => Some(token),
            Proof::None | Proof::Confirmed(_) => None,
        };
        let is_current =
            token.is_some() && token == task.claim.as_ref().and_then(|claim| claim.token);
        let is_repeat =
            token.is_some() && token == task.finished_with && matches!(action, Action::Done { .. });
        let is_ignored = matches!(
            (action, request.proof),
            (Action::Note | Action::Edit(_), Proof::InheritedToken(_))
        );
        if is_repeat {
            return require(
                task.completed_by.as_ref() == Some(&self.caller) && self.sees(&self.caller, &task),
                ClaimLost,
            );
        }
        require(token.is_none() || is_current || is_ignored, ClaimLost)?;
        require(self.sees(&self.caller, &task), NotFound)?;
        self.require_right(&task, action, is_current)?;

        let is_call = is_current && task.holder() == Some(&self.caller);
        if !self.end_round(&mut task, action) {
            require(self.state_allows(&task, action), Conflict)?;
            self.carry_out(&mut task, request)?;
        }
        if is_call {
            self.count_call(&mut task);
        }
        if let Some(claim) = &mut task.claim {
            // A worker and a person who share an account are two voices.
            let is_own = claim.holder == self.caller && task.runs.by_a_worker == self.is_worker;
            if !self.is_worker && (is_call || (claim.personal && is_own)) {
                claim.new_notes = 0;
            } else if !is_own {
                claim.new_notes += u32::from(
                    request.note.is_some() && matches!(action, Action::Note | Action::Edit(_)),
                );
            }
        }
        self.store(task);
        Ok(())
    }

    /// Whether the task's expired claim is taken back for the sake of `request`: if that lets it
    /// through, or if it asks for a status that only the end of the claim can show.
    pub(super) fn is_in_the_way(&self, id: TaskId, request: &Request) -> bool {
        let Ok(mut task) = self.load(id) else {
            return false;
        };
        let is_expired = task.claim.as_ref().is_some_and(|claim| {
            claim.lease.is_some_and(|(_, end)| end <= self.now)
                && (claim.token.is_none() || claim.token != request.proof.token())
        });
        let mut after = self.clone();
        after.fail(&mut task, "the lease expired", None, false);
        after.store(task);
        let names_the_status = matches!(
            request.action,
            Action::Retry | Action::Reopen | Action::Close | Action::Accept | Action::Return
        );
        is_expired
            && match (self.clone().act(id, request), after.act(id, request)) {
                (Err(_), Ok(())) => true,
                (Err(Conflict), Err(Conflict)) => names_the_status,
                _ => false,
            }
    }

    fn require_right(&self, task: &Task, action: &Action, has_token: bool) -> Ruling {
        let controls = self.controls(&self.caller, &task.author);
        match action {
            Action::Note => Ok(()),
            Action::Edit(edit)
                if task.holder() == Some(&self.caller) && edit.only_adds_prerequisites() =>
            {
                Ok(())
            }
            Action::Answer => require(
                controls
                    || [task.assigned_to.as_ref(), self.top_author(task)]
                        .contains(&Some(&self.caller)),
                Forbidden,
            ),
            Action::Accept | Action::Return => {
                require(controls || *task.judge() == self.caller, Forbidden)
            }
            Action::Ask { .. }
            | Action::Start
            | Action::Renew { .. }
            | Action::Done { .. }
            | Action::Fail { .. }
            | Action::Reassign(_)
            | Action::Release { .. } => {
                let doer = task.holder().or(task.assigned_to.as_ref());
                require(
                    doer.map_or(controls, |doer| *doer == self.caller),
                    Forbidden,
                )?;
                require(
                    has_token || task.claim.as_ref().is_none_or(|claim| claim.personal),
                    TokenRequired,
                )
            }
            _ => require(controls, Forbidden),
        }
    }

    fn state_allows(&self, task: &Task, action: &Action) -> bool {
        let (status, held) = (task.status, task.claim.is_some());
        match action {
            Action::Note | Action::Edit(_) => true,
            Action::Restore => task.trashed,
            _ if task.trashed => false,
            Action::Trash => true,
            Action::Answer => task.question.is_some(),
            Action::Done { .. } if self.has_unfinished_child(task.id) => false,
            Action::Done { .. } => {
                let is_published = matches!(task.stage, Stage::Active | Stage::Private);
                held || (status != Review
                    && !task.is_terminal()
                    && is_published
                    && !self.is_blocked(task)
                    && !self.has_blocked_ancestor(task))
            }
            Action::Reassign(_) | Action::Ask { .. } => {
                held || matches!(status, New | Pending | Deferred)
            }
            Action::Accept | Action::Return => status == Review,
            Action::Retry => status == Failed,
            Action::Cancel => !task.is_terminal(),
            Action::Close => status == Resolved,
            Action::Defer => task.has_open_status() && !held,
            Action::Reopen => matches!(status, Pending | Deferred) || task.is_terminal(),
            _ => held,
        }
    }

    fn carry_out(&mut self, task: &mut Task, request: &Request) -> Ruling {
        let (now, note) = (self.now, request.note.as_deref());
        let mut move_to = |status, event| {
            let is_news = task.status != status || note.is_some();
            task.move_to(status, now);
            is_news.then_some(event)
        };
        let event = match &request.action {
            Action::Start => move_to(InProgress, Event::Started),
            Action::Accept => move_to(Resolved, Event::ReviewAccepted),
            Action::Cancel => move_to(Cancelled, Event::Cancelled),
            Action::Close => move_to(Closed, Event::Closed),
            Action::Defer => move_to(Deferred, Event::Deferred),
            Action::Reopen => move_to(New, Event::Reopened),
            Action::Note => {
                self.tell_of_note(task);
                Some(Event::Note)
            }
            Action::Renew { lease } => {
                let current = &mut task.claim.as_mut().unwrap().lease;
                let extended = current.map(|(length, end)| (length, end.max(now + length)));
                *current = lease.map(|length| (length, now + length)).or(extended);
                note.map(|_| Event::Heartbeat)
            }
            Action::Done { result } => Some(
                self.finish(
                    task,
                    result
                        .as_ref()
                        .map(Json::to_value)
                        .or(note.map(Value::from)),
                ),
            ),
            Action::Fail {
                retry_in,
                permanent,
            } => {
                self.fail(task, note.unwrap(), *retry_in, *permanent);
                Some(Event::Failed)
            }
            Action::Reassign(handoff) => Some(self.hand_off(task, handoff)?),
            Action::Release { delay } => {
                task.move_to(New, now);
                task.retry_at = delay.map(|delay| now + delay);
                Some(Event::Released)
            }
            Action::Ask { to } => Some(self.ask(task, to.as_ref(), note.unwrap())),
            Action::Answer => Some(self.answer(task)),
            Action::Return => Some(self.send_back(task)),
            Action::Retry => {
                task.move_to(New, now);
                task.retry_count = 0;
                Some(Event::Retried)
            }
            Action::Trash => {
                task.change_stage(Stage::Trashed, now);
                Some(Event::Trashed)
            }
            Action::Restore => {
                task.trashed = false;
                Some(Event::Restored)
            }
            Action::Edit(edit) => return self.edit(task, edit),
            Action::KeepAlive { .. } | Action::Step { .. } => {
                unreachable!("only a supervisor asks for it")
            }
        };
        event.into_iter().for_each(|event| self.log(task, event));
        Ok(())
    }

    fn finish(&mut self, task: &mut Task, result: Option<Value>) -> Event {
        task.result = result;
        let claim = task.claim.clone();
        let for_review = task.requires_review.unwrap_or(match &task.reviewer {
            Some(reviewer) => *reviewer != self.caller,
            None => (task.is_delegated || task.assigned_to.is_some()) && task.author != self.caller,
        });
        task.move_to(if for_review { Review } else { Resolved }, self.now);
        task.completed_by = Some(self.caller.clone());
        task.finished_with = claim.as_ref().and_then(|claim| claim.token);
        if for_review {
            self.tell(task.judge(), task, NoticeKind::ReviewWanted);
            return Event::SubmittedForReview;
        }
        if claim.is_some() {
            Event::Completed
        } else {
            Event::MarkedDone
        }
    }

    pub(super) fn fail(
        &mut self,
        task: &mut Task,
        reason: &str,
        retry_in: Option<Span>,
        permanent: bool,
    ) {
        task.result = Some(json!({ "error": { "message": reason } }));
        if task.retry_count < task.max_retries && !permanent {
            task.move_to(New, self.now);
            task.retry_count += 1;
            task.retry_at = retry_in.map(|delay| self.now + delay);
        } else {
            task.move_to(Failed, self.now);
            self.tell_authors(task, NoticeKind::Failed);
        }
    }

    fn hand_off(
        &mut self,
        task: &mut Task,
        Handoff { to, lane, status }: &Handoff,
    ) -> Ruling<Event> {
        require(matches!(status, New | Pending | Deferred), Invalid)?;
        let is_lent = task.question.is_some();
        task.move_to(*status, self.now);
        if to.is_some() || (task.assigned_to.is_some() && !is_lent) {
            self.assign(task, to.clone());
        }
        task.assigned_to = to.clone();
        task.lane = lane.clone().or(task.lane.take());
        if *status == Pending {
            self.tell_authors(task, NoticeKind::NeedsHuman);
        }
        if *status != Pending || to.as_ref() != Some(&task.author) {
            self.tell_assignee(task, Some(&self.caller.clone()));
        }
        Ok(Event::Reassigned)
    }

    pub(super) fn assign(&self, task: &mut Task, to: Option<Account>) {
        if self.controls(&self.caller, &task.author) {
            task.is_delegated = to.is_some();
        }
        (task.had_it).retain(|account| to.as_ref().is_none_or(|to| to == account));
        task.assigned_to = to;
    }

    fn send_back(&mut self, task: &mut Task) -> Event {
        if task.assigned_to.is_none() && task.completed_by.is_some() {
            self.assign(task, task.completed_by.clone());
        }
        task.returned_to = task.completed_by.clone();
        task.move_to(New, self.now);
        task.assigned_to
            .iter()
            .for_each(|doer| self.tell(doer, task, NoticeKind::SentBack));
        Event::ReviewSentBack
    }
}
