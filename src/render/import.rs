//! What an import says of itself: how it read the file, and all that did not come in as written.

use std::collections::BTreeSet;
use std::fmt::Display;

use itertools::Itertools;

use super::table::{self, Cell, Column};
use super::text::one_line;
use super::{Screen, counted};
use crate::error::quoted;
use crate::exchange::{CheckedImport, Origin, Survey, Target, map_flag};
use crate::queue::Imported;
use crate::selection::IdRanges;

pub fn counts(imported: &Imported, update: bool, dry_run: bool) -> String {
    let would_be = if dry_run { " would be" } else { "" };
    let tasks = counted(imported.created.count(), "task");
    let mut text = format!("{tasks}{would_be} created,");
    if update {
        text += &format!(" {} updated,", imported.updated);
    }
    format!("{text} and {} skipped", imported.skipped)
}

/// Names the new tasks and the way to be rid of them. It is no command to paste, since that would
/// lack the import's `--db`, and so could reach another queue.
pub fn way_back(created: &IdRanges) -> Option<String> {
    let ids = created.written().join(",");
    let (subject, object) = match created.count() {
        0 => return None,
        1 => ("id is", "it"),
        _ if created.fit_one_command() => ("ids are", "them"),
        _ => ("ids are", "one range at a time"),
    };
    Some(format!(
        "The new {subject} {ids}. If this was a mistake, give {object} to `claimq trash` and then \
         to `claimq purge`"
    ))
}

/// Each column with what it gives, and the number of rows in each status.
pub fn reading(survey: &Survey, screen: Screen) -> String {
    const COLUMNS: [Column; 2] = [Column::new("COLUMN").cut_to(20), Column::new("READ AS")];
    let rows = survey.columns.iter().map(|column| {
        let mut uses = Vec::from_iter(column.targets.iter().map(Target::to_string));
        uses.extend(column.is_in_payload.then(|| "payload".to_owned()));
        vec![Cell::new(&column.name), Cell::new(uses.join(", "))]
    });
    let mut text = table::whole(&COLUMNS, rows, screen);
    if !text.is_empty() {
        text.push('\n');
    }
    if survey.rows == 0 {
        return text + "The file has no tasks";
    }
    let tasks = counted(survey.rows, "task");
    let statuses = survey.statuses.iter();
    let mut counts = statuses.map(|(status, count)| format!("{count} {status}"));
    format!("{text}The file has {tasks}: {}", counts.join(", "))
}

/// The remarks go to stderr even when nobody is watching, as each tells of a guess or a loss.
pub fn remarks(import: &CheckedImport, imported: &Imported) -> Vec<String> {
    let (survey, mut remarks) = (&import.survey, Vec::new());
    let origin = import.origin;
    if origin != Origin::Plain {
        remarks.push(format!("Read as {} (--from {origin})", origin.label()));
        let lacks_statuses = survey.rows > 0 && !survey.targets.contains(&Target::Status);
        if lacks_statuses && origin != Origin::Todoist {
            remarks.push("warning: the file has no statuses, so every task counts as open".into());
        }
    }
    for (count, noun, which) in [
        (
            survey.facts.rows_above_header as u64,
            "row",
            " above the header",
        ),
        (survey.deleted, "deleted record", ""),
        (survey.facts.other_entries, "line", " with no task"),
    ] {
        if count > 0 {
            remarks.push(format!("Left out {}{which}", counted(count, noun)));
        }
    }
    let left_out = &survey.facts.left_out;
    if !left_out.is_empty() {
        let names = first_of(left_out, left_out.len() as u64);
        remarks.push(format!("Left out the rest of the folder: {names}"));
    }
    if survey.facts.lacks_project {
        remarks.push(
            "No config.yml names the project, so the tasks' keys lack the project's name. A \
             later import of the project's own folder would add these tasks again"
                .to_owned(),
        );
    }
    if imported.with_reused_ids > 0 {
        remarks.push(format!(
            "{} came with an id that another task has, so the creation time was added to the key: {}",
            counted(imported.with_reused_ids, "task"),
            first_of(&imported.dated_keys, imported.with_reused_ids)
        ));
    }
    let names = survey.unread_fields().map(|name| quoted(name)).join(", ");
    if !names.is_empty() && origin == Origin::Plain && !import.is_paths() {
        remarks.push(format!("These fields go into the payload: {names}"));
        let flags = survey.likely_flags().join(" ");
        if !flags.is_empty() {
            remarks.push(format!("To read them as fields of the task, give {flags}"));
        }
    }
    if survey.with_most_comments > 0 {
        remarks.push(format!(
            "warning: {} came with 100 comments, where `gh issue list` stops, so later comments may \
             be missing; `gh issue view` has them all",
            counted(survey.with_most_comments, "issue")
        ));
    }
    for (target, (count, values)) in &survey.unplaced {
        remarks.push(unplaced(*target, *count, values));
    }
    if survey.has_invented_ids && imported.skipped > 0 && imported.created.count() > 0 {
        remarks.push(
            "These records have no ids, so any record that matches an earlier import was \
             skipped. If this is a different list, give it its own --lane or --source"
                .to_owned(),
        );
    }
    remarks.append(&mut losses(survey, imported));
    remarks
        .iter()
        .map(|remark| one_line(remark).into_owned())
        .collect()
}

/// Lists the first few of `total` names.
fn first_of(names: &[impl Display], total: u64) -> String {
    let shown = &names[..names.len().min(10)];
    let list = shown.iter().map(|name| format!("'{name}'")).join(", ");
    match total - shown.len() as u64 {
        0 => list,
        more => format!("{list} and {more} more"),
    }
}

fn unplaced(target: Target, count: u64, values: &BTreeSet<String>) -> String {
    let first = values.first().map_or("", String::as_str);
    let (outcome, example) = match target {
        Target::Status => (
            "a status that claimq cannot place, which counts as pending",
            "new",
        ),
        Target::Priority => ("a priority that claimq cannot place", "normal"),
        Target::Done | Target::Parked | Target::Pinned | Target::Deleted => {
            ("a value that is neither yes nor no", "yes")
        }
        _ => (
            "a date that claimq cannot read, or cannot tell the day of",
            "2027-04-03",
        ),
    };
    format!(
        "warning: {target}: {} had {outcome}: {}. The payload has the value; translate it like {}",
        counted(count, "task"),
        values.iter().take(10).map(|text| quoted(text)).join(", "),
        map_flag(&format!("{target}:{first}={example}"))
    )
}

fn losses(survey: &Survey, imported: &Imported) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(first) = imported.strangers.first() {
        let mut names = imported.strangers.iter().map(|name| quoted(name));
        remarks.push(format!(
            "No account here for {}, which leaves {} unassigned, with the name in the payload; name \
             an account like {}",
            names.join(", "),
            counted(imported.unassigned, "task"),
            map_flag(&format!("assigned_to:{first}=ACCOUNT"))
        ));
    }
    let dropped = &imported.dropped_links;
    for (count, why) in [
        (dropped.outside, "to a record outside the file"),
        (dropped.in_cycles, "that would close a cycle"),
        (
            survey.links_to_pinned,
            "to a pinned record, which blocks nothing",
        ),
        (
            dropped.refused,
            "to a task that is held, is not yours to edit, or has too many",
        ),
    ] {
        if count > 0 {
            remarks.push(format!("Dropped {} {why}", counted(count, "link")));
        }
    }
    if imported.circular_gates > 0 {
        remarks.push(format!(
            "For {}, the parent waits but its sub-tasks do not, because they would wait in a cycle",
            counted(imported.circular_gates, "link")
        ));
    }
    if imported.left_alone > 0 {
        remarks.push(format!(
            "Left {} unchanged: an import does not update a task that is held, is in the trash \
             or carries a command",
            counted(imported.left_alone, "task")
        ));
    }
    remarks
}
