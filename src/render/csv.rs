//! Tasks as rows of a spreadsheet.

use itertools::Itertools;
use serde_json::Value;

use super::text::many_lines;
use crate::json::TASK_FIELDS;

/// A column for each field of a task's JSON. Scripts count on the order, so it never changes. It is
/// the JSON's order, except that some fields are moved to just after `updated_at`.
pub fn columns() -> Vec<&'static str> {
    const MOVED: [&str; 5] = ["description", "payload", "result", "calls", "last_call"];
    let mut columns = Vec::new();
    for field in TASK_FIELDS.iter().filter(|field| !MOVED.contains(field)) {
        columns.push(*field);
        if *field == "updated_at" {
            columns.extend(MOVED);
        }
    }
    columns
}

pub fn row(task: &Value, columns: &[&str]) -> Vec<String> {
    columns
        .iter()
        .map(|column| cell(column, &task[column]))
        .collect()
}

pub(super) fn cell(column: &str, value: &Value) -> String {
    inert(&many_lines(&text(column, value)))
}

pub(super) fn text(column: &str, value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // An import reads this column as JSON, so a string keeps its quotes.
        _ if column == "payload" => value.to_string(),
        Value::Array(items) if column != "result" => items.iter().map(bare).join(", "),
        _ => bare(value),
    }
}

fn bare(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => value.to_string(),
    }
}

/// A spreadsheet shows a cell that starts with an apostrophe as text.
pub(super) fn inert(cell: &str) -> String {
    let could_be_a_formula = cell.starts_with('\t')
        || cell
            .trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if could_be_a_formula {
        format!("'{cell}")
    } else {
        cell.to_owned()
    }
}
