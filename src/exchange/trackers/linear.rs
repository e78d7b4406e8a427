//! Linear's CSV.

use super::tracker::Tracker;
use crate::exchange::columns::Target::*;
use crate::exchange::columns::column;
use crate::exchange::vocabulary::{PRIORITIES, STATUSES};
use crate::json::Field;
use crate::time::Meaning;

pub static TRACKER: Tracker = Tracker {
    label: "a Linear export",
    recognises: |sample| {
        let mut own = ["Cycle Number", "Parent issue", "Canceled"].into_iter();
        own.any(|name| sample.has(&["ID", "Team", "Title", name]))
    },
    columns: &[
        column(Title, "Title").with(unguarded),
        column(Id, "ID"),
        column(Description, "Description").with(unguarded),
        column(Lane, "Project").with(unguarded),
        // A team names its own statuses, so the dates know better.
        column(Status, "Canceled").means("cancelled"),
        column(Status, "Completed").means("resolved"),
        column(Status, "Started").means("new"),
        column(Status, "Status").only(STATUSES),
        column(Parked, "Archived").means("yes"),
        column(Priority, "Priority").only(PRIORITIES),
        column(AssignedTo, "Assignee"),
        column(Tags, "Labels").with(labels),
        column(DueAt, "Due Date"),
        column(CreatedAt, "Created"),
        column(FinishedAt, "Canceled"),
        column(FinishedAt, "Completed"),
        column(Parent, "Parent issue"),
        column(BlockedBy, "Blocked by"),
        column(Blocks, "Blocks"),
    ],
    has_copies_in_payload: true,
    due: Meaning::DueDayStart,
    ..Tracker::USUAL
};

/// Removes the apostrophe that keeps a spreadsheet from taking text for a formula.
fn unguarded(cell: &Field) -> Vec<Field> {
    let text = cell.as_text();
    let bare = text
        .strip_prefix('\'')
        .filter(|rest| rest.starts_with(['+', '-', '=', '@', '>', '<']));
    vec![bare.unwrap_or(&text).into()]
}

fn labels(cell: &Field) -> Vec<Field> {
    cell.as_text()
        .split(',')
        .flat_map(|label| unguarded(&label.trim().into()))
        .collect()
}
