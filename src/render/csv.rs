//! Tasks as rows of a spreadsheet.

use serde_json::Value;

use super::text::many_lines;

/// The JSON fields, in the order of the columns.
pub const COLUMNS: [&str; 30] = [
    "id",
    "title",
    "status",
    "stage",
    "priority",
    "lane",
    "type",
    "author",
    "assigned_to",
    "claimed_by",
    "claimed_at",
    "lease_expires_at",
    "completed_by",
    "finished_at",
    "retry_count",
    "max_retries",
    "blocked_by",
    "waiting_on",
    "scheduled_for",
    "retry_at",
    "due_at",
    "requires_review",
    "source",
    "source_id",
    "key",
    "created_at",
    "updated_at",
    "description",
    "payload",
    "result",
];

pub fn row(task: &Value) -> impl Iterator<Item = String> {
    COLUMNS.iter().map(|column| {
        let bare = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let text = match &task[column] {
            Value::Null => String::new(),
            Value::Array(items) if !matches!(*column, "payload" | "result") => {
                items.iter().map(bare).collect::<Vec<_>>().join(", ")
            }
            value if *column == "payload" => value.to_string(),
            value => bare(value),
        };
        inert(&many_lines(&text))
    })
}

/// A spreadsheet shows a cell that starts with an apostrophe as text.
fn inert(cell: &str) -> String {
    let could_be_a_formula =
        cell.starts_with('\t') || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if could_be_a_formula { format!("'{cell}") } else { cell.to_owned() }
}
