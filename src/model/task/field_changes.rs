//! What an edit replaced, for its log entries, so that a person can see it and put it back.

use serde_json::{Map, Value, json};

use crate::model::{Entry, Prerequisites, Task, Texts};

pub const PREREQUISITES: [&str; 2] = ["blocked_by", "after"];

/// All that an edit can change, at one moment.
pub struct Snapshot<'a> {
    pub task: &'a Task,
    pub texts: &'a Texts,
    pub prerequisites: &'a Prerequisites,
}

impl Snapshot<'_> {
    /// The value of each field, under its JSON name.
    fn fields(&self) -> Value {
        let mut fields = json!(self.task);
        fields["stage"] = json!(self.task.shown_stage());
        fields["claimed_by"] = json!(self.task.holder());
        fields["description"] = json!(self.texts.description);
        fields["payload"] = json!(self.texts.payload);
        fields["argv"] = json!(self.texts.command.as_ref().map(|command| &command.argv));
        fields["blocked_by"] = json!(self.prerequisites.blocked_by);
        fields["after"] = json!(self.prerequisites.after);
        fields
    }
}

/// Gives each entry that names `fields` the old and the new value of those that differ.
pub fn describe(entries: &mut [Entry], before: &Snapshot, after: &Snapshot) {
    let (before, after) = (before.fields(), after.fields());
    for entry in entries {
        let Some(Value::Array(names)) = entry.extra.get("fields") else {
            continue;
        };
        let mut changes = Map::new();
        let mut names = Vec::from_iter(names.iter().filter_map(Value::as_str));
        // An edit of one of these lists may take a prerequisite from the other.
        if names.iter().any(|name| PREREQUISITES.contains(name)) {
            names.extend(PREREQUISITES);
        }
        for name in names {
            if before[name] != after[name] {
                let change = json!({ "from": before[name], "to": after[name] });
                changes.insert(name.to_owned(), change);
            }
        }
        entry.with("changes", changes);
    }
}
