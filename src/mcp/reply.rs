//! Replies that fit a small context.

use serde_json::{Map, Value, json};

use crate::error::{Attempt, Result, shortened};
use crate::model::{Task, Wait};
use crate::wire::TaskJson;

/// Under 20 KB with the protocol's envelope.
const BUDGET: usize = 19_000;
/// With this much room for each field, any task fits: the fields that are never cut are short.
const LEAST_ROOM: usize = 200;
const CUTTABLE: [&str; 9] =
    ["key", "description", "payload", "result", "log", "title", "source", "source_id", "blocked_by"];

/// A reply is sent twice: as structured content, and as a string for clients that read only text.
fn cost(value: &Value) -> usize {
    let text = value.to_string();
    text.len() + Value::from(text).to_string().len()
}

/// Gives every field less and less room until the task fits, and says in `cut` how to get each cut field whole.
pub fn task(task: &TaskJson) -> Result<Value> {
    let mut reply = json!({ "task": serde_json::to_value(task).trying("write the task as JSON")? });
    let mut room = BUDGET;
    while room > LEAST_ROOM && cost(&reply) > BUDGET {
        room -= room / 8;
        for field in CUTTABLE {
            if cost(&reply["task"][field]) > room {
                cut(&mut reply["task"][field], field, room);
                let id = &reply["task"]["id"];
                reply["cut"][field] =
                    format!("cut short; for all of it, call get-task with id {id} and field {field}").into();
            }
        }
    }
    Ok(reply)
}

/// A log keeps its latest entries, with room in them for a handoff note.
fn cut(value: &mut Value, field: &str, room: usize) {
    match value {
        Value::Array(entries) if field == "log" => {
            let latest_first = entries.drain(..).rev().map(|mut entry| {
                cut_text(&mut entry["note"], room / 2);
                entry
            });
            *entries = fitting(latest_first, room);
            entries.reverse();
        }
        Value::Array(ids) if field == "blocked_by" => *ids = fitting(ids.drain(..), room),
        _ => cut_text(value, room),
    }
}

/// JSON that is cut becomes the start of its text.
fn cut_text(value: &mut Value, room: usize) {
    let mut most_chars = room / 2;
    while most_chars > 0 && cost(value) > room {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        *value = shortened(&text, most_chars).into();
        most_chars -= most_chars.div_ceil(8);
    }
}

/// The first items that fit together.
fn fitting(items: impl IntoIterator<Item = Value>, room: usize) -> Vec<Value> {
    let mut spent = 0;
    let fits = |item: &Value| {
        spent += cost(item);
        spent <= room
    };
    items.into_iter().take_while(fits).collect()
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

pub fn page(summaries: Vec<Value>, offset: u32, total: i64) -> Value {
    const HINT_AND_COUNTS: usize = 500;
    let summaries = fitting(summaries, BUDGET - HINT_AND_COUNTS);
    let next = Some(i64::from(offset) + summaries.len() as i64).filter(|next| *next < total);
    let more = next.map(|next| format!("for the next page, call again with offset {next}; ")).unwrap_or_default();
    let hint = more + "get-task gives a whole task, with its title uncut";
    json!({ "tasks": summaries, "total": total, "next_offset": next, "hint": hint })
}
