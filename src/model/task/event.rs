//! The log, and the notices that some of its entries send.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::keyword::keywords;
use crate::model::{Account, EntryId, Name, Note, Status, TaskId, Via};
use crate::time::Timestamp;

keywords!(Event as "event" {
    Created = "created",
    Claimed = "claimed",
    Started = "started",
    Heartbeat = "heartbeat",
    Completed = "completed",
    MarkedDone = "marked_done",
    SubmittedForReview = "submitted_for_review",
    Failed = "failed",
    Reassigned = "reassigned",
    Released = "released",
    Note = "note",
    ReviewAccepted = "review_accepted",
    ReviewSentBack = "review_sent_back",
    Retried = "retried",
    Cancelled = "cancelled",
    Closed = "closed",
    Deferred = "deferred",
    Reopened = "reopened",
    Trashed = "trashed",
    Restored = "restored",
    Answered = "answered",
    Updated = "updated",
    AdminOverride = "admin_override",
    PrerequisiteDropped = "prerequisite_dropped",
    LeaseExpired = "lease_expired",
    Resumed = "resumed",
    FollowUp = "follow_up",
    FollowUpEscalated = "follow_up_escalated",
    Asked = "asked",
});

impl Event {
    /// Whether a claim that ends with this event was ended by its own holder.
    pub fn is_holders_outcome(self) -> bool {
        matches!(
            self,
            Self::Completed
                | Self::SubmittedForReview
                | Self::Failed
                | Self::Reassigned
                | Self::Asked
                | Self::Released
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// 0 until it is stored.
    pub id: EntryId,
    pub task: TaskId,
    pub at: Timestamp,
    pub event: Event,
    /// `None` is the system.
    pub actor: Option<Account>,
    pub via: Via,
    pub note: Option<Note>,
    pub from_status: Option<Status>,
    pub to_status: Option<Status>,
    /// The fields that only this kind of event has.
    pub extra: Map<String, Value>,
}

impl Entry {
    pub fn ends_a_claim(&self) -> bool {
        self.from_status.is_some_and(Status::is_held)
            && !self.to_status.is_some_and(Status::is_held)
    }

    /// Roughly how much memory its texts take.
    pub fn bytes(&self) -> usize {
        let changes = self
            .extra
            .get("changes")
            .map(Value::to_string)
            .unwrap_or_default();
        changes.len() + self.note.as_deref().map_or(0, str::len)
    }

    pub fn with(&mut self, field: &str, value: impl Serialize) -> &mut Self {
        self.extra
            .insert(field.to_owned(), serde_json::json!(value));
        self
    }
}

keywords!(NoticeKind as "notice" {
    Assigned = "assigned",
    ReviewWanted = "review_wanted",
    SentBack = "sent_back",
    Failed = "failed",
    NeedsHuman = "needs_human",
    PrerequisiteDropped = "prerequisite_dropped",
    FollowUp = "follow_up",
    FollowUpEscalated = "follow_up_escalated",
    SchedulePaused = "schedule_paused",
    Note = "note",
    Proposed = "proposed",
    Ready = "ready",
});

/// Who a notice is for. `Staff` becomes a list of accounts when the notice is written.
#[derive(Clone, Debug, PartialEq)]
pub enum Audience {
    Account(Account),
    Staff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// 0 until it is stored.
    pub id: i64,
    pub to: Account,
    pub at: Timestamp,
    pub kind: NoticeKind,
    pub task: Option<TaskId>,
    pub actor: Option<Account>,
    /// The start of the note. The log has all of it.
    pub note: Option<String>,
    pub read: bool,
    /// Set in a notice about a schedule, which has no task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Name>,
}

impl Notice {
    pub fn new(kind: NoticeKind, to: Account, task: Option<TaskId>, at: Timestamp) -> Self {
        Self {
            id: 0,
            to,
            at,
            kind,
            task,
            actor: None,
            note: None,
            read: false,
            schedule: None,
        }
    }
}
