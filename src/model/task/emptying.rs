//! Refusing to replace a text with empty input, which is what the end of a pipeline gets when its
//! start has failed.

use crate::error::{Error, Result, quoted};
use crate::hint::{Suggest, argument};
use crate::model::{Action, Clearable, Json, Task, Texts};

/// A text that an action gives as empty.
enum Field<'a> {
    Description,
    InPayload(&'a str),
    Result,
}

fn fields_given_empty(action: &Action) -> Vec<Field<'_>> {
    let mut fields = Vec::new();
    match action {
        Action::Edit(edit) => {
            if edit.description.as_deref().is_some_and(is_blank) {
                fields.push(Field::Description);
            }
            // A payload that is given or cleared as well replaces the old one on purpose.
            let keeps_payload = edit.payload.is_none() && !edit.clear.contains(&Clearable::Payload);
            for (key, value) in &edit.set {
                if keeps_payload && value.as_str().is_some_and(is_blank) {
                    fields.push(Field::InPayload(key));
                }
            }
        }
        Action::Done {
            result: Some(result),
        } if is_blank(&result.bare()) => fields.push(Field::Result),
        _ => {}
    }
    fields
}

/// Whether `require_nothing_lost` could refuse, and so needs the task's texts.
pub fn gives_empty_text(action: &Action) -> bool {
    !fields_given_empty(action).is_empty()
}

pub fn require_nothing_lost(task: &Task, texts: &Texts, action: &Action) -> Result<()> {
    let is_filled = |json: Option<&Json>| {
        json.is_some_and(|json| json.as_str() != "null" && !is_blank(&json.bare()))
    };
    let in_payload = |key| texts.payload.as_ref().and_then(|payload| payload.at(key));
    // After a failure the result is only its reason, which the log has.
    let guards_result = task.last_error.is_none() && !task.status.is_done();
    let id = task.id;
    for field in fields_given_empty(action) {
        let (name, way_out) = match field {
            Field::Description if !texts.description.as_deref().is_none_or(is_blank) => (
                "description".to_owned(),
                "to remove it, run " + Suggest::Clear("description").on(id),
            ),
            Field::InPayload(key) if is_filled(in_payload(key).as_ref()) => (
                format!("field {} in the payload", quoted(key)),
                "to make it empty, give the whole payload with " + argument("payload"),
            ),
            Field::Result if guards_result && is_filled(texts.result.as_ref()) => (
                "result".to_owned(),
                "to finish with no result, leave the result out".into(),
            ),
            _ => continue,
        };
        let fault = format!("empty input would replace the {name} of task {id}");
        return Err(Error::invalid(fault).hint(way_out));
    }
    Ok(())
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}
