//! `review-task`.

use serde_json::Value;

use super::{Call, Effect, act};
use crate::error::Result;
use crate::keyword::keywords;
use crate::mcp::arguments::{arguments, choices, missing};
use crate::model::{Action, Note};
use crate::queue::Queue;
use crate::selection::TaskRef;

keywords!(ReviewVerdict as "verdict" {
    Accept = "accept",
    Return = "return",
});
choices!(ReviewVerdict);

arguments! {
    /// Accept finished work that you are to review, or return it with a note.
    pub struct Review {
        id: TaskRef,
        verdict: ReviewVerdict,
        note: Option<Note>,
    }
}

impl Call for Review {
    const NAME: &str = "review-task";
    const EFFECT: Effect = Effect::Adds;

    fn run(self, queue: &Queue) -> Result<Value> {
        let action = match self.verdict {
            ReviewVerdict::Accept => Action::Accept,
            ReviewVerdict::Return if self.note.is_none() => return Err(missing("note")),
            ReviewVerdict::Return => Action::Return,
        };
        act(queue, self.id, None, action, self.note)
    }
}
