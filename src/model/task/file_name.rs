//! A file's name as a task's title. A title is one short line, and a name need not be.

use std::borrow::Cow;

use crate::error::shortened;
use crate::model::{Json, Task};

/// The field of the payload that has the exact name.
pub const FIELD: &str = "path";
/// So many characters fit in a title even if each takes four bytes.
pub const TITLE_CHARS: usize = 1000;

pub fn title_of(name: &str) -> String {
    let title = shortened(&name.replace('\n', "\\n").replace('\r', "\\r"), TITLE_CHARS);
    if title.trim().is_empty() {
        format!("{name:?}")
    } else {
        title
    }
}

/// The title as a command gets it: the exact name of the file, if the title only stands for that.
pub fn exact_title<'a>(task: &'a Task, payload: Option<&Json>) -> Cow<'a, str> {
    // Most titles show that they are exact, which spares reading the payload.
    let name = payload
        .filter(|_| task.title.contains(['\\', '…', '"']))
        .and_then(|payload| payload.at(FIELD))
        .map(|name| name.bare());
    match name {
        Some(name) if title_of(&name) == *task.title && !name.contains('\0') => name.into(),
        _ => Cow::Borrowed(&task.title),
    }
}
