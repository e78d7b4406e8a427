//! Backlog.md, which keeps each task in a Markdown file with YAML front matter.
//!
//! `layout` finds the `project`, and `folder` copies its files. `task_file` makes a record of each, with
//! its `id`s in one spelling and its `body` cut into a description and comments.

mod body;
mod folder;
mod id;
mod layout;
mod project;
mod task_file;

pub use folder::TaskFiles;

use super::tracker::Tracker;
use crate::exchange::columns::Target::*;
use crate::exchange::columns::column;
use crate::exchange::vocabulary::{PRIORITIES, STATUSES};
use crate::json::Field;

pub static TRACKER: Tracker = Tracker {
    label: "Backlog.md tasks",
    recognises: |sample| task_file::starts_like_one(sample.lines()),
    columns: &[
        column(Title, "title"),
        column(Id, "id"),
        column(Description, "description"),
        column(Lane, "project"),
        column(Type, "type"),
        column(Status, "status").only(&[("new", "draft")]),
        column(Status, "status").only(STATUSES),
        column(Priority, "priority").only(PRIORITIES),
        column(AssignedTo, "assignee").with(people),
        column(Tags, "labels"),
        column(DueAt, "due_date"),
        column(CreatedAt, "created_date").with(stamp),
        // A file does not say when its task was finished, and its last change is the best guess.
        column(FinishedAt, "updated_date").with(stamp),
        column(FinishedAt, "created_date").with(stamp),
        column(Parent, "parent_task_id"),
        column(Parent, "parent"),
        column(BlockedBy, "dependencies"),
        column(Notes, "comments"),
    ],
    has_copies_in_payload: true,
    reuses_ids: true,
    ..Tracker::USUAL
};

fn people(cell: &Field) -> Vec<Field> {
    let names = cell.clone().items().unwrap_or_default();
    let bare = |name: &Field| name.as_text().trim_start_matches('@').into();
    let names = names.iter().filter(|name| !name.is_absent());
    names.map(bare).collect()
}

fn stamp(time: &Field) -> Vec<Field> {
    vec![Field::Text(in_utc(&time.as_text()))]
}

/// Backlog.md writes its own times in UTC, and does not say so.
fn in_utc(time: &str) -> String {
    match time.parse::<jiff::Timestamp>() {
        Ok(_) => time.to_owned(),
        Err(_) => format!("{time} UTC"),
    }
}
