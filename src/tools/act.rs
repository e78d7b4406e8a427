//! The step that most tools end with.

use serde_json::Value;

use super::reply;
use super::values::Token;
use crate::error::Result;
use crate::json::TaskJson;
use crate::model::{Action, Note, Proof, Request};
use crate::queue::Queue;
use crate::selection::TaskRef;

/// Does one thing to one task, and answers with the task.
pub fn act(
    queue: &Queue,
    id: TaskRef,
    token: Option<Token>,
    action: Action,
    note: Option<Note>,
) -> Result<Value> {
    let mut request = Request::new(action);
    request.note = note;
    request.proof = token.map_or(Proof::None, |token| token.0);
    reply::task(&TaskJson::of(&queue.act(queue.find(&id)?, &request)?))
}
