//! The entries of a task's log.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::keyword::keywords;
use crate::model::{Account, EntryId, Note, Status, TaskId, Via};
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
    Undone = "undone",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The id is 0 until the entry is stored.
    pub id: EntryId,
    pub task: TaskId,
    pub at: Timestamp,
    pub event: Event,
    /// The actor is `None` for what claimq does by itself.
    pub actor: Option<Account>,
    pub via: Via,
    pub note: Option<Note>,
    pub from_status: Option<Status>,
    pub to_status: Option<Status>,
    /// The fields that only this kind of event has.
    pub extra: Map<String, Value>,
    /// The former values of the task's fields, if the event can be undone. Only an export shows them.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub former: Map<String, Value>,
}

impl Entry {
    pub fn ends_a_claim(&self) -> bool {
        self.from_status.is_some_and(Status::is_held)
            && !self.to_status.is_some_and(Status::is_held)
    }

    /// Roughly how much memory the entry's texts take.
    pub fn bytes(&self) -> usize {
        let changes = self.extra.get("changes").map(Value::to_string);
        changes.map_or(0, |text| text.len()) + self.note.as_deref().map_or(0, str::len)
    }

    pub fn with(&mut self, field: &str, value: impl Serialize) -> &mut Self {
        self.extra.insert(field.to_owned(), json!(value));
        self
    }

    /// Says that one field has changed, in the form that the entry of an edit has.
    pub fn with_change<T: Serialize>(&mut self, field: &str, from: T, to: T) -> &mut Self {
        let changes = json!({ field: { "from": from, "to": to } });
        self.with("fields", [field]).with("changes", changes)
    }
}
