//! What `gh issue list --json` prints. It has only the fields that were asked for.

use super::tracker::Tracker;
use crate::exchange::columns::Target::*;
use crate::exchange::columns::{Words, column};
use crate::json::Field;
use crate::time::Meaning;

pub static TRACKER: Tracker = Tracker {
    label: "GitHub issues",
    recognises: |sample| {
        let has_state = sample.has(&["number", "title", "state"]);
        !sample.is_sheet() && (has_state || (sample.is_array && sample.has(&["number", "title"])))
    },
    columns: &[
        column(Title, "title"),
        column(Id, "url").with(|url| Vec::from_iter(issue(&url.as_text()))),
        column(Number, "number"),
        column(Description, "body"),
        column(Lane, "url").with(repository),
        column(Type, "issueType.name"),
        column(Type, "type").with(named),
        column(Status, "state").only(STATES),
        column(Status, "closed").only(&[("resolved", "true"), ("new", "false")]),
        column(Status, "stateReason").only(REASONS),
        column(Status, "closedAt").with(closed),
        column(Cancelled, "stateReason").only(&[("yes", "not planned, duplicate")]),
        column(Cancelled, "state_reason").only(&[("yes", "not planned, duplicate")]),
        column(AssignedTo, "assignees.login"),
        column(Tags, "labels.name"),
        column(DueAt, "milestone.dueOn"),
        column(DueAt, "milestone.due_on"),
        column(CreatedAt, "createdAt"),
        column(CreatedAt, "created_at"),
        column(FinishedAt, "closedAt"),
        column(FinishedAt, "closed_at"),
        column(Parent, "parent").with(link),
        column(BlockedBy, "blockedBy.nodes").with(link),
        column(Blocks, "blocking.nodes").with(link),
        column(Notes, "comments"),
    ],
    has_plain_columns: true,
    has_copies_in_payload: true,
    due: Meaning::DueDay,
    most_comments: Some(100),
    ..Tracker::USUAL
};

const STATES: Words = &[("new", "open"), ("resolved", "closed, merged")];
const REASONS: Words = &[
    ("new", "reopened"),
    ("resolved", "completed, not planned, duplicate"),
];

/// The web API gives a type as an object.
fn named(kind: &Field) -> Vec<Field> {
    let name = kind.as_value().get("name").map(Field::from);
    vec![name.unwrap_or_else(|| kind.clone())]
}

/// Older versions of `gh` write the year 1 for an issue that is open.
fn closed(time: &Field) -> Vec<Field> {
    let is_open = time.as_text().starts_with("0001");
    vec![if is_open { "new" } else { "resolved" }.into()]
}

/// Returns the repository and the number in `https://github.com/owner/name/issues/14`.
fn parts(url: &str) -> Option<(&str, &str)> {
    let (page, number) = url.split_once("://")?.1.rsplit_once('/')?;
    let repository = page
        .strip_suffix("/issues")
        .or(page.strip_suffix("/pull"))?;
    let public = ["github.com/", "api.github.com/repos/"]
        .iter()
        .find_map(|host| repository.strip_prefix(host));
    Some((public.unwrap_or(repository), number))
}

/// Returns an id like `owner/name#14`.
fn issue(url: &str) -> Option<Field> {
    let (repository, number) = parts(url)?;
    Some(Field::Text(format!("{repository}#{number}")))
}

fn repository(url: &Field) -> Vec<Field> {
    let url = url.as_text();
    Vec::from_iter(
        parts(&url).and_then(|(repository, _)| Some(repository.rsplit_once('/')?.1.into())),
    )
}

/// A linked issue is known by its address where possible, since it may be in another repository.
fn link(other: &Field) -> Vec<Field> {
    let other = other.as_value();
    let by_address = other["url"].as_str().and_then(issue);
    let by_number = (!other["number"].is_null()).then(|| Field::from(&other["number"]));
    Vec::from_iter(by_address.or(by_number))
}
