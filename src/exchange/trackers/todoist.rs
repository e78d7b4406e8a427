//! Todoist's CSV of one project. Besides tasks, its rows are sections, and comments on the task
//! above.

use serde_json::json;

use super::tracker::Tracker;
use crate::error::{Error, Result, quoted};
use crate::exchange::columns::Target::*;
use crate::exchange::columns::{Words, column};
use crate::exchange::record::{FileFacts, RawRecord, Visit};
use crate::exchange::syntax::{Format, HeaderRules};
use crate::exchange::text_input::TextInput;
use crate::exchange::vocabulary::{label, without_first_labels, without_last_labels};
use crate::json::Field;
use crate::time::Written;

pub static TRACKER: Tracker = Tracker {
    label: "a Todoist export",
    recognises: |sample| {
        sample.is_sheet() && sample.has(&["TYPE", "CONTENT"]) && !sample.has(&["title", "CONTENT"])
    },
    reader: Some(read),
    columns: &[
        column(Title, "CONTENT").with(title),
        column(Tags, "CONTENT").with(labels),
        column(Description, "DESCRIPTION"),
        column(Priority, "PRIORITY").only(PRIORITIES),
        column(Indent, "INDENT"),
        column(Place, "section"),
        column(AssignedTo, "RESPONSIBLE").with(|person| vec![name(&person.as_text()).into()]),
        column(DueAt, "DEADLINE"),
        column(DueAt, "DATE"),
        column(DueAt, "DUE_DATE"),
        column(Zone, "TIMEZONE"),
    ],
    typed_dates: Some(Written::ThisYear),
    known_by: |title| without_first_labels(title, is_label),
    ..Tracker::USUAL
};

/// Todoist's API counts the other way.
const PRIORITIES: Words = &[
    ("urgent", "1"),
    ("high", "2"),
    ("normal", "3"),
    ("low", "4"),
];

fn read(source: &mut TextInput, visit: Visit) -> Result<FileFacts> {
    let header = HeaderRules {
        titles: vec!["content".to_owned()],
        usual_name: TRACKER.usual_name,
        may_repeat: true,
    };
    let (mut section, mut task, mut other_entries) = (None, None::<(u64, RawRecord)>, 0);
    let facts = Format::Csv.read(source, &header, &mut |line, row| {
        let Ok(mut row) = row else {
            return visit(line, row);
        };
        let kind = row.take("TYPE").unwrap_or_default().to_lowercase();
        if kind.is_empty() && row.cell("CONTENT").is_none() {
            return Ok(());
        }
        if kind != "note"
            && let Some((line, task)) = task.take()
        {
            visit(line, Ok(task))?;
        }
        match (kind.as_str(), &mut task) {
            ("task", _) => task = Some((line, placed(row, section.as_deref()))),
            ("section", _) => section = row.take("CONTENT"),
            ("note", Some((_, task))) => task.known.push((Notes, note(row))),
            ("note", None) => other_entries += 1,
            ("meta", _) => {}
            _ => {
                let fault = Error::invalid(format!("unknown TYPE {}", quoted(&kind)));
                visit(line, Err(fault.hint("use task, section, note or meta")))?;
            }
        }
        Ok(())
    })?;
    if let Some((line, task)) = task {
        visit(line, Ok(task))?;
    }
    Ok(FileFacts {
        other_entries,
        ..facts
    })
}

fn placed(mut task: RawRecord, section: Option<&str>) -> RawRecord {
    // Beside a deadline, the date is when the work is planned to start.
    if let (Some(date), Some(_)) = (task.cell("DATE").cloned(), task.cell("DEADLINE")) {
        task.known.push((ScheduledFor, date));
    }
    if let Some(section) = section {
        task.push("section", section);
    }
    task
}

fn note(mut row: RawRecord) -> Field {
    let author = row.take("AUTHOR").unwrap_or_default();
    let text = row.take("CONTENT").unwrap_or_default();
    Field::from(&json!({"text": text, "author": name(&author), "date": row.take("DATE")}))
}

fn title(content: &Field) -> Vec<Field> {
    vec![without_last_labels(&content.as_text(), is_label).into()]
}

fn is_label(word: &str) -> bool {
    label(word, '@').is_some()
}

fn labels(content: &Field) -> Vec<Field> {
    content
        .as_text()
        .split_whitespace()
        .filter_map(|word| label(word, '@'))
        .map(Field::from)
        .collect()
}

/// A person is written `name (id)`.
fn name(person: &str) -> &str {
    person.rsplit_once(" (").map_or(person, |(name, _)| name)
}
