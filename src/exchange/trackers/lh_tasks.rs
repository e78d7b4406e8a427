//! Rows with the names of the LH Tasks plugin for WordPress, in a sheet or in JSON. Most of its
//! names and all of its status keys are aliases of claimq's own.

use super::tracker::Tracker;
use crate::exchange::columns::Target::*;
use crate::exchange::columns::{Words, column, look_up};
use crate::exchange::vocabulary::PRIORITIES;
use crate::json::Field;
use crate::markup::DescriptionFormat::Html;

pub static TRACKER: Tracker = Tracker {
    label: "rows of LH Tasks",
    recognises: |sample| sample.has(&["post_title"]) && !sample.has(&["post_title", "title"]),
    columns: &[
        column(Title, "post_title"),
        column(Id, "ID"),
        column(Id, "post_id"),
        column(Id, "task_id"),
        column(Description, "post_content").with(paragraphs),
        column(Status, "status"),
        column(Status, "task_status"),
        // WordPress keeps the stage here, but some exports put the status key in its place.
        column(Status, "post_status").with(status_key),
        column(Stage, "post_status").only(STAGES),
        column(Deleted, "post_status").only(&[("yes", "trash, auto draft")]),
        column(RequiresReview, "skip_review").only(&[("no", "1, true, yes, y, on")]),
        column(Priority, "priority").only(PRIORITIES),
        column(AssignedTo, "assigned_to").also(&[("", "0")]),
        column(BlockedBy, "blocked_by"),
        column(Parent, "post_parent").also(&[("", "0")]),
        column(Tags, "tags"),
        column(CreatedAt, "post_date_gmt").with(in_utc),
        column(CreatedAt, "post_date"),
        column(FinishedAt, "completed_at"),
        column(FinishedAt, "post_modified_gmt").with(in_utc),
        column(FinishedAt, "post_modified"),
        column(Notes, "progress_log"),
    ],
    has_plain_columns: true,
    description_format: Some(Html),
    ..Tracker::USUAL
};

const STAGES: Words = &[
    ("active", "lh tasks active, active, publish, future"),
    ("draft", "draft"),
    ("proposed", "pending, proposed"),
    ("private", "private"),
];

fn status_key(cell: &Field) -> Vec<Field> {
    match look_up(STAGES, &cell.as_text()) {
        Some(_) => Vec::new(),
        None => vec![cell.clone()],
    }
}

/// WordPress writes zeros for a draft, which has only a local time.
fn in_utc(time: &Field) -> Vec<Field> {
    match time.as_text() {
        time if time.starts_with("0000") => Vec::new(),
        time if time.ends_with('Z') => vec![Field::from(&*time)],
        time => vec![Field::Text(format!("{time} UTC"))],
    }
}

/// The classic editor stores a blank line where it shows a paragraph.
fn paragraphs(content: &Field) -> Vec<Field> {
    let html = content.as_text().replace("\r\n", "\n");
    if html.contains("<p") {
        vec![Field::Text(html)]
    } else {
        vec![Field::Text(html.replace("\n\n", "<p>"))]
    }
}
