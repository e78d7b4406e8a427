//! What an import says of itself: how it read the file, and all that did not come in as written.

use super::table::{self, Cell, Column};
use super::text::one_line;
use super::{Screen, counted};
use crate::error::quoted;
use crate::exchange::{CheckedImport, Origin, Survey, Target, map_flag};
use crate::queue::Imported;

pub fn counts(imported: &Imported, update: bool, dry_run: bool) -> String {
    let created = counted(imported.created, "task");
    let verb = if dry_run {
        "would be created"
    } else {
        "created"
    };
    let updated = if update {
        format!(" {} updated,", imported.updated)
    } else {
        String::new()
    };
    format!(
        "{created} {verb},{updated} and {} skipped",
        imported.skipped
    )
}

/// Each column with what it gives, and the number of rows in each status.
pub fn reading(survey: &Survey, screen: Screen) -> String {
    const COLUMNS: [Column; 2] = [Column::new("COLUMN").cut_to(20), Column::new("READ AS")];
    let mut rows = Vec::new();
    for column in &survey.columns {
        let mut uses: Vec<String> = column.targets.iter().map(Target::to_string).collect();
        if column.is_in_payload {
            uses.push("payload".to_owned());
        }
        rows.push(vec![Cell::new(&column.name), Cell::new(uses.join(", "))]);
    }
    let statuses = survey
        .statuses
        .iter()
        .map(|(status, count)| format!("{count} {status}"));
    let mut text = String::new();
    if !rows.is_empty() {
        text = table::whole(&COLUMNS, &rows, screen.width) + "\n";
    }
    if survey.rows == 0 {
        return text + "The file has no tasks";
    }
    let tasks = counted(survey.rows, "task");
    format!("{text}The file has {tasks}: {}", listed(statuses))
}

/// The remarks go to stderr even when nobody is watching, as each tells of a guess or a loss.
pub fn remarks(import: &CheckedImport, imported: &Imported) -> Vec<String> {
    let (survey, mut remarks) = (&import.survey, Vec::new());
    if import.origin != Origin::Plain {
        remarks.push(format!(
            "Read as {} (--from {})",
            import.origin.label(),
            import.origin
        ));
        if !survey.targets.contains(&Target::Status) && import.origin != Origin::Todoist {
            remarks
                .push("warning: the file has no statuses, so every task counts as open".to_owned());
        }
    }
    for (count, noun, which) in [
        (survey.rows_above_header as u64, "row", " above the header"),
        (survey.deleted, "deleted record", ""),
        (survey.other_entries, "line", " with no task"),
    ] {
        if count > 0 {
            remarks.push(format!("Left out {}{which}", counted(count, noun)));
        }
    }
    let names = listed(survey.unread_fields().map(|name| quoted(name)));
    if !names.is_empty() && import.origin == Origin::Plain && !import.is_paths() {
        remarks.push(format!("These fields go into the payload: {names}"));
        let flags = survey.likely_flags();
        if !flags.is_empty() {
            remarks.push(format!(
                "To read them as fields of the task, give {}",
                flags.join(" ")
            ));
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
        remarks.push(unplaced(*target, *count, values.iter()));
    }
    if survey.has_invented_ids && imported.skipped > 0 && imported.created > 0 {
        remarks.push(
            "These records have no ids, so those that match an earlier import's were skipped; if \
             this is another list, give it a --lane or a --source of its own"
                .to_owned(),
        );
    }
    remarks.append(&mut losses(survey, imported));
    remarks
        .iter()
        .map(|remark| one_line(remark).into_owned())
        .collect()
}

fn unplaced<'a>(
    target: Target,
    count: u64,
    values: impl Iterator<Item = &'a String> + Clone,
) -> String {
    let first = values.clone().next().map_or("", String::as_str);
    let (outcome, example) = match target {
        Target::Status => (
            "a status that claimq cannot place, and came in as pending",
            "new",
        ),
        Target::Priority => ("a priority that claimq cannot place", "normal"),
        Target::Done | Target::Parked | Target::Pinned | Target::Deleted => {
            ("neither yes nor no there", "yes")
        }
        _ => (
            "a date that claimq cannot read, or cannot tell the day of",
            "2027-04-03",
        ),
    };
    format!(
        "warning: {target}: {} had {outcome}: {}. The payload has the value; translate it like {}",
        counted(count, "task"),
        listed(values.take(10).map(|value| quoted(value))),
        map_flag(&format!("{target}:{first}={example}"))
    )
}

fn losses(survey: &Survey, imported: &Imported) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(first) = imported.strangers.first() {
        remarks.push(format!(
            "No account here for {}, so {} came in unassigned, with the name in the payload; name \
             an account like {}",
            listed(imported.strangers.iter().map(|name| quoted(name))),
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
            "Left {} alone for being held, in the trash or a command",
            counted(imported.left_alone, "task")
        ));
    }
    remarks
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
