//! The JSON Lines of beads, from `bd export` or `.beads/issues.jsonl`.

use super::tracker::Tracker;
use crate::exchange::columns::Target::*;
use crate::exchange::columns::{Words, column, look_up};
use crate::exchange::vocabulary::{GIVEN_UP, STATUSES};
use crate::json::Field;

pub static TRACKER: Tracker = Tracker {
    label: "a beads export",
    recognises: |sample| !sample.is_sheet() && sample.has(&["id", "title", "issue_type"]),
    columns: &[
        column(Title, "title"),
        column(Id, "id"),
        column(Description, "description"),
        column(Section, "design"),
        column(Section, "acceptance_criteria"),
        column(Section, "notes"),
        column(Type, "issue_type"),
        column(Status, "status").only(&[("new", "hooked, pinned")]),
        column(Status, "status").only(STATUSES),
        column(Cancelled, "close_reason").with(given_up),
        column(Cancelled, "dependencies")
            .with(|all| yes_if(!linked(all, &["duplicates"]).is_empty())),
        column(Parked, "is_template"),
        column(Parked, "issue_type").only(&[("yes", NOT_WORK)]),
        column(Pinned, "pinned"),
        column(Pinned, "status").only(&[("yes", "pinned")]),
        column(Deleted, "status").only(&[("yes", "tombstone")]),
        // Other kinds of record share the file, such as an agent's memories.
        column(Deleted, "_type").with(|kind| yes_if(kind.as_text() != "issue")),
        column(Priority, "priority").only(PRIORITIES),
        column(AssignedTo, "assignee"),
        column(Tags, "labels"),
        column(DueAt, "due_at"),
        column(ScheduledFor, "defer_until"),
        column(CreatedAt, "created_at"),
        column(FinishedAt, "closed_at"),
        column(Parent, "dependencies").with(|all| linked(all, &["parent-child"])),
        column(Parent, "parent"),
        // A task has one parent here, and any further one waits for it all the same.
        column(Blocks, "dependencies")
            .with(|all| linked(all, &["parent-child"]).into_iter().skip(1).collect()),
        column(BlockedBy, "dependencies").with(|all| linked(all, BLOCKING)),
        column(Notes, "comments"),
    ],
    has_copies_in_payload: true,
    ..Tracker::USUAL
};

const PRIORITIES: Words = &[
    ("urgent", "0, p0"),
    ("high", "1, p1"),
    ("normal", "2, p2"),
    ("low", "3, p3, 4, p4"),
];
const BLOCKING: &[&str] = &["blocks", "conditional-blocks", "waits-for"];
/// `bd ready` never offers a record of these types.
const NOT_WORK: &str = "gate, merge request, message, agent, role, rig";

fn yes_if(condition: bool) -> Vec<Field> {
    Vec::from_iter(condition.then(|| "yes".into()))
}

/// A reason may go on, as in `Duplicate of bd-7` or `Won't fix: too costly`.
fn given_up(reason: &Field) -> Vec<Field> {
    let reason = reason.as_text().to_lowercase().replace(" - ", ":");
    let start = reason.split([':', ';', ',', '.', '(', '—', '\n']).next();
    let start = start.unwrap_or_default().trim();
    yes_if(start.starts_with("duplicate of") || look_up(&[("yes", GIVEN_UP)], start).is_some())
}

/// Returns the issues that this one depends on in one of these ways.
fn linked(dependencies: &Field, kinds: &[&str]) -> Vec<Field> {
    let mut ids = Vec::new();
    for link in dependencies.as_value().as_array().into_iter().flatten() {
        // `bd show` gives the other issue itself, where an export gives the link.
        if let Some(kind) = link["type"].as_str().or(link["dependency_type"].as_str())
            && let Some(id) = link["depends_on_id"].as_str().or(link["id"].as_str())
            && kinds.contains(&kind)
        {
            ids.push(id.into());
        }
    }
    ids
}
