//! `answer-task` and `cancel-task`.

use serde_json::Value;

use super::{Call, Effect, act};
use crate::error::Result;
use crate::json::TaskJson;
use crate::mcp::arguments::arguments;
use crate::mcp::reply;
use crate::model::{Action, Note};
use crate::queue::Queue;
use crate::selection::TaskRef;

arguments! {
    /// Answer a pending task's question, which makes it new again.
    pub struct Answer {
        id: TaskRef,
        text: Note,
    }
}

impl Call for Answer {
    const NAME: &str = "answer-task";
    const EFFECT: Effect = Effect::Adds;
    const ALIASES: &[(&str, &str)] = &[("answer", "text"), ("note", "text")];

    fn run(self, queue: &Queue) -> Result<Value> {
        act(queue, self.id, None, Action::Answer, Some(self.text))
    }
}

arguments! {
    /// Drop a task that you wrote.
    pub struct Cancel {
        id: TaskRef,
        /// Its sub-tasks too
        tree: bool,
        note: Option<Note>,
    }
}

impl Call for Cancel {
    const NAME: &str = "cancel-task";
    const EFFECT: Effect = Effect::Overwrites;

    fn run(self, queue: &Queue) -> Result<Value> {
        if !self.tree {
            return act(queue, self.id, None, Action::Cancel, self.note);
        }
        let id = queue.find(&self.id)?;
        let cancelled = queue.cancel_trees(&[id], self.note.as_ref())?;
        let mut answer = Value::Null;
        queue.each_view(&[id], |view| {
            answer = reply::task(&TaskJson::of(&view))?;
            Ok(())
        })?;
        answer["cancelled_descendants"] = cancelled.into();
        Ok(answer)
    }
}
