//! What a slot's thread has learnt of an attempt, and the dispatcher has not yet put in the queue.
//!
//! It holds only the output that the queue would keep, so a flood costs no more memory than that.

use std::collections::VecDeque;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::model::{Note, OUTPUT_HEAD_BYTES, OutputChunk, Process, Stream};
use crate::queue::{AttemptUpdate, ClaimHandle};
use crate::time::Timestamp;

/// A piece grows no further once it has this many bytes, so that old output can be dropped whole.
const PIECE_BYTES: usize = 32 << 10;
/// Each piece becomes a row. Past this many, the fine order of the two streams is given up.
const MOST_EXACT_PIECES: usize = 512;

pub struct AttemptBuffer(Mutex<Unsent>);

#[derive(Default)]
struct Unsent {
    /// How much of the end is kept. If this is 0, the start is not kept either.
    keep: usize,
    process: Process,
    note: Option<Note>,
    /// How many bytes the command has written so far, to both streams.
    written: u64,
    head: Pieces,
    tail: Pieces,
    /// When the oldest of the output was written.
    since: Option<Instant>,
}

/// A stretch of the output, with no gap.
#[derive(Default)]
struct Pieces {
    pieces: VecDeque<(Stream, Vec<u8>)>,
    length: usize,
}

impl AttemptBuffer {
    pub fn new(keep: usize) -> Self {
        Self(Mutex::new(Unsent {
            keep,
            ..Unsent::default()
        }))
    }

    fn lock(&self) -> MutexGuard<'_, Unsent> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_start(&self, at: Timestamp) {
        self.lock().process.started_at = Some(at);
    }

    pub fn set_pid(&self, pid: u32) {
        self.lock().process.pid = Some(pid);
    }

    pub fn set_exit(&self, status: ExitStatus) {
        let process = &mut self.lock().process;
        (process.exit_code, process.signal) = (status.code(), status.signal());
    }

    pub fn set_note(&self, note: Note) {
        self.lock().note = Some(note);
    }

    pub fn push(&self, stream: Stream, bytes: &[u8]) {
        let unsent = &mut *self.lock();
        if unsent.keep == 0 {
            return;
        }
        let room = OUTPUT_HEAD_BYTES.saturating_sub(unsent.written) as usize;
        let (for_head, for_tail) = bytes.split_at(room.min(bytes.len()));
        unsent.head.push(stream, for_head);
        unsent.tail.push(stream, for_tail);
        unsent.tail.drop_whole_pieces(unsent.keep);
        unsent.written += bytes.len() as u64;
        unsent.since.get_or_insert_with(Instant::now);
    }

    /// How much output the command has written, unless none is kept.
    pub fn written(&self) -> usize {
        self.lock().written.try_into().unwrap_or(usize::MAX)
    }

    /// When the oldest waiting output was written, if any is waiting.
    pub fn waiting_since(&self) -> Option<Instant> {
        self.lock().since
    }

    /// Takes what there is to store, if anything. The output stays unless `with_output`.
    pub fn take(&self, claim: ClaimHandle, with_output: bool) -> Option<AttemptUpdate> {
        let unsent = &mut *self.lock();
        let (process, note) = (std::mem::take(&mut unsent.process), unsent.note.take());
        let output = if with_output {
            unsent.take_output()
        } else {
            Vec::new()
        };
        let has_news = process != Process::default() || note.is_some() || !output.is_empty();
        has_news.then(|| AttemptUpdate {
            claim,
            process,
            note,
            output,
            keep_from: unsent.keep_from(),
        })
    }
}

impl Unsent {
    fn keep_from(&self) -> u64 {
        self.written.saturating_sub(self.keep as u64)
    }

    fn take_output(&mut self) -> Vec<OutputChunk> {
        self.since = None;
        let mut chunks = self.head.take(self.written.min(OUTPUT_HEAD_BYTES));
        for mut chunk in self.tail.take(self.written) {
            chunk.trim_to(self.keep_from());
            chunks.push(chunk);
        }
        chunks
    }
}

impl Pieces {
    fn push(&mut self, stream: Stream, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        self.length += bytes.len();
        let is_exact = self.pieces.len() < MOST_EXACT_PIECES;
        let reach = if is_exact { 1 } else { 2 };
        let mut latest = self.pieces.iter_mut().rev().take(reach);
        match latest.find(|(own, _)| *own == stream) {
            Some((_, piece)) if piece.len() < PIECE_BYTES => piece.extend(bytes),
            _ => self.pieces.push_back((stream, bytes.to_vec())),
        }
    }

    /// Drops pieces from the start, for as long as `least` bytes are left.
    fn drop_whole_pieces(&mut self, least: usize) {
        while let Some((_, first)) = self.pieces.front()
            && self.length - first.len() >= least
        {
            self.length -= first.len();
            self.pieces.pop_front();
        }
    }

    /// `end` is the place in the whole output at which these pieces end.
    fn take(&mut self, end: u64) -> Vec<OutputChunk> {
        let Self { pieces, length } = std::mem::take(self);
        let (mut start, mut chunks) = (end - length as u64, Vec::new());
        for (stream, bytes) in pieces {
            let chunk = OutputChunk {
                start,
                stream,
                bytes,
            };
            start = chunk.end();
            chunks.push(chunk);
        }
        chunks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(buffer: &AttemptBuffer) -> Vec<(u64, u64)> {
        let chunks = buffer.lock().take_output();
        Vec::from_iter(chunks.iter().map(|chunk| (chunk.start, chunk.end())))
    }

    #[test]
    fn a_flood_leaves_its_start_and_its_end() {
        let buffer = AttemptBuffer::new(100);
        buffer.push(Stream::Stdout, b"abc");
        assert_eq!(places(&buffer), [(0, 3)]);
        for _ in 0..10 {
            buffer.push(Stream::Stdout, &[0; 100_000]);
        }
        assert!(buffer.lock().tail.length <= 100_000);
        assert_eq!(
            places(&buffer),
            [(3, OUTPUT_HEAD_BYTES), (999_903, 1_000_003)]
        );
        assert_eq!((places(&buffer), buffer.waiting_since()), (vec![], None));
    }

    #[test]
    fn streams_that_alternate_make_few_pieces_and_each_stays_exact() {
        let buffer = AttemptBuffer::new(1 << 20);
        let written = Vec::from_iter((0..100_000_u32).map(|number| number as u8));
        for byte in &written {
            buffer.push(Stream::Stdout, &[*byte]);
            buffer.push(Stream::Stderr, b"e");
        }
        let mut chunks = buffer.lock().take_output();
        assert!(chunks.len() < 3 * MOST_EXACT_PIECES);
        chunks.retain(|chunk| chunk.stream == Stream::Stdout);
        assert!(chunks.into_iter().flat_map(|chunk| chunk.bytes).eq(written));
    }
}
