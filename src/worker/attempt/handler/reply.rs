//! The line with which a handler of `work --pipe` answers a task.
//!
//! A reply is read strictly. A line of a log that passed for a reply would leave the real one
//! for the next task.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::error::{quoted, shortened};
use crate::model::{Action, LARGE_TEXT_BYTES, Request, TaskId};
use crate::time::Span;
use crate::worker::attempt::outcome;

/// A reply has room for a result at its limit, and for the rest of the line.
pub const LONGEST_REPLY: usize = LARGE_TEXT_BYTES + 4096;
const LONGEST_ERROR_CHARS: usize = 4000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    result: Option<&'a RawValue>,
    error: Option<String>,
    permanent: Option<bool>,
    retry_in: Option<Span>,
}

fn even_if_null<'de, D: Deserializer<'de>>(value: D) -> Result<Option<&'de RawValue>, D::Error> {
    <&RawValue>::deserialize(value).map(Some)
}

/// `printed` is all that the handler has printed since it was given `task`. An error completes
/// "the handler …".
pub fn parse(printed: &[u8], task: TaskId) -> Result<Request, String> {
    if printed.len() > LONGEST_REPLY {
        return Err("printed a reply of more than 1 MiB".to_owned());
    }
    let mut parts = printed.splitn(2, |byte| *byte == b'\n');
    let line = parts.next().unwrap_or_default();
    let reply = of_line(line, task)?;
    match parts.next() {
        Some(more) if !more.is_empty() => Err(unasked(more)),
        _ => Ok(reply),
    }
}

pub fn unasked(printed: &[u8]) -> String {
    format!("printed {} while no task was outstanding", excerpt(printed))
}

fn of_line(line: &[u8], task: TaskId) -> Result<Request, String> {
    let refuse = |why: &str| format!("printed {}, which is not a reply: {why}", excerpt(line));
    // serde would take an array for the fields in their order.
    if !line.trim_ascii_start().starts_with(b"{") {
        return Err(refuse("it is not a JSON object, and logs belong on stderr"));
    }
    let fields: Reply =
        serde_json::from_slice(line).map_err(|cause| refuse(&harmless(&cause.to_string(), 200)))?;
    if let Some(id) = fields.id
        && id.get().trim_matches('"') != task.to_string()
    {
        let id = shortened(id.get(), 40);
        return Err(format!("replied with the id {id} to task {task}"));
    }
    let result = match (fields.result.map(RawValue::get), fields.error) {
        (None | Some("null"), Some(error)) => {
            let reason = match error.trim() {
                "" => "the handler gave no reason".to_owned(),
                error => harmless(error, LONGEST_ERROR_CHARS),
            };
            return Ok(match fields.permanent {
                Some(true) => outcome::fail_for_good(reason),
                _ => outcome::fail(reason, fields.retry_in),
            });
        }
        (Some(_), Some(_)) => return Err(refuse("it has both a result and an error")),
        (None, None) => return Err(refuse("it has neither a result nor an error")),
        (Some("null"), None) => None,
        (Some(json), None) => Some(json.parse()),
    };
    match result.transpose() {
        Ok(result) => Ok(Request::new(Action::Done { result })),
        Err(cause) => Err(format!("gave a result that cannot be kept: {cause}")),
    }
}

fn excerpt(printed: &[u8]) -> String {
    let start = String::from_utf8_lossy(&printed[..printed.len().min(400)]);
    quoted(&harmless(start.trim_end(), 100))
}

/// No store keeps a NUL in a text.
fn harmless(text: &str, most_chars: usize) -> String {
    shortened(text, most_chars).replace('\0', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    fn read(printed: impl AsRef<[u8]>) -> Result<String, String> {
        let Request { action, note, .. } = parse(printed.as_ref(), TaskId(7))?;
        Ok(match action {
            Action::Done { result } => {
                result.map_or(String::new(), |json| json.as_str().to_owned())
            }
            Action::Fail {
                permanent,
                retry_in,
            } => format!(
                "{} {permanent} {}",
                note.unwrap(),
                retry_in.unwrap_or(Span::SECOND)
            ),
            other => panic!("{other:?}"),
        })
    }

    #[test]
    fn a_reply_has_a_result_or_an_error() {
        for (line, meaning) in [
            (r#"{"result": {"n": 1.50}}"#, r#"{"n":1.50}"#),
            ("{\"id\":7,\"result\":null}\r\n", ""),
            (r#"{"id":"7","result":2,"error":null}"#, "2"),
            (r#"{"error":"no","result":null}"#, "no false 1s"),
            (r#"{"error":"no","permanent":true}"#, "no true 1s"),
            (
                r#"{"error":"a\u0000","retry_in":"1m"}"#,
                "a\u{fffd} false 1m",
            ),
        ] {
            assert_eq!(read(line).as_deref(), Ok(meaning), "{line}");
        }
    }

    #[test]
    fn anything_else_is_refused_with_the_reason() {
        let deep = format!("{{\"result\":{}{}}}", "[".repeat(120), "]".repeat(120));
        for (line, why) in [
            ("loading\n", "'loading'"),
            ("\n", "not a JSON object"),
            ("[7,1,null,null,null]", "not a JSON object"),
            ("{}", "neither"),
            (r#"{"result":1,"error":"no"}"#, "both"),
            (r#"{"level":"warn","error":"slow"}"#, "level"),
            (r#"{"error":"no","retry_in":"soon"}"#, "soon"),
            (r#"{"id":8,"result":1}"#, "the id 8 to task 7"),
            (
                "{\"result\":1}\n{\"result\":2}\n",
                "no task was outstanding",
            ),
            (&deep, "cannot be kept"),
            (&" ".repeat(LONGEST_REPLY + 1), "more than 1 MiB"),
        ] {
            let refusal = read(line).unwrap_err();
            assert!(refusal.contains(why), "{refusal}");
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_result_arrives_whole_and_only_at_its_own_task(text in any::<String>(), id in 5..10) {
            let line = json!({"id": id, "result": [text]}).to_string() + "\n";
            let expected = (id == 7).then(|| json!([text]).to_string());
            prop_assert_eq!(read(&line).ok(), expected);
            prop_assert!(read(line.repeat(2)).is_err());
            prop_assert!(read(&line.as_bytes()[..line.len() - 2]).is_err());
        }

        #[test]
        fn a_damaged_reply_is_read_as_json_would_read_it_or_is_refused_briefly(
            damage in prop::collection::vec((0..28_usize, any::<u8>()), 1..4),
        ) {
            let mut line = *br#"{"id":7,"result":["a",1234]}"#;
            for (place, byte) in damage {
                line[place] = byte;
            }
            match read(line) {
                Ok(result) => {
                    let whole: serde_json::Value = serde_json::from_slice(&line).unwrap();
                    let result: serde_json::Value = serde_json::from_str(&result).unwrap();
                    prop_assert_eq!(&whole["result"], &result);
                }
                Err(why) => prop_assert!(why.len() < 500 && !why.contains('\0')),
            }
        }
    }
}
