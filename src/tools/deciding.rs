//! The tools that decide about a task without holding it.

use serde_json::Value;

use super::act::act;
use super::arguments::{arguments, missing};
use super::reply;
use super::values::ReviewVerdict;
use crate::error::Result;
use crate::json::TaskJson;
use crate::model::{Action, Note};
use crate::queue::{Queue, TaskQuery};
use crate::selection::TaskRef;

arguments! {
    /// Accept finished work that you are to review, or return it with a note.
    pub struct Review {
        id: TaskRef,
        verdict: ReviewVerdict,
        note: Option<Note>,
    }
}

pub fn review(queue: &Queue, args: Review) -> Result<Value> {
    let action = match args.verdict {
        ReviewVerdict::Accept => Action::Accept,
        ReviewVerdict::Return if args.note.is_none() => return Err(missing("note")),
        ReviewVerdict::Return => Action::Return,
    };
    act(queue, args.id, None, action, args.note)
}

arguments! {
    /// Answer a pending task's question, which makes it new again.
    pub struct Answer {
        id: TaskRef,
        text: Note,
    }
}

pub fn answer(queue: &Queue, args: Answer) -> Result<Value> {
    act(queue, args.id, None, Action::Answer, Some(args.text))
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

pub fn cancel(queue: &Queue, args: Cancel) -> Result<Value> {
    if !args.tree {
        return act(queue, args.id, None, Action::Cancel, args.note);
    }
    let id = queue.find(&args.id)?;
    let cancelled = queue.cancel_trees(&[id], args.note.as_ref())?;
    let mut answer = Value::Null;
    queue.each_view(TaskQuery::Ids(&[id]), |view| {
        answer = reply::task(&TaskJson::of(&view))?;
        Ok(())
    })?;
    answer["cancelled_descendants"] = cancelled.into();
    Ok(answer)
}
