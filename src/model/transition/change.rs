//! A change to one task, with the steps that several transitions share.

use crate::error::{Result, shortened};
use crate::model::undo::former::former_values;
use crate::model::{
    Account, Audience, Context, Entry, EntryId, Event, Json, Note, NoticeKind, Outcome, Stage,
    Status, Task, TextChanges,
};
use crate::time::Span;

/// Everything that one transition writes, in one transaction.
#[derive(Debug)]
pub struct Change<'a> {
    pub task: Task,
    pub texts: TextChanges,
    pub entries: Vec<Entry>,
    pub notices: Vec<(NoticeKind, Audience)>,
    pub actor: Option<Account>,
    pub(super) context: &'a Context,
    logged_status: Status,
}

impl<'a> Change<'a> {
    pub(in crate::model) fn new(task: &Task, context: &'a Context) -> Self {
        Self {
            actor: Some(context.caller.clone()),
            ..Self::by_system(task, context)
        }
    }

    pub(in crate::model) fn by_system(task: &Task, context: &'a Context) -> Self {
        Self {
            task: task.clone(),
            texts: TextChanges::default(),
            entries: Vec::new(),
            notices: Vec::new(),
            actor: None,
            context,
            logged_status: task.status,
        }
    }

    /// Logs the move from the status at the previous entry to the present one.
    pub(in crate::model) fn log(&mut self, event: Event, note: Option<Note>) -> &mut Entry {
        let entry = Entry {
            id: EntryId::default(),
            task: self.task.id,
            at: self.context.now,
            event,
            actor: self.actor.clone(),
            via: self.context.via,
            note,
            from_status: Some(std::mem::replace(&mut self.logged_status, self.task.status)),
            to_status: Some(self.task.status),
            extra: serde_json::Map::new(),
            former: serde_json::Map::new(),
        };
        self.entries.push_mut(entry)
    }

    /// Keeps in the last entry what `undo` needs in order to make the task as it was `before`.
    pub(super) fn remember(&mut self, before: &Task) {
        if let Some(entry) = self.entries.last_mut() {
            entry.former = former_values(before, &self.task);
        }
    }

    /// Marks the change as activity, which starts the cycle of follow-ups again. If it ended a claim,
    /// that ends the attempt.
    pub(super) fn into_activity(mut self) -> Self {
        let now = self.context.now;
        self.task.updated_at = now;
        self.task.quiet_since = now;
        self.task.follow_ups = 0;
        self.task.wake_at = self.task.delayed_until(now);
        if let Some(ending) = self.entries.iter().find(|entry| entry.ends_a_claim())
            && let Some(attempt) = &mut self.task.last_attempt
        {
            attempt.end(Outcome::of(ending.event), now);
        }
        self
    }

    /// Moves to `status`, and clears whatever belonged only to the old one.
    pub(super) fn set_status(&mut self, status: Status) {
        if let Some(claim) = self.task.claim.take_if(|_| !status.is_held())
            && (self.task.assigned_to.iter()).all(|assignee| *assignee == claim.holder)
        {
            self.keep_involved(claim.holder);
        }
        let task = &mut self.task;
        if status != task.status {
            task.retry_at = None;
            task.stranded = false;
            task.question = None;
        }
        if !status.is_done() {
            (task.completed_by, task.done_token) = (None, None);
        }
        task.finished_at = match status {
            _ if status.is_done() && task.status.is_done() => task.finished_at,
            _ if status.is_done() || status.is_terminal() => Some(self.context.now),
            _ => None,
        };
        task.status = status;
    }

    /// Lets `account` go on seeing the task. The author can see it anyway.
    pub(super) fn keep_involved(&mut self, account: Account) {
        let task = &mut self.task;
        if account != task.author && !task.formerly_involved.contains(&account) {
            task.formerly_involved.push(account);
        }
    }

    /// Only the author and staff decide whether a task is delegated, so that no handoff dodges a review.
    pub(super) fn assign_to(&mut self, assignee: Option<Account>) {
        let task = &mut self.task;
        if self.context.is_staff_or(&task.author) {
            task.delegated = assignee.is_some();
        }
        if let Some(assignee) = &assignee {
            task.formerly_involved.retain(|account| account == assignee);
        }
        task.assigned_to = assignee;
    }

    pub(super) fn set_stage(&mut self, stage: Stage) {
        let was = self.task.shown_stage();
        self.task.trashed = stage == Stage::Trashed;
        if stage != Stage::Trashed {
            self.task.stage = stage;
        }
        if self.task.status.is_held() && stage != was && stage != Stage::Active {
            self.set_status(Status::New);
        }
    }

    pub(super) fn fail_attempt(
        &mut self,
        reason: &str,
        retry_in: Option<Span>,
        last: bool,
    ) -> Result<()> {
        let result = serde_json::json!({ "error": { "message": reason } });
        self.texts.result = Some(Some(Json::from_value(&result)?));
        let first_line = reason.trim().lines().next().unwrap_or_default();
        self.task.last_error = Some(shortened(first_line, 120));
        if last || self.task.retry_count >= self.task.max_retries {
            self.set_status(Status::Failed);
            self.tell_authors(NoticeKind::Failed);
        } else {
            self.set_status(Status::New);
            self.task.retry_count += 1;
            self.delay(retry_in);
        }
        Ok(())
    }

    pub(super) fn delay(&mut self, span: Option<Span>) {
        self.task.retry_at = span.map(|span| self.context.now + span);
    }

    pub(super) fn tell(&mut self, kind: NoticeKind, account: Account) {
        self.notices.push((kind, Audience::Account(account)));
    }

    pub(super) fn ask_for_review(&mut self) {
        self.tell(NoticeKind::ReviewWanted, self.task.reviewed_by().clone());
    }

    /// Tells the assigned account, unless it did the assigning itself or cannot see the task yet.
    pub(super) fn tell_assignee(&mut self) {
        if let Some(assignee) = &self.task.assigned_to
            && self.actor.as_ref() != Some(assignee)
            && self.task.shown_stage() == Stage::Active
        {
            self.tell(NoticeKind::Assigned, assignee.clone());
        }
    }

    pub(super) fn tell_of_proposal(&mut self) {
        if self.task.stage == Stage::Proposed && self.task.is_unfinished() {
            self.notices.push((NoticeKind::Proposed, Audience::Staff));
        }
    }

    /// Tells the task's author, and the author of its topmost ancestor if that account can see the task.
    pub(super) fn tell_authors(&mut self, kind: NoticeKind) {
        let task = &self.task;
        let top_author = task.ancestry.top_author.iter();
        let top_author = top_author.filter(|_| task.stage == Stage::Active);
        for author in [&task.author].into_iter().chain(top_author) {
            self.notices.push((kind, Audience::Account(author.clone())));
        }
    }
}
