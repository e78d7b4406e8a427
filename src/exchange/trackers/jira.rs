//! Jira's CSV, from the cloud or a server. A field with several values repeats its header.

use serde_json::json;

use super::tracker::Tracker;
use super::{jira_languages as abroad, jira_markup};
use crate::exchange::columns::Target::*;
use crate::exchange::columns::{Words, column, look_up};
use crate::exchange::sample::Sample;
use crate::exchange::vocabulary::{GIVEN_UP, PRIORITIES, STATUSES};
use crate::json::Field;
use crate::time::Meaning;

pub static TRACKER: Tracker = Tracker {
    label: "a Jira export",
    recognises,
    usual_name: abroad::english,
    has_links_of_unknown_direction: abroad::has_links_of_unknown_direction,
    columns: &[
        column(Title, "Summary"),
        column(Id, "Issue key"),
        column(Number, "Issue id"),
        column(Description, "Description").with(description),
        column(Lane, "Project key"),
        column(Lane, "Issue key").with(project),
        column(Type, "Issue Type"),
        // A team names its own statuses, and only some exports have their category.
        column(Status, "Status Category").only(CATEGORIES),
        column(Status, "Status Category").only(abroad::STATUSES),
        column(Status, "Status").only(STATUSES),
        column(Status, "Status").only(abroad::STATUSES),
        column(Status, "Resolution").with(resolution),
        column(Status, "Resolved").means("resolved"),
        column(Cancelled, "Resolution").only(CANCELLED),
        column(Cancelled, "Status").only(CANCELLED),
        column(Priority, "Priority").only(PRIORITIES),
        column(Priority, "Priority").only(abroad::PRIORITIES),
        column(AssignedTo, "Assignee").also(&[("", "unassigned")]),
        column(Tags, "Labels"),
        column(DueAt, "Due date"),
        column(ScheduledFor, "Custom field (Start date)"),
        column(ScheduledFor, "Start date"),
        column(CreatedAt, "Created"),
        column(FinishedAt, "Resolved"),
        column(FinishedAt, "Status Category Changed"),
        column(FinishedAt, "Updated"),
        column(Parent, "Parent key"),
        column(Parent, "Parent"),
        column(Parent, "Parent id"),
        column(Parent, "Custom field (Epic Link)"),
        column(Parent, "Custom field (Parent Link)"),
        column(BlockedBy, "Inward issue link (Blocks)"),
        column(BlockedBy, "Inward issue link (Blocker)"),
        column(Blocks, "Outward issue link (Blocks)"),
        column(Blocks, "Outward issue link (Blocker)"),
        column(Notes, "Comment").with(comment),
    ],
    due: Meaning::DueDay,
    ..Tracker::USUAL
};

const CATEGORIES: Words = &[("new", "to do, in progress"), ("resolved", "done")];

const CANCELLED: Words = &[("yes", GIVEN_UP), ("yes", abroad::GIVEN_UP)];

/// Plain rows may well have a key and a summary, but then they have a title too.
fn recognises(sample: &Sample) -> bool {
    let has = |names: &[&str]| sample.has_by_any_name(abroad::english, names);
    let is_translated = || {
        ["Issue Type", "Status"]
            .iter()
            .any(|name| has(&["Summary", "Issue key", name]))
    };
    (sample.has(&["Summary", "Issue key"]) || (sample.is_sheet() && is_translated()))
        && !has(&["Summary", "title"])
}

fn description(cell: &Field) -> Vec<Field> {
    vec![Field::Text(jira_markup::to_markdown(&cell.as_text()))]
}

/// Returns the `SHOP` in `SHOP-7`.
fn project(key: &Field) -> Vec<Field> {
    Vec::from_iter(
        key.as_text()
            .rsplit_once('-')
            .map(|(project, _)| project.into()),
    )
}

fn resolution(cell: &Field) -> Vec<Field> {
    if look_up(&[("", abroad::UNRESOLVED)], &cell.as_text()).is_some() {
        Vec::new()
    } else {
        vec!["resolved".into()]
    }
}

/// A comment is `date;author;text`, where the text may have semicolons of its own.
fn comment(cell: &Field) -> Vec<Field> {
    let cell = cell.as_text();
    let note = match cell.splitn(3, ';').collect::<Vec<_>>()[..] {
        [date, author, text] if date.len() < 40 && date.contains(':') && !author.contains('\n') => {
            json!({"date": date, "author": author, "text": jira_markup::to_markdown(text)})
        }
        _ => json!({"text": jira_markup::to_markdown(&cell)}),
    };
    vec![Field::from(&note)]
}
