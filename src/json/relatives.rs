//! The parts of a task's JSON that tell of its question, its children, its prerequisites and its ancestors.

use serde::Serialize;
use serde_json::{Value, json};

use crate::model::{Description, Json, Question, Status, Task, TaskId, Title};
use crate::queue::Relative;

pub fn question(question: &Question) -> Value {
    json!({ "text": question.text, "asked_by": question.asked_by, "at": question.at })
}

pub fn progress(task: &Task) -> Option<Value> {
    let children = task.children;
    (children.total > 0)
        .then(|| json!({ "finished": children.finished(), "total": children.total }))
}

/// This is a struct because a `Value` would respell the numbers of a result.
#[derive(Serialize)]
pub struct RelativeJson<'a> {
    id: TaskId,
    title: Option<&'a Title>,
    status: Option<Status>,
    result: Option<&'a Json>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    /// Only an ancestor or a child has this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<Option<&'a Description>>,
}

impl<'a> RelativeJson<'a> {
    pub fn of(relative: &'a Relative, is_in_plan: bool) -> Self {
        let outline = relative.outline.as_ref();
        Self {
            id: relative.id,
            title: outline.map(|outline| &outline.title),
            status: outline.map(|outline| outline.status),
            result: relative.result.as_ref(),
            cut: relative.is_cut,
            description: is_in_plan.then_some(relative.description.as_ref()),
        }
    }
}
