//! The former values of a task's fields, as a log entry keeps them.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::error::{Code, Error, Result};
use crate::model::Task;

/// This key among the former values says that a worker was running the task.
pub const BY_WORKER: &str = "worker";
/// This key says how the task's new parent waited for it before: whether it ran only after it.
pub const PARENT_RAN_AFTER: &str = "parent_ran_after";

/// The values in `before` of the fields that differ in `after`. The status is always among them, so
/// that an entry with no former values is one that cannot be undone.
pub fn former_values(before: &Task, after: &Task) -> Map<String, Value> {
    let (old, new) = (json!(before), json!(after));
    // A field that has its default may be left out on either side.
    let names = [&old, &new]
        .map(Value::as_object)
        .into_iter()
        .flatten()
        .flat_map(Map::keys);
    let changed = names.filter(|name| *name == "status" || old[name] != new[name]);
    let mut former = Map::from_iter(changed.map(|name| (name.clone(), old[name].clone())));
    if before.claim.iter().any(|claim| claim.worker.is_some()) {
        former.insert(BY_WORKER.to_owned(), true.into());
    }
    former
}

/// The task with `former` values in place of its own.
pub fn restored(task: &Task, former: &Map<String, Value>) -> Result<Task> {
    let mut fields = json!(task);
    if let Value::Object(fields) = &mut fields {
        fields.extend(former.clone());
        fields.retain(|_, value| !value.is_null());
    }
    let restored = Task::deserialize(&fields).map_err(|cause| {
        let fault = format!("the log of task {} cannot be read: {cause}", task.id);
        Error::new(Code::Damaged, fault).hint("put the task right with `claimq edit`")
    })?;
    Ok(Task {
        claim: task.claim.clone(),
        done_token: task.done_token.filter(|_| restored.status.is_done()),
        open_prerequisites: task.open_prerequisites,
        open_gates: task.open_gates,
        children: task.children,
        ..restored
    })
}
