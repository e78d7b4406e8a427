//! The step that most tools end with.

use serde_json::Value;

use super::reply;
use crate::error::Result;
use crate::json::TaskJson;
use crate::model::{Action, Note, Proof, Request, SecretHash};
use crate::queue::Queue;
use crate::selection::TaskRef;

/// Does one thing to one task, and answers with the task.
pub fn act(
    queue: &Queue,
    id: TaskRef,
    token: Option<SecretHash>,
    action: Action,
    note: Option<Note>,
) -> Result<Value> {
    let mut request = Request::new(action);
    request.note = note;
    request.proof = token.map_or(Proof::None, Proof::Token);
    reply::task(&TaskJson::of(&queue.act(queue.find(&id)?, &request)?))
}
