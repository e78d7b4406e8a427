//! Replies that fit a small context.

use serde_json::{Map, Value, json};

use crate::error::shortened;
use crate::model::{Task, Wait};
use crate::wire::TaskJson;

/// Under 20 KB with the protocol's envelope.
const BUDGET: usize = 19_000;
const CUTTABLE: [&str; 8] = ["description", "payload", "result", "log", "title", "source", "source_id", "blocked_by"];

/// A reply is sent twice: as structured content, and as a string for clients that read only text.
fn cost(value: &Value) -> usize {
    let text = value.to_string();
    text.len() + Value::from(text).to_string().len()
}

/// Halves the largest field until the task fits, and says in `cut` how to get each such field whole.
pub fn task(task: &TaskJson) -> Value {
    let mut reply = json!({ "task": task });
    while cost(&reply) > BUDGET
        && let Some(field) = CUTTABLE.into_iter().max_by_key(|field| cost(&reply["task"][field]))
    {
        let advice =
            format!("cut short; for all of it, call get-task with id {} and field {field}", reply["task"]["id"]);
        reply["cut"][field] = advice.into();
        halve(&mut reply["task"][field], field);
    }
    reply
}

/// A log keeps its latest entries. Other JSON that is cut becomes the start of its text.
fn halve(value: &mut Value, field: &str) {
    match value {
        Value::Array(entries) if field == "log" && entries.len() <= 3 => {
            let longest = entries.iter_mut().max_by_key(|entry| cost(&entry["note"]));
            longest.into_iter().for_each(|entry| halve(&mut entry["note"], "note"));
        }
        Value::Array(items) if matches!(field, "log" | "blocked_by") => drop(items.drain(..items.len().div_ceil(4))),
        Value::String(text) => *text = shortened(text, (text.chars().count() / 2).min(BUDGET)),
        other => *other = shortened(&other.to_string(), BUDGET / 2).into(),
    }
}

/// Unset fields are left out.
pub fn summary(task: &Task, waits: &[Wait]) -> Value {
    let fields = [
        ("id", json!(task.id)),
        ("title", json!(shortened(&task.title, 200))),
        ("status", json!(task.status)),
        ("priority", json!(task.priority)),
        ("lane", json!(task.lane)),
        ("type", json!(task.kind)),
        ("assigned_to", json!(task.assigned_to)),
        ("claimed_by", json!(task.holder())),
        ("due_at", json!(task.due_at)),
        ("waiting_on", json!((!waits.is_empty()).then_some(waits))),
    ];
    fields
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.to_owned(), value))
        .collect::<Map<_, _>>()
        .into()
}

pub fn page(mut summaries: Vec<Value>, offset: u32, total: i64) -> Value {
    let mut spent = 500;
    summaries.retain(|summary| {
        spent += cost(summary);
        spent <= BUDGET
    });
    let next = Some(i64::from(offset) + summaries.len() as i64).filter(|next| *next < total);
    let hint = match next {
        Some(next) => format!("for the next page, call again with offset {next}; get-task gives a whole task"),
        None => "get-task gives a whole task, with its title uncut".to_owned(),
    };
    json!({ "tasks": summaries, "total": total, "next_offset": next, "hint": hint })
}
