//! One task's file as a record.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::body::Body;
use super::id::{DRAFT_PREFIX, Id, USUAL_PREFIX};
use super::project::Project;
use crate::error::{Error, Result};
use crate::exchange::columns::Target;
use crate::exchange::record::RawRecord;
use crate::exchange::syntax::yaml::{named_values, text_of};
use crate::json::Field;
use crate::keyword::Keyword;
use crate::model::{Stage, Status};

const RULE: &str = "---";

/// The folder that a task is in, which outranks its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shelf {
    Tasks,
    Completed,
    Drafts,
    Archive,
}

#[derive(Serialize, Deserialize)]
pub struct TaskFile {
    pub shelf: Shelf,
    pub text: String,
}

/// Whether these lines open with front matter that has a task's id. Other programs write ids like
/// `week-3` too, so one with a prefix of its own needs a status beside it.
pub fn starts_like_one<'a>(mut lines: impl Iterator<Item = &'a str>) -> bool {
    let is_rule = |line: &str| line.trim_end() == RULE;
    if !lines
        .find(|line| !line.trim().is_empty())
        .is_some_and(is_rule)
    {
        return false;
    }
    let (mut id, mut has_status) = (None, false);
    for line in lines.take_while(|line| !is_rule(line)) {
        if let Some(written) = line.strip_prefix("id:") {
            id = Id::parse(written.trim().trim_matches(['\'', '"']));
        }
        has_status |= line.starts_with("status:");
    }
    id.is_some_and(|id| id.prefix == USUAL_PREFIX || (id.is_of_a_task() && has_status))
}

/// Returns the front matter, and the text under it.
pub fn split(text: &str) -> Result<(Map<String, Value>, &str)> {
    let (mut start, mut is_open) = (0, false);
    for line in text.split_inclusive('\n') {
        match line.trim_end() {
            // The opening line is YAML too, and with it a fault has the file's line number.
            RULE if is_open => {
                return Ok((named_values(&text[..start])?, &text[start + line.len()..]));
            }
            RULE => is_open = true,
            "" => {}
            _ if is_open => {}
            _ => break,
        }
        start += line.len();
    }
    Err(
        Error::invalid("there is no front matter between two lines of ---")
            .hint("start the file with its id and title between two such lines, or move it away"),
    )
}

impl TaskFile {
    /// `milestones` has the title of each milestone under its id.
    pub fn record(&self, project: &Project, milestones: &HashMap<Id, String>) -> Result<RawRecord> {
        let (mut fields, body) = split(&self.text)?;
        let mut record = RawRecord::default();
        respell_ids(&mut fields, project, &mut record)?;
        let status = fields.get("status").and_then(text_of);
        self.place(&status.unwrap_or_default(), project, &mut record);
        if let Some(name) = &project.name {
            record.give(Target::Lane, name);
        }
        let milestone = fields.get("milestone").and_then(text_of);
        if let Some(title) = milestone.and_then(|id| milestones.get(&Id::parse(&id)?)) {
            fields.entry("milestone_title").or_insert(json!(title));
        }
        let cell = |(name, value): (&String, &Value)| (name.as_str().into(), Field::from(value));
        record.cells.extend(fields.iter().map(cell));
        let body = Body::of(body);
        record.push("description", &body.description);
        if !body.comments.is_empty() {
            let comments = Field::from(&json!(body.comments));
            record.cells.push(("comments".into(), comments));
        }
        Ok(record)
    }

    /// Gives the record what its shelf and the project's board say of its status.
    fn place(&self, status: &str, project: &Project, record: &mut RawRecord) {
        let meaning = project.meaning_of(status);
        let is_finished = matches!(self.shelf, Shelf::Completed | Shelf::Archive);
        let by_shelf = (self.shelf != Shelf::Tasks).then_some(Status::New);
        if let Some(status) = meaning.or(by_shelf) {
            record.give(Target::Status, status.as_str());
        }
        if is_finished {
            record.give(Target::Done, "yes");
        } else if self.shelf == Shelf::Drafts || status.eq_ignore_ascii_case("draft") {
            record.give(Target::Stage, Stage::Draft.as_str());
        }
        if self.shelf == Shelf::Archive && meaning != Some(Status::Resolved) {
            record.give(Target::Cancelled, "yes");
        }
    }
}

/// Spells the task's id and its links as keys do. The id as it was written is the source id.
fn respell_ids(
    fields: &mut Map<String, Value>,
    project: &Project,
    record: &mut RawRecord,
) -> Result<()> {
    let written = fields.get("id").and_then(text_of);
    let Some(written) = written.filter(|id| !id.trim().is_empty()) else {
        return Err(Error::invalid("the front matter has no id")
            .hint("add a line like `id: task-7`, or move the file away"));
    };
    record.give(Target::SourceId, &written);
    let own = Id::parse(&written);
    // Without the project's settings, only the task's own id shows the prefix.
    let shown = own
        .as_ref()
        .filter(|id| id.is_of_a_task() && id.prefix != DRAFT_PREFIX);
    let shown = shown.map(|id| id.prefix.clone());
    let prefix = project.prefix.as_deref().or(shown.as_deref());
    let prefix = prefix.unwrap_or(project.prefix());
    let full = |id: &str| project.full_id(id, prefix);
    for name in ["id", "parent_task_id", "parent"] {
        if let Some(value) = fields.get_mut(name)
            && let Some(id) = text_of(value).filter(|id| !id.is_empty())
        {
            *value = full(&id).into();
        }
    }
    if let Some(value) = fields.get_mut("dependencies").filter(|ids| !ids.is_null()) {
        let at = |fault: Error| fault.at("dependencies");
        let ids = Field::from(&*value).items().map_err(at)?;
        let ids = ids.iter().filter(|id| !id.is_absent());
        let ids = ids.map(|id| Ok(full(&id.text().map_err(at)?)));
        *value = ids.collect::<Result<_>>()?;
    }
    // A parent that the front matter names outranks this one.
    if let Some(parent) = own.and_then(|id| id.under(prefix).parent()) {
        record.give(Target::Parent, &full(&parent.to_string()));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_front_matter_with_a_tasks_id_is_recognised() {
        for (text, is_one) in [
            ("---\nid: TASK-4.1\n---\n", true),
            ("\n--- \nstatus:\nid: 'shop-007'\n---\n", true),
            ("---\nid: decision-1\nstatus: proposed\n---\n", false),
            ("---\nid: 2027-01-05\nstatus: open\n---\n- [ ] a\n", false),
            ("---\nid: week-3\n---\nstatus: open\n- [ ] a\n", false),
            ("id: task-1\nstatus: Done\n", false),
        ] {
            assert_eq!(starts_like_one(text.lines()), is_one, "{text}");
        }
    }

    #[test]
    fn the_front_matter_ends_at_its_first_rule() {
        let (fields, body) = split("---\ntitle: a --- b\n---\nc\n---\nd").unwrap();
        assert_eq!(
            (json!(fields), body),
            (json!({"title": "a --- b"}), "c\n---\nd")
        );
        assert!(split("---\ntitle: a\n").is_err() && split("a\n---\nb: c\n---\n").is_err());
    }
}
