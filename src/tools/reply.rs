//! Replies that fit a small context.

use serde_json::{Map, Value, json};

use crate::error::{OrCannot, Result, shortened};
use crate::json::TaskJson;
use crate::queue::Listed;

/// The most bytes in a reply, which keeps it under 20 KB with a protocol's envelope.
const BUDGET: usize = 19_000;
/// The room for a reply's list or text, which leaves some for a hint and counts.
pub const BODY: usize = BUDGET - 500;
/// Any task fits if each field has this much room, because the fields that are never cut are short.
const LEAST_ROOM: usize = 200;
const CUTTABLE: &[&str] = &[
    "key",
    "description",
    "payload",
    "result",
    "log",
    "new_notes",
    "title",
    "source",
    "source_id",
    "blocked_by",
    "after",
    "command",
    "attempts",
    "tags",
    "question",
    "children",
    "prerequisites",
    "ancestors",
];

/// A reply is sent twice: as structured content, and as a string for clients that read only text.
fn cost(value: &Value) -> usize {
    let text = value.to_string();
    text.len() + Value::from(text).to_string().len()
}

/// Gives every field less and less room until the task fits, and says in `cut` how to get each cut
/// field whole.
pub fn task(task: &TaskJson) -> Result<Value> {
    let task = serde_json::to_value(task).or_cannot("write the task as JSON")?;
    let mut reply = json!({ "task": task });
    let mut any_cut = false;
    if let Some(Value::Array(entries)) = reply["task"].get_mut("log") {
        for entry in entries {
            any_cut |= entry.get_mut("changes").is_some_and(cut_changes);
        }
    }
    if any_cut {
        say_cut(&mut reply, "log");
    }
    let mut room = BUDGET;
    while room > LEAST_ROOM && cost(&reply) > BUDGET {
        room -= room / 8;
        for &field in CUTTABLE {
            if cost(&reply["task"][field]) > room {
                cut(&mut reply["task"][field], field, room);
                say_cut(&mut reply, field);
            }
        }
    }
    Ok(reply)
}

fn say_cut(reply: &mut Value, field: &str) {
    let id = &reply["task"]["id"];
    // A note is new only once.
    let whole = if field == "new_notes" { "log" } else { field };
    let advice = format!("cut short; for all of it, call get-task with id {id} and field {whole}");
    reply["cut"][field] = advice.into();
}

/// Cuts the long values of an edit, and says whether there were any. An old description would
/// otherwise crowd every other entry out of a log.
pub fn cut_changes(changes: &mut Value) -> bool {
    const ROOM: usize = 600;
    let mut any_cut = false;
    for value in members(changes).flat_map(members) {
        if cost(value) > ROOM {
            cut_text(value, ROOM);
            any_cut = true;
        }
    }
    any_cut
}

fn members(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(Map::values_mut)
}

/// A log keeps its latest entries, with room in them for a handoff note.
fn cut(value: &mut Value, field: &str, room: usize) {
    match value {
        Value::Array(entries) if field == "log" || field == "new_notes" => {
            let shortened = entries.drain(..).map(|mut entry| {
                cut_text(&mut entry["note"], room / 2);
                entry
            });
            *entries = last_fitting(shortened, room);
        }
        Value::Array(attempts) if field == "attempts" => {
            *attempts = last_fitting(attempts.drain(..), room)
        }
        Value::Array(items) if matches!(field, "blocked_by" | "after" | "children" | "tags") => {
            *items = fitting(items.drain(..), room)
        }
        Value::Array(relatives) if matches!(field, "prerequisites" | "ancestors") => {
            // Each text gets a share, so that a long one does not hide the others.
            const TEXTS: [&str; 2] = ["result", "description"];
            let texts = relatives.iter().map(|relative| {
                let given = TEXTS.iter().filter(|name| !relative[name].is_null());
                given.count().max(1)
            });
            let share = (room / texts.sum::<usize>().max(1))
                .saturating_sub(LEAST_ROOM)
                .max(LEAST_ROOM);
            let shared = relatives.drain(..).map(|mut relative| {
                cut_text(&mut relative["title"], LEAST_ROOM);
                for name in TEXTS {
                    if cost(&relative[name]) > share {
                        cut_text(&mut relative[name], share);
                        relative["cut"] = true.into();
                    }
                }
                relative
            });
            *relatives = fitting(shared, room);
        }
        Value::Object(_) if field == "question" => cut_text(&mut value["text"], room / 2),
        _ => cut_text(value, room),
    }
}

/// JSON that is cut becomes the start of its text.
pub fn cut_text(value: &mut Value, room: usize) {
    let mut most_chars = room / 2;
    while most_chars > 0 && cost(value) > room {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        *value = shortened(&text, most_chars).into();
        most_chars -= most_chars.div_ceil(8);
    }
}

/// Returns the last items that fit together.
pub fn last_fitting(items: impl DoubleEndedIterator<Item = Value>, room: usize) -> Vec<Value> {
    let mut fit = fitting(items.rev(), room);
    fit.reverse();
    fit
}

/// Returns the first items that fit together.
pub fn fitting(items: impl Iterator<Item = Value>, room: usize) -> Vec<Value> {
    let (mut fit, mut spent) = (Vec::new(), 0);
    for item in items {
        spent += cost(&item);
        if spent > room {
            break;
        }
        fit.push(item);
    }
    fit
}

/// Returns a task as a list shows it, without the fields that are unset.
pub fn summary(listed: &Listed) -> Value {
    let (task, waits, awaited) = (&listed.task, &listed.waiting_on, &listed.awaited);
    let mut summary = json!({
        "id": task.id,
        "title": shortened(&task.title, 200),
        "status": task.status,
        "priority": task.priority,
        "lane": task.lane,
        "type": task.kind,
        "assigned_to": task.assigned_to,
        "claimed_by": task.holder(),
        "due_at": task.due_at,
        "tags": (!task.tags.is_empty()).then_some(&task.tags),
        "parent": task.parent,
        "progress": task.children.progress(),
        "question": task.question.as_ref().map(|question| shortened(&question.text, 200)),
        "waits_for": (!awaited.is_empty()).then_some(awaited),
        "waiting_on": (!waits.is_empty()).then_some(waits),
        "worker_lost": task.worker_lost_since().map(|_| true),
        "needs_worker": listed.needs_worker,
    });
    if let Value::Object(fields) = &mut summary {
        fields.retain(|_, value| !value.is_null());
    }
    summary
}
