//! A task. Its large texts are kept apart, because claims and listings do not need them.

use serde::{Deserialize, Serialize};

use super::{
    Account, Claim, Description, Json, Key, Name, Priority, SecretHash, Source, Stage, Status, TaskId, Title, Wait,
};
use crate::error::{Error, Result};
use crate::time::Timestamp;

pub const MOST_PREREQUISITES: usize = 10_000;
const DEFAULT_MAX_RETRIES: u32 = 3;

/// The serialised form is the export's. It leaves out the claim and whatever can be derived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub title: Title,
    pub author: Account,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub status: Status,
    /// Never `Trashed`: the trash is kept apart, so that a restored task has the stage that it had.
    pub stage: Stage,
    pub trashed: bool,
    pub lane: Option<Name>,
    #[serde(rename = "type")]
    pub kind: Option<Name>,
    pub priority: Priority,
    pub assigned_to: Option<Account>,
    #[serde(skip)]
    pub claim: Option<Claim>,
    /// The token that finished the task, which may repeat its `done`.
    #[serde(skip)]
    pub done_token: Option<SecretHash>,
    pub completed_by: Option<Account>,
    pub finished_at: Option<Timestamp>,
    pub retry_count: u32,
    pub max_retries: u32,
    pub scheduled_for: Option<Timestamp>,
    pub retry_at: Option<Timestamp>,
    pub due_at: Option<Timestamp>,
    pub requires_review: Option<bool>,
    pub source: Option<Source>,
    pub source_id: Option<Source>,
    pub key: Option<Key>,
    pub calls: u32,
    pub last_call: Option<Call>,
    /// The start of the last failure's reason. It is set for exactly as long as the result is that failure.
    pub last_error: Option<String>,
    /// Pending because a prerequisite was dropped.
    pub stranded: bool,
    /// The time of the last activity or follow-up.
    pub quiet_since: Timestamp,
    /// Sent since the last activity.
    pub follow_ups: u32,
    #[serde(skip)]
    pub open_prerequisites: u32,
    /// When a delayed task is due to be moved into the index of ready tasks.
    #[serde(skip)]
    pub wake_at: Option<Timestamp>,
}

/// A write made under a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub at: Timestamp,
    pub success: bool,
    pub renewed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Texts {
    pub description: Option<Description>,
    pub payload: Option<Json>,
    pub result: Option<Json>,
}

/// For each text, `None` leaves it alone and `Some(None)` clears it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextChanges {
    pub description: Option<Option<Description>>,
    pub payload: Option<Option<Json>>,
    pub result: Option<Option<Json>>,
}

/// A task with all that its public JSON shows.
#[derive(Clone, Debug)]
pub struct TaskView {
    pub task: Task,
    pub texts: Texts,
    pub blocked_by: Vec<TaskId>,
    pub waiting_on: Vec<Wait>,
}

impl Task {
    pub fn shown_stage(&self) -> Stage {
        if self.trashed { Stage::Trashed } else { self.stage }
    }

    pub fn holder(&self) -> Option<&Account> {
        self.claim.as_ref().map(|claim| &claim.holder)
    }

    pub fn is_open(&self) -> bool {
        self.status.is_open() && !self.trashed
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.is_open() && self.due_at.is_some_and(|due| due < now)
    }

    /// An unfinished task holds back its dependents.
    pub fn is_unfinished(&self) -> bool {
        !self.status.is_terminal() && !self.trashed
    }

    pub fn is_dropped(&self) -> bool {
        self.status == Status::Cancelled || self.trashed
    }

    /// Counted from 1.
    pub fn attempt(&self) -> u32 {
        self.retry_count.saturating_add(1)
    }

    /// The time until which a `new` task is delayed, if that is still to come.
    pub fn delayed_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.scheduled_for.max(self.retry_at).filter(|time| self.status == Status::New && *time > now)
    }
}

/// What `add` can set. An unset field takes its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewTask {
    pub title: Option<Title>,
    pub description: Option<Description>,
    pub payload: Option<Json>,
    pub lane: Option<Name>,
    #[serde(rename = "type")]
    pub kind: Option<Name>,
    pub priority: Option<Priority>,
    pub assigned_to: Option<Account>,
    pub max_retries: Option<u32>,
    pub blocked_by: Vec<TaskId>,
    pub scheduled_for: Option<Timestamp>,
    pub due_at: Option<Timestamp>,
    pub requires_review: Option<bool>,
    pub source: Option<Source>,
    pub source_id: Option<Source>,
    pub key: Option<Key>,
    pub status: Option<Status>,
    pub stage: Option<Stage>,
}

impl NewTask {
    /// Refuses what no queue would take, so that it can be refused before a queue is opened or created.
    pub fn validate(&self) -> Result<&Title> {
        if let Some(status) = self.status.filter(|status| !status.is_unstarted()) {
            return Err(Error::invalid(format!("a task cannot start with the status {status}"))
                .hint("use new, pending or deferred"));
        }
        if self.stage == Some(Stage::Trashed) {
            return Err(
                Error::invalid("a task cannot start in the trash").hint("use active, draft, proposed or private")
            );
        }
        if self.blocked_by.len() > MOST_PREREQUISITES {
            return Err(too_many_prerequisites());
        }
        self.title.as_ref().ok_or_else(|| Error::invalid("the title is missing").hint("every task needs a title"))
    }

    /// The task, with an id of 0 until it is stored.
    pub fn build(&self, author: Account, now: Timestamp) -> Result<Task> {
        let mut task = Task {
            id: TaskId(0),
            title: self.validate()?.clone(),
            author,
            created_at: now,
            updated_at: now,
            status: self.status.unwrap_or(Status::New),
            stage: self.stage.unwrap_or(Stage::Active),
            trashed: false,
            lane: self.lane.clone(),
            kind: self.kind.clone(),
            priority: self.priority.unwrap_or(Priority::Normal),
            assigned_to: self.assigned_to.clone(),
            claim: None,
            done_token: None,
            completed_by: None,
            finished_at: None,
            retry_count: 0,
            max_retries: self.max_retries.unwrap_or(DEFAULT_MAX_RETRIES),
            scheduled_for: self.scheduled_for,
            retry_at: None,
            due_at: self.due_at,
            requires_review: self.requires_review,
            source: self.source.clone(),
            source_id: self.source_id.clone(),
            key: self.key.clone(),
            calls: 0,
            last_call: None,
            last_error: None,
            stranded: false,
            quiet_since: now,
            follow_ups: 0,
            open_prerequisites: 0,
            wake_at: None,
        };
        task.wake_at = task.delayed_until(now);
        Ok(task)
    }
}

pub fn too_many_prerequisites() -> Error {
    Error::invalid(format!("a task can have at most {MOST_PREREQUISITES} prerequisites"))
        .hint("group them under tasks in between")
}
