//! `get-task-output`.

use serde_json::{Value, json};

use super::{Call, Effect};
use crate::error::{Error, Result};
use crate::mcp::arguments::{arguments, scalar};
use crate::mcp::reply;
use crate::model::OutputChunk;
use crate::queue::{OutputPart, Queue};
use crate::render::attempts::output_as_shown;
use crate::selection::TaskRef;

/// So much fits in a reply even if each byte is escaped.
const PAGE_BYTES: usize = 3000;

arguments! {
    /// Read what a task's command printed: the end, or from offset on.
    pub struct GetOutput {
        id: TaskRef,
        attempt: Option<u32>,
        offset: Option<Offset>,
    }
}

/// In bytes, of which a command can write more than a count holds.
struct Offset(u64);

scalar!(
    Offset,
    schemars::json_schema!({"type": "integer"}),
    |text| {
        text.trim().parse().map(Offset).map_err(|_| {
            Error::invalid("it is not a number of bytes").hint("use 0 or a next_offset")
        })
    }
);

impl Call for GetOutput {
    const NAME: &str = "get-task-output";
    const EFFECT: Effect = Effect::Reads;

    fn run(self, queue: &Queue) -> Result<Value> {
        let id = queue.find(&self.id)?;
        let part = match self.offset {
            None => OutputPart::Last { bytes: PAGE_BYTES },
            Some(Offset(place)) => OutputPart::From {
                place,
                most_bytes: PAGE_BYTES,
            },
        };
        let page = queue.output(id, self.attempt, part)?;
        let attempt = page.attempt.as_ref();
        let asked = self.offset.map_or(0, |offset| offset.0);
        Ok(json!({
            "id": id,
            "attempt": attempt.map(|attempt| attempt.number),
            "outcome": attempt.and_then(|attempt| attempt.outcome),
            "exit_code": attempt.and_then(|attempt| attempt.exit_code),
            "text": reply::fitted(output_as_shown(&page.chunks, None)),
            "offset": page.chunks.first().map_or(asked, |first| first.start),
            "next_offset": page.chunks.last().map_or(asked, OutputChunk::end),
        }))
    }
}
