//! `get-task`.

use serde_json::{Value, json};

use super::{Call, Effect};
use crate::error::Result;
use crate::json::TaskJson;
use crate::mcp::arguments::arguments;
use crate::mcp::reply;
use crate::queue::{Extent, Queue};
use crate::selection::TaskRef;

arguments! {
    /// Read a task, its log, its ancestors and its prerequisites' results.
    pub struct Get {
        /// Here and in every tool, a number or key:KEY
        id: TaskRef,
        /// Return only this, uncut: description, log, payload.url
        field: Option<String>,
    }
}

impl Call for Get {
    const NAME: &str = "get-task";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, queue: &Queue) -> Result<Value> {
        let id = queue.find(&self.id)?;
        let detail = queue.detail(id, &Extent::of_field(self.field.as_deref()))?;
        let task = TaskJson::detailed(&detail);
        match self.field {
            Some(path) => {
                let value = task.field(&path)?.to_value();
                Ok(json!({ "task": { "id": id, path: value } }))
            }
            None => reply::task(&task),
        }
    }
}
