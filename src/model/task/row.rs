//! A task. Its large texts are kept apart, because claims and listings do not need them.

use serde::{Deserialize, Serialize};

use crate::model::{
    Account, AncestorStop, Ancestry, Attempt, Claim, Key, Name, Note, Outcome, Pool, Priority,
    ReviewPolicy, RunsOn, SecretHash, Source, Stage, Status, TaskId, Title, lane_name,
};
use crate::time::Timestamp;

/// The serialised form is the export's. It leaves out the claim and whatever can be derived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub title: Title,
    pub author: Account,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub status: Status,
    /// The stage is never `Trashed`. The trash is a flag, so that a restored task gets its stage back.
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
    /// The task is pending because a prerequisite was dropped.
    pub stranded: bool,
    /// The time of the last activity or follow-up.
    pub quiet_since: Timestamp,
    /// How many follow-ups have been sent since the last activity.
    pub follow_ups: u32,
    #[serde(skip)]
    pub open_prerequisites: u32,
    /// When a delayed task is due to be moved into the index of ready tasks.
    #[serde(skip)]
    pub wake_at: Option<Timestamp>,
    /// How often the task has been claimed.
    #[serde(default)]
    pub claims: u32,
    /// Only the latest attempt is in the task's row.
    pub last_attempt: Option<Attempt>,
    /// Where the task's command may run, if it carries one.
    pub runs_on: Option<RunsOn>,
    pub mutex: Option<Name>,
    /// The time that a schedule made the task for.
    pub slot: Option<Timestamp>,
    pub parent: Option<TaskId>,
    /// The parent's author is copied here, so that who may see a task can be told from its row alone.
    pub parent_author: Option<Account>,
    /// The parent's attempt under `work` that added this task.
    pub parent_attempt: Option<u32>,
    #[serde(skip)]
    pub children: Children,
    pub splits: Option<Splits>,
    /// Only a pending task has a question.
    pub question: Option<Question>,
    pub reviewer: Option<Account>,
    /// The tags are sorted, and none is repeated.
    #[serde(default)]
    pub tags: Vec<Name>,
    /// The prerequisites that were dropped while the task could not be parked. They park it later.
    #[serde(default)]
    pub dropped_prerequisites: Vec<TaskId>,
    /// How many of the unfinished prerequisites hold back its descendants too.
    #[serde(skip)]
    pub open_gates: u32,
    #[serde(default, skip_serializing_if = "Ancestry::is_empty")]
    pub ancestry: Ancestry,
    /// The author or staff assigned the task, so it needs review even after a handoff to nobody.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub delegated: bool,
    /// These accounts held the task or were asked its question, and no other has had it since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formerly_involved: Vec<Account>,
    /// The schedule that made the task. A name can pass to another account, so a schedule's own tasks
    /// are those that also have its creator as their author. The tasks of one run share a `slot`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Name>,
    /// The task was answered or sent back since this account had it, so that account's claims take it
    /// first within its priority.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub returned_to: Option<Account>,
}

/// What a pending task wants to know from a person. The account that is asked is the task's assignee.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: Note,
    pub asked_by: Account,
    pub at: Timestamp,
    /// The answer gives the task back to this account, or to nobody.
    pub assigned_before: Option<Account>,
}

/// A write made under a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub at: Timestamp,
    pub success: bool,
    pub renewed: bool,
}

/// How many children a task has, not counting any in the trash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Children {
    pub total: u32,
    pub unfinished: u32,
}

impl Children {
    pub fn finished(self) -> u32 {
        self.total.saturating_sub(self.unfinished)
    }

    /// The finished children out of all, such as `3/5`, or `None` if there are no children.
    pub fn progress(self) -> Option<String> {
        (self.total > 0).then(|| format!("{}/{}", self.finished(), self.total))
    }
}

/// The children that a task's attempts under `work` have added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Splits {
    /// The numbers of the attempts that ended well, and then waited for children.
    pub attempts: Vec<u32>,
    /// How many children those attempts added.
    pub children: u32,
    /// How many of those attempts came since the last `retry`.
    pub rounds: u32,
    /// The children of the latest attempt, which count only once it has ended well.
    pub uncounted: u32,
}

impl Task {
    pub fn shown_stage(&self) -> Stage {
        if self.trashed {
            Stage::Trashed
        } else {
            self.stage
        }
    }

    /// The name of the lane whose controls apply to the task.
    pub fn lane_name(&self) -> &Name {
        lane_name(self.lane.as_ref())
    }

    pub fn holder(&self) -> Option<&Account> {
        self.claim.as_ref().map(|claim| &claim.holder)
    }

    /// When the task's worker was last known alive, if that worker is lost.
    pub fn worker_lost_since(&self) -> Option<Timestamp> {
        self.claim.as_ref()?.lost_since
    }

    /// The holder's latest sign of life, given when its worker was last `seen`. A free task has none.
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

    pub fn needs_review_if_done_by(&self, doer: &Account, policy: ReviewPolicy) -> bool {
        let is_watched = self.delegated || self.assigned_to.is_some() || self.reviewer.is_some();
        self.requires_review.unwrap_or(match policy {
            ReviewPolicy::Assigned => is_watched && self.reviewed_by() != doer,
            ReviewPolicy::Always => true,
            ReviewPolicy::Never => false,
        })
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

    /// Whether the task was dropped before it was done, so that its dependents lack what they waited for.
    pub fn is_abandoned(&self) -> bool {
        self.is_dropped() && !self.status.is_success()
    }

    /// The ancestor because of which a task that is otherwise `new` needs a person.
    pub fn stopped_by(&self) -> Option<AncestorStop> {
        let is_new = self.status == Status::New && !self.trashed;
        self.ancestry.stopped.filter(|_| is_new)
    }

    /// Whether the task waits for other tasks: its own prerequisites, or an ancestor.
    pub fn waits_for_others(&self) -> bool {
        self.open_prerequisites > 0 || self.ancestry.holds_back()
    }

    /// Who may claim the task once nothing holds it back. Only a `new`, active task is in a pool.
    pub fn pool(&self) -> Option<Pool> {
        if self.status != Status::New || self.shown_stage() != Stage::Active {
            return None;
        }
        Some(Pool {
            assignee: self.assigned_to.clone(),
            command: self.runs_on.clone().map(|host| (self.author.clone(), host)),
        })
    }

    /// Which try this is, from 1. Unlike an `Attempt`'s number, it starts again when the retries are reset.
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

    /// The time of `not_before`, if it is still to come.
    pub fn delayed_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.not_before().filter(|time| *time > now)
    }
}
