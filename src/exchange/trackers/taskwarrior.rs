//! What `task export` prints. Its `parent` is the template of a recurring task, and no parent.

use super::tracker::Tracker;
use crate::exchange::columns::Target::*;
use crate::exchange::columns::{Words, column};

pub static TRACKER: Tracker = Tracker {
    label: "a Taskwarrior export",
    recognises: |sample| {
        sample.has(&["uuid", "description", "entry"]) && !sample.has_titles_throughout()
    },
    columns: &[
        column(Title, "description"),
        column(Id, "uuid"),
        column(Lane, "project"),
        column(Status, "status").only(STATUSES),
        column(Deleted, "status").only(&[("yes", "deleted")]),
        column(Priority, "priority").only(&[("high", "h"), ("normal", "m"), ("low", "l")]),
        column(Tags, "tags"),
        column(DueAt, "due"),
        column(ScheduledFor, "scheduled"),
        column(ScheduledFor, "wait"),
        column(CreatedAt, "entry"),
        column(FinishedAt, "end"),
        column(BlockedBy, "depends"),
        column(Notes, "annotations"),
    ],
    ..Tracker::USUAL
};

/// A recurring task is a template, which nobody is meant to do.
const STATUSES: Words = &[
    ("new", "pending, waiting"),
    ("deferred", "recurring"),
    ("resolved", "completed"),
];
