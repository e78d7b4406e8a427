//! A tracker's comments as notes.
//!
//! The log has the importer as a note's author, since only that is proved. Who wrote the comment,
//! and when, stands under its text.

use serde_json::Value;

use crate::json::Field;
use crate::model::{NOTE_BYTES, Note};
use crate::time::{Timestamp, Zone};

/// The names that trackers give the parts of a comment.
const TEXTS: &[&str] = &[
    "text",
    "body",
    "note",
    "message",
    "description",
    "comment",
    "content",
];
const AUTHORS: &[&str] = &[
    "author",
    "user_login",
    "user_name",
    "user",
    "by",
    "actor",
    "user_id",
];
const TIMES: &[&str] = &[
    "created_at",
    "createdAt",
    "entry",
    "date",
    "time",
    "timestamp",
    "at",
];

/// `field` is text, a comment as an object, or a list of those.
pub fn notes(field: &Field) -> Vec<Note> {
    let comments = match field.as_value() {
        Value::Array(all) if all.iter().all(|one| one.is_object() || one.is_string()) => all,
        one @ Value::Object(_) => vec![one],
        // A number only counts the comments.
        Value::Number(_) if field.is_number() => Vec::new(),
        _ => vec![field.as_text().into()],
    };
    let mut notes = Vec::new();
    for text in comments.iter().map(text_of) {
        let mut rest = text.trim();
        while !rest.is_empty() {
            let (part, after) = rest.split_at(rest.floor_char_boundary(NOTE_BYTES));
            notes.push(Note::trusted(part));
            rest = after.trim_start();
        }
    }
    notes
}

fn text_of(comment: &Value) -> String {
    let part = |names: &[&str]| {
        names.iter().find_map(|name| match &comment[name] {
            Value::String(text) if !text.is_empty() => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            person => Some(person["login"].as_str()?.to_owned()),
        })
    };
    let text = match (comment, part(TEXTS)) {
        (Value::String(text), _) => text.clone(),
        (_, Some(text)) => text,
        (_, None) if TEXTS.iter().any(|name| comment.get(name).is_some()) => return String::new(),
        (_, None) => return comment.to_string(),
    };
    let text = text.replace("\r\n", "\n");
    let signature: Vec<String> = [part(AUTHORS), part(TIMES).map(readable)]
        .into_iter()
        .flatten()
        .collect();
    if signature.is_empty() {
        text
    } else {
        format!("{}\n({})", text.trim_end(), signature.join(", "))
    }
}

/// Writes an instant in UTC. Any other time stays as it is, since its zone is not known.
fn readable(time: String) -> String {
    let millis = match (time.parse::<jiff::Timestamp>(), time.parse::<u32>()) {
        (Ok(instant), _) => instant.as_millisecond(),
        (_, Ok(seconds)) if time.len() == 10 => i64::from(seconds) * 1000,
        _ => return time,
    };
    Zone::UTC.minute(Timestamp::from_millis(millis)) + " UTC"
}
