//! A task in the model. It stores nothing that can be worked out.

use std::collections::BTreeSet;

use serde_json::Value;

use super::planning::{Question, Runs};
use crate::model::Status::{
    Cancelled, Claimed, Closed, Deferred, InProgress, New, Resolved, Review,
};
use crate::model::{
    Account, Json, Key, Name, NewTask, Priority, SecretHash, Stage, Status, TaskId, Title,
};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub holder: Account,
    /// `start` tells nobody the token.
    pub token: Option<SecretHash>,
    pub since: Timestamp,
    pub personal: bool,
    /// Its length and its end.
    pub lease: Option<(Span, Timestamp)>,
    pub ceiling: Timestamp,
    pub new_notes: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub title: Title,
    pub author: Account,
    pub updated_at: Timestamp,
    pub status: Status,
    pub stage: Stage,
    pub trashed: bool,
    pub lane: Option<Name>,
    pub kind: Option<Name>,
    pub priority: Priority,
    pub assigned_to: Option<Account>,
    pub claim: Option<Claim>,
    pub finished_with: Option<SecretHash>,
    pub completed_by: Option<Account>,
    pub finished_at: Option<Timestamp>,
    pub retry_count: u32,
    pub max_retries: u32,
    /// All of its prerequisites, of which those in `after` need only end.
    pub blocked_by: BTreeSet<TaskId>,
    pub after: BTreeSet<TaskId>,
    pub scheduled_for: Option<Timestamp>,
    pub retry_at: Option<Timestamp>,
    pub due_at: Option<Timestamp>,
    pub requires_review: Option<bool>,
    pub key: Option<Key>,
    pub calls: u32,
    pub claims: u32,
    pub mutex: Option<Name>,
    pub parent: Option<TaskId>,
    pub tags: BTreeSet<Name>,
    pub reviewer: Option<Account>,
    pub question: Option<Question>,
    pub runs: Runs,
    /// Pending since it lost a prerequisite.
    pub is_parked: bool,
    pub payload: Option<Json>,
    pub result: Option<Value>,
    /// When each follow-up since the last activity was sent.
    pub follow_ups: Vec<Timestamp>,
    /// Prerequisites that were dropped, and that it has not been parked for.
    pub undecided: BTreeSet<TaskId>,
    /// Its author or staff assigned it, and have not cleared that.
    pub is_delegated: bool,
    /// Those who held it or were asked its question, since another last claimed it or was assigned it.
    pub had_it: BTreeSet<Account>,
    pub last_holder: Option<Account>,
    /// Who had it before it was answered or sent back, until the next claim.
    pub returned_to: Option<Account>,
}

impl Task {
    pub fn new(id: TaskId, new: &NewTask, author: &Account, now: Timestamp) -> Self {
        let new = new.clone();
        Self {
            id,
            title: new.title.unwrap(),
            author: author.clone(),
            updated_at: now,
            status: new.status.unwrap_or(New),
            stage: new.stage.unwrap_or(Stage::Active),
            trashed: false,
            lane: new.lane,
            kind: new.kind,
            priority: new.priority.unwrap_or(Priority::Normal),
            is_delegated: new.assigned_to.is_some(),
            had_it: BTreeSet::new(),
            last_holder: None,
            returned_to: None,
            assigned_to: new.assigned_to,
            claim: None,
            finished_with: None,
            completed_by: None,
            finished_at: None,
            retry_count: 0,
            max_retries: new.max_retries.unwrap_or(3),
            after: (new.after.iter().copied())
                .filter(|id| !new.blocked_by.contains(id))
                .collect(),
            blocked_by: new.blocked_by.into_iter().chain(new.after).collect(),
            scheduled_for: new.scheduled_for,
            retry_at: None,
            due_at: new.due_at,
            requires_review: new.requires_review,
            key: new.key,
            calls: 0,
            claims: 0,
            mutex: new.mutex,
            parent: new.parent,
            tags: new.tags.into_iter().collect(),
            reviewer: new.reviewer,
            question: None,
            runs: Runs::default(),
            is_parked: false,
            payload: new.payload,
            result: None,
            follow_ups: Vec::new(),
            undecided: BTreeSet::new(),
        }
    }

    pub fn holder(&self) -> Option<&Account> {
        self.claim.as_ref().map(|claim| &claim.holder)
    }

    pub fn judge(&self) -> &Account {
        self.reviewer.as_ref().unwrap_or(&self.author)
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.status, Resolved | Closed | Cancelled)
    }

    pub fn has_open_status(&self) -> bool {
        !self.is_terminal() && self.status != Deferred
    }

    pub fn is_active(&self) -> bool {
        self.stage == Stage::Active && !self.trashed
    }

    pub fn is_finished(&self) -> bool {
        self.is_terminal() || self.trashed
    }

    pub fn is_dropped(&self) -> bool {
        self.status == Cancelled || self.trashed
    }

    pub fn move_to(&mut self, status: Status, now: Timestamp) {
        let is_done = |status| matches!(status, Review | Resolved | Closed);
        if status == self.status {
            return;
        }
        if let Some(claim) = self
            .claim
            .take_if(|_| !matches!(status, Claimed | InProgress))
            && self
                .assigned_to
                .as_ref()
                .is_none_or(|to| *to == claim.holder)
        {
            self.had_it.insert(claim.holder);
        }
        if !is_done(status) {
            (self.completed_by, self.finished_with) = (None, None);
        }
        if !(is_done(status) && is_done(self.status)) {
            self.finished_at = (is_done(status) || status == Cancelled).then_some(now);
        }
        (self.status, self.retry_at) = (status, None);
        (self.question, self.is_parked) = (None, false);
    }

    pub fn change_stage(&mut self, stage: Stage, now: Timestamp) {
        if self.claim.is_some() && stage != Stage::Active && stage != self.stage {
            self.move_to(New, now);
        }
        self.trashed = stage == Stage::Trashed;
        if !self.trashed {
            self.stage = stage;
        }
    }
}
