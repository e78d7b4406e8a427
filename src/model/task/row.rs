//! A task. Its large texts are kept apart, because claims and listings do not need them.

use serde::{Deserialize, Serialize};

use super::tags::tag_set;
use crate::error::{Error, Result};
use crate::model::{
    Account, Ancestry, Attempt, Children, Claim, Command, Description, Entry, Json, Key, Name,
    Outcome, Pool, Priority, Question, RunsOn, SavedEnvironment, SecretHash, Source, Splits, Stage,
    Status, TaskId, Title, WaitReason, WorkerNeed, lane_name, lane_named,
};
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
    /// How often it has been claimed.
    #[serde(default)]
    pub claims: u32,
    /// Earlier attempts are kept apart.
    pub last_attempt: Option<Attempt>,
    /// Set if it carries a command.
    pub runs_on: Option<RunsOn>,
    pub mutex: Option<Name>,
    /// The time that a schedule made it for.
    pub slot: Option<Timestamp>,
    pub parent: Option<TaskId>,
    /// A copy, so that who may see a task can be told from the task alone.
    pub parent_author: Option<Account>,
    /// The parent's attempt under `work` that added it.
    pub parent_attempt: Option<u32>,
    #[serde(skip)]
    pub children: Children,
    pub splits: Option<Splits>,
    /// Set only while it is pending.
    pub question: Option<Question>,
    pub reviewer: Option<Account>,
    /// Sorted, each once.
    #[serde(default)]
    pub tags: Vec<Name>,
    /// Prerequisites that were dropped while it could not be parked. They park it when it comes back.
    #[serde(default)]
    pub dropped_prerequisites: Vec<TaskId>,
    /// How many of the unfinished prerequisites hold back its descendants too.
    #[serde(skip)]
    pub open_gates: u32,
    #[serde(default, skip_serializing_if = "Ancestry::is_empty")]
    pub ancestry: Ancestry,
    /// Its author or staff assigned it, so it needs review even after a handoff to nobody.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub delegated: bool,
    /// These accounts held it or were asked its question, and no other has had it since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formerly_involved: Vec<Account>,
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
    pub command: Option<Command>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<SavedEnvironment>,
}

/// For each text, `None` leaves it alone and `Some(None)` clears it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextChanges {
    pub description: Option<Option<Description>>,
    pub payload: Option<Option<Json>>,
    pub result: Option<Option<Json>>,
}

impl Texts {
    /// Roughly how much memory they take.
    pub fn bytes(&self) -> usize {
        let json = [&self.payload, &self.result]
            .into_iter()
            .flatten()
            .map(Json::as_str);
        let arguments = self
            .command
            .iter()
            .flat_map(|command| command.argv.iter().chain(command.env.values()));
        json.chain(self.description.as_deref())
            .chain(arguments.map(String::as_str))
            .map(str::len)
            .sum()
    }

    pub fn with(&self, changes: &TextChanges) -> Self {
        let (old, new) = (self.clone(), changes.clone());
        Self {
            description: new.description.unwrap_or(old.description),
            payload: new.payload.unwrap_or(old.payload),
            result: new.result.unwrap_or(old.result),
            ..old
        }
    }
}

impl TextChanges {
    /// Roughly how much memory they take.
    pub fn bytes(&self) -> usize {
        let json = [&self.payload, &self.result]
            .into_iter()
            .flatten()
            .flatten()
            .map(Json::as_str);
        let description = self.description.iter().flatten().map(|text| &**text);
        json.chain(description).map(str::len).sum()
    }
}

/// A task with all that its public JSON shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskView {
    pub task: Task,
    pub texts: Texts,
    pub blocked_by: Vec<TaskId>,
    pub waiting_on: Vec<WaitReason>,
    pub needs_worker: Option<WorkerNeed>,
    /// In a reply to its holder, what others have written since the last one.
    pub new_notes: Option<Vec<Entry>>,
}

impl Task {
    pub fn shown_stage(&self) -> Stage {
        if self.trashed {
            Stage::Trashed
        } else {
            self.stage
        }
    }

    /// The name of the lane whose controls apply to it.
    pub fn lane_name(&self) -> &Name {
        lane_name(self.lane.as_ref())
    }

    pub fn holder(&self) -> Option<&Account> {
        self.claim.as_ref().map(|claim| &claim.holder)
    }

    /// See `Claim::lost_since`.
    pub fn worker_lost_since(&self) -> Option<Timestamp> {
        self.claim.as_ref()?.lost_since
    }

    /// The holder's latest sign of life, if its worker was last `seen` then. `None` if it is not held.
    pub fn last_known_alive(&self, seen: Option<Timestamp>) -> Option<Timestamp> {
        let called = self.last_call.as_ref().map(|call| call.at);
        Some(self.claim.as_ref()?.renewed_at())
            .max(called)
            .max(seen)
    }

    /// Who is asked to judge the finished work.
    pub fn reviewed_by(&self) -> &Account {
        self.reviewer.as_ref().unwrap_or(&self.author)
    }

    pub fn needs_review_if_done_by(&self, doer: &Account) -> bool {
        let is_watched = self.delegated || self.assigned_to.is_some() || self.reviewer.is_some();
        self.requires_review
            .unwrap_or(is_watched && self.reviewed_by() != doer)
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

    /// Dropped before it was done, so that its dependents lack what they waited for.
    pub fn is_abandoned(&self) -> bool {
        self.is_dropped() && !self.status.is_success()
    }

    /// Whose it is to claim once nothing holds it back. `None` unless it is `new` and active.
    pub fn pool(&self) -> Option<Pool> {
        if self.status != Status::New || self.shown_stage() != Stage::Active {
            return None;
        }
        Some(Pool {
            assignee: self.assigned_to.clone(),
            command: self.runs_on.clone().map(|host| (self.author.clone(), host)),
        })
    }

    /// Counted from 1. Unlike the number of an `Attempt`, it starts again when the retries are reset.
    pub fn attempt(&self) -> u32 {
        self.retry_count.saturating_add(1)
    }

    /// The number of the attempt to follow. A task that was sent round again starts afresh, so what
    /// its follower sees does not depend on how soon a worker takes it.
    pub fn attempt_to_follow(&self) -> u32 {
        let outcome = self.last_attempt.as_ref().and_then(|last| last.outcome);
        let is_same_run = match outcome {
            Some(Outcome::Failed | Outcome::LeaseExpired) => self.retry_count > 0,
            Some(Outcome::Released) => true,
            _ => false,
        };
        let starts_afresh = self.status == Status::New && !self.trashed && !is_same_run;
        self.claims.saturating_add(starts_afresh.into()).max(1)
    }

    /// The time before which a `new` task is not to be claimed.
    pub fn not_before(&self) -> Option<Timestamp> {
        let own = self.scheduled_for.max(self.retry_at);
        own.max(self.ancestry.starts_at())
            .filter(|_| self.status == Status::New)
    }

    /// That time, if it is still to come.
    pub fn delayed_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.not_before().filter(|time| *time > now)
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
    pub command: Option<Command>,
    pub mutex: Option<Name>,
    pub parent: Option<TaskId>,
    pub tags: Vec<Name>,
    pub reviewer: Option<Account>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<SavedEnvironment>,
}

impl NewTask {
    /// Refuses what no queue would take, so that it can be refused before a queue is opened or created.
    pub fn validate(&self) -> Result<&Title> {
        if let Some(status) = self.status.filter(|status| !status.is_unstarted()) {
            return Err(
                Error::invalid(format!("a task cannot start with the status {status}"))
                    .hint("use new, pending or deferred"),
            );
        }
        if self.stage == Some(Stage::Trashed) {
            return Err(Error::invalid("a task cannot start in the trash")
                .hint("use active, draft, proposed or private"));
        }
        if self.blocked_by.len() > MOST_PREREQUISITES {
            return Err(too_many_prerequisites());
        }
        tag_set(self.tags.clone())?;
        self.title
            .as_ref()
            .ok_or_else(|| Error::invalid("the title is missing").hint("every task needs a title"))
    }

    /// The task, with an id of 0 and no parent until it is given them.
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
            lane: self.lane.clone().and_then(lane_named),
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
            claims: 0,
            last_attempt: None,
            runs_on: self.command.as_ref().map(Command::runs_on),
            mutex: self.mutex.clone(),
            slot: None,
            parent: None,
            parent_author: None,
            parent_attempt: None,
            children: Children::default(),
            splits: None,
            question: None,
            reviewer: self.reviewer.clone(),
            tags: tag_set(self.tags.clone())?,
            dropped_prerequisites: Vec::new(),
            open_gates: 0,
            ancestry: Ancestry::default(),
            delegated: self.assigned_to.is_some(),
            formerly_involved: Vec::new(),
        };
        task.wake_at = task.delayed_until(now);

        Ok(task)
    }

    pub fn texts(&self) -> Texts {
        Texts {
            description: self.description.clone(),
            payload: self.payload.clone(),
            result: None,
            command: self.command.clone(),
            environment: self.environment.clone(),
        }
    }
}

pub fn too_many_prerequisites() -> Error {
    Error::invalid(format!(
        "a task can have at most {MOST_PREREQUISITES} prerequisites"
    ))
    .hint("group them under tasks in between")
}
