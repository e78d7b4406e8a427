//! Rows with claimq's own names.

use super::Tracker;
use crate::exchange::columns::Target::*;
use crate::exchange::columns::{Column, column};

pub static TRACKER: Tracker = Tracker {
    label: "plain rows",
    has_plain_columns: true,
    ..Tracker::USUAL
};

pub static COLUMNS: &[Column] = &[
    column(Title, "title"),
    column(Description, "description"),
    column(DescriptionFormat, "description_format"),
    column(Payload, "payload"),
    column(Lane, "lane"),
    column(Type, "type"),
    column(Priority, "priority"),
    column(AssignedTo, "assigned_to"),
    column(MaxRetries, "max_retries"),
    column(BlockedBy, "blocked_by"),
    column(ScheduledFor, "scheduled_for"),
    column(DueAt, "due_at"),
    column(RequiresReview, "requires_review"),
    column(Source, "source"),
    column(SourceId, "source_id"),
    column(Key, "key"),
    column(Status, "status"),
    column(Stage, "stage"),
    // These stay in the payload as well, because rows often use the names for data of their own.
    column(Tags, "tags"),
    column(Parent, "parent"),
    column(Mutex, "mutex"),
    column(Reviewer, "reviewer"),
    column(Done, "done"),
    column(Done, "completed"),
];
