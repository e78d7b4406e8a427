//! A command's output on its way to a pipe, to a terminal or into JSON.

use std::io::IsTerminal;

use crate::cli::output;
use crate::error::Result;
use crate::json;
use crate::model::{Attempt, OutputChunk, Stream, TaskId};
use crate::render::attempts::gap_mark;
use crate::render::terminal::Filter;

pub struct Printer {
    id: TaskId,
    only: Option<Stream>,
    form: Form,
}

enum Form {
    Exact,
    /// A filter for stdout and one for stderr, and whether the cursor is in the middle of a line.
    Terminal(Box<[Filter; 2]>, bool),
    /// What has come since the last value, and how many bytes of that the queue did not keep.
    Json(Vec<u8>, u64),
}

impl Printer {
    pub fn new(id: TaskId, only: Option<Stream>, is_json: bool) -> Self {
        let form = if is_json {
            Form::Json(Vec::new(), 0)
        } else if std::io::stdout().is_terminal() {
            Form::Terminal(Box::default(), false)
        } else {
            Form::Exact
        };
        Self { id, only, form }
    }

    pub fn chunk(&mut self, chunk: &OutputChunk) -> Result<()> {
        if self.only.is_some_and(|stream| stream != chunk.stream) {
            return Ok(());
        }
        match &mut self.form {
            Form::Exact => output::print_bytes(&chunk.bytes),
            Form::Terminal(filters, is_mid_line) => {
                let text = filters[chunk.stream as usize].pass(&chunk.bytes);
                *is_mid_line = ends_mid_line(&text).unwrap_or(*is_mid_line);
                output::print(&text)
            }
            Form::Json(bytes, _) => {
                bytes.extend(&chunk.bytes);
                Ok(())
            }
        }
    }

    pub fn gap(&mut self, length: u64) -> Result<()> {
        let mark = gap_mark(length);
        match &mut self.form {
            Form::Exact => output::print(&mark),
            Form::Terminal(filters, is_mid_line) => {
                *is_mid_line = false;
                output::print(&(restart(filters) + &mark))
            }
            Form::Json(bytes, missing) => {
                bytes.extend(mark.into_bytes());
                *missing += length;
                Ok(())
            }
        }
    }

    /// Prints the JSON gathered so far. Half a character waits for its other half.
    pub fn flush(&mut self, attempt: Option<&Attempt>) -> Result<()> {
        let Form::Json(bytes, missing) = &mut self.form else {
            return Ok(());
        };
        let whole = match std::str::from_utf8(bytes) {
            Err(fault) if fault.error_len().is_none() => fault.valid_up_to(),
            _ => bytes.len(),
        };
        if whole == 0 {
            return Ok(());
        }
        let piece = Vec::from_iter(bytes.drain(..whole));
        let missing = std::mem::take(missing);
        output::print_json(&json::output(self.id, attempt, &piece, missing))
    }

    /// Ends an attempt, and leaves a terminal with its usual colours at the start of a line.
    pub fn finish(&mut self, attempt: Option<&Attempt>) -> Result<()> {
        match &mut self.form {
            Form::Exact => Ok(()),
            Form::Terminal(filters, is_mid_line) => {
                let mut ending = restart(filters);
                if std::mem::take(is_mid_line) {
                    ending.push('\n');
                }
                output::print(&ending)
            }
            Form::Json(bytes, missing) => {
                let (rest, missing) = (std::mem::take(bytes), std::mem::take(missing));
                output::print_json(&json::output(self.id, attempt, &rest, missing))
            }
        }
    }
}

/// Returns what ends the streams so far.
fn restart(filters: &mut [Filter; 2]) -> String {
    std::mem::take(filters).map(Filter::finish).concat()
}

/// Whether `text` leaves a line open, or `None` if it does not move the cursor.
fn ends_mid_line(text: &str) -> Option<bool> {
    let last = console::strip_ansi_codes(text).chars().next_back()?;
    Some(last != '\n')
}
