//! A task's attempts, and what their commands wrote.

use crate::error::{Error, Result};
use crate::hint::Suggest;
use crate::model::{Attempt, OUTPUT_HEAD_BYTES, OutputChunk, Stream, Task, TaskId, transition};
use crate::queue::store::OutputChange;
use crate::queue::{AttemptUpdate, Queue, Reader, Transaction, Writer};

/// Which part of an attempt's output to read.
#[derive(Clone, Copy, Debug)]
pub enum OutputPart {
    From { place: u64, most_bytes: usize },
    Last { bytes: usize },
}

#[derive(Debug)]
pub struct OutputPage {
    /// `None` if the task has had no attempt.
    pub attempt: Option<Attempt>,
    pub chunks: Vec<OutputChunk>,
}

impl Queue {
    /// Reads from the attempt with that `number`, or else from the latest.
    pub fn output(&self, id: TaskId, number: Option<u32>, part: OutputPart) -> Result<OutputPage> {
        self.read(|reader| {
            let task = reader.task(id)?;
            let attempt = match number {
                None => task.last_attempt.clone(),
                Some(number) => Some(reader.attempt(&task, number)?.ok_or_else(|| {
                    Error::not_found(format!("task {id} has no record of an attempt {number}"))
                        .hint(Suggest::Show.on(id) + " lists its attempts")
                })?),
            };
            let chunks = match &attempt {
                Some(attempt) => reader.output(id, attempt.number, part)?,
                None => Vec::new(),
            };
            Ok(OutputPage { attempt, chunks })
        })
    }

    /// The place in an attempt's output where its last `lines` lines start, or those of one stream.
    pub fn start_of_last_lines(
        &self,
        id: TaskId,
        attempt: u32,
        lines: usize,
        only: Option<Stream>,
    ) -> Result<u64> {
        self.read(|reader| {
            reader.task(id)?;
            let (mut start, mut passed, mut is_last_byte) = (0, 0, true);
            reader.store().output_backwards(id, attempt, |chunk| {
                if only.is_some_and(|stream| stream != chunk.stream) {
                    return Ok(true);
                }
                for (offset, byte) in chunk.bytes.iter().enumerate().rev() {
                    // The last line need not end in a line break.
                    if std::mem::take(&mut is_last_byte) || *byte == b'\n' {
                        if passed == lines {
                            start = chunk.start + offset as u64 + 1;
                            return Ok(false);
                        }
                        passed += 1;
                    }
                }
                Ok(true)
            })?;
            Ok(start)
        })
    }
}

impl Transaction<'_> {
    /// The task's attempts, oldest first.
    pub fn attempts(&self, task: &Task) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        if task.claims > 1 {
            let earlier = self.store_as_saved().earlier_attempts_of(&[task.id])?;
            attempts.extend(earlier.into_iter().map(|(_, attempt)| attempt));
        }
        attempts.extend(task.last_attempt.clone());
        Ok(attempts)
    }

    pub(super) fn attempt(&self, task: &Task, number: u32) -> Result<Option<Attempt>> {
        if number == task.claims {
            return Ok(task.last_attempt.clone());
        }
        Ok(self
            .attempts(task)?
            .into_iter()
            .find(|attempt| attempt.number == number))
    }
}

impl Reader<'_> {
    pub fn output(&self, id: TaskId, attempt: u32, part: OutputPart) -> Result<Vec<OutputChunk>> {
        let (mut chunks, mut length) = (Vec::new(), 0);
        match part {
            OutputPart::From { place, most_bytes } => {
                self.store().output_from(id, attempt, place, |mut chunk| {
                    chunk.trim_to(place);
                    chunk.bytes.truncate(most_bytes - length);
                    length += chunk.bytes.len();
                    chunks.push(chunk);
                    Ok(length < most_bytes)
                })?
            }
            OutputPart::Last { bytes } => {
                self.store().output_backwards(id, attempt, |mut chunk| {
                    chunk.trim_to(chunk.end().saturating_sub((bytes - length) as u64));
                    length += chunk.bytes.len();
                    chunks.push(chunk);
                    Ok(length < bytes)
                })?;
                chunks.reverse();
            }
        }
        Ok(chunks)
    }
}

impl Writer<'_> {
    /// An update needs no live claim, since a command that was cancelled still has last words and an exit.
    pub fn update_attempt(&self, update: &AttemptUpdate) -> Result<()> {
        // An earlier attempt is read from the store, and this turn may have changed it already.
        if self
            .find(update.claim.task)?
            .is_some_and(|task| task.claims != update.claim.attempt)
        {
            self.flush()?;
        }
        let Some((task, mut attempt)) = self.own_attempt(update.claim)? else {
            return Ok(());
        };
        if let Some(note) = &update.note {
            self.record(&mut transition::remark(&task, note.clone(), &self.context))?;
        }
        attempt.learn(update.process, self.context.now);
        let (id, number) = (task.id, attempt.number);
        if number == task.claims {
            self.update(&task, |task| task.last_attempt = Some(attempt))?;
        } else {
            self.change(0, |changes| changes.attempts.push((id, attempt)))?;
        }
        let added: Vec<_> = update.output.iter().flat_map(OutputChunk::pieces).collect();
        if added.is_empty() {
            return Ok(());
        }
        // A command that finished its own task may print its first words afterwards.
        if number == task.claims && added.iter().any(|chunk| chunk.start == 0) {
            self.note_success_of_run(&task);
        }
        let bytes = added.iter().map(|chunk| chunk.bytes.len()).sum();
        let output = OutputChange {
            task: id,
            attempt: number,
            added,
            dropped: OUTPUT_HEAD_BYTES..update.keep_from,
        };
        self.change(bytes, |changes| changes.output.push(output))
    }
}
