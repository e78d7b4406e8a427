//! Feeding a command and reading it, without blocking and in bounded memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::reporting::{News, Outbox, Stream};
use super::spawn::ChildEnds;
use crate::model::LARGE_TEXT_BYTES;

const STDERR_BYTES: usize = 4 << 10;
const CHUNK_BYTES: usize = 16 << 10;
/// A pipe holds at most 1 MiB. More than that after the end comes from a process that has left the group.
const LAST_CHUNKS: usize = (1 << 20) / CHUNK_BYTES + 1;

/// The end of a stream.
#[derive(Debug, Default)]
pub struct Tail {
    bytes: VecDeque<u8>,
    most: usize,
    /// The length of the whole stream.
    pub total: u64,
}

impl Tail {
    pub fn new(most: usize) -> Self {
        Self { most, ..Self::default() }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.total += chunk.len() as u64;
        let chunk = &chunk[chunk.len().saturating_sub(self.most)..];
        self.bytes.drain(..(self.bytes.len() + chunk.len()).saturating_sub(self.most));
        self.bytes.extend(chunk);
    }

    /// Text of at most the limit, with no final line break. It opens with a notice if its start is missing.
    pub fn into_text(mut self) -> String {
        let is_whole = self.total == self.bytes.len() as u64;
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        let text = text.trim_end_matches(['\n', '\r']);
        if is_whole && text.len() <= self.most {
            return text.to_owned();
        }
        let notice = format!("[truncated: the end of {} bytes of output]\n", self.total);
        let start = text.ceil_char_boundary(text.len().saturating_sub(self.most.saturating_sub(notice.len())));
        notice + &text[start..]
    }
}

struct Output {
    stream: Stream,
    pipe: Option<File>,
    tail: Tail,
}

impl Output {
    /// Whether anything was read.
    fn read_some(&mut self, chunk: &mut [u8], echo: Option<&Outbox>) -> bool {
        let chunk = match self.pipe.as_mut().map(|pipe| pipe.read(chunk)) {
            Some(Ok(length @ 1..)) => &chunk[..length],
            Some(Err(error)) if is_transient(&error) => return false,
            _ => {
                self.pipe = None;
                return false;
            }
        };
        self.tail.push(chunk);
        echo.inspect(|outbox| outbox.send(News::Output(self.stream, chunk.to_vec())));
        true
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

/// Only the worker's end of a pipe is kept from blocking.
fn own_end(end: impl Into<OwnedFd>) -> io::Result<Option<File>> {
    let end = end.into();
    fcntl(&end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(Some(end.into()))
}

/// The worker's ends of a command's pipes.
pub struct Streams<'a> {
    stdin: Option<File>,
    unsent: &'a [u8],
    outputs: [Output; 2],
    echo: Option<&'a Outbox>,
    chunk: [u8; CHUNK_BYTES],
}

impl<'a> Streams<'a> {
    /// With no `input` there are no pipes, and the command keeps the caller's streams.
    pub fn new(input: Option<&'a [u8]>, echo: Option<&'a Outbox>) -> io::Result<(Self, ChildEnds)> {
        let outputs = [(Stream::Stdout, LARGE_TEXT_BYTES), (Stream::Stderr, STDERR_BYTES)]
            .map(|(stream, most)| Output { stream, pipe: None, tail: Tail::new(most) });
        let mut streams =
            Self { stdin: None, unsent: input.unwrap_or_default(), outputs, echo, chunk: [0; CHUNK_BYTES] };
        let mut ends = ChildEnds::default();
        match input {
            None => return Ok((streams, ends)),
            Some([]) => ends[0] = Some(File::open("/dev/null")?.into()),
            Some(_) => {
                let (reader, writer) = io::pipe()?;
                (streams.stdin, ends[0]) = (own_end(writer)?, Some(reader.into()));
            }
        }
        for (output, end) in streams.outputs.iter_mut().zip(&mut ends[1..]) {
            let (reader, writer) = io::pipe()?;
            (output.pipe, *end) = (own_end(reader)?, Some(writer.into()));
        }
        Ok((streams, ends))
    }

    /// Moves what can be moved, after waiting up to `patience` for a pipe or for `exit_notice`.
    pub fn pump(&mut self, exit_notice: Option<BorrowedFd>, patience: Duration) {
        let is_held_up = self.echo.is_some_and(Outbox::is_backed_up);
        let outputs = if is_held_up { &mut [] } else { self.outputs.as_mut_slice() };
        let readable = outputs.iter().filter_map(|output| output.pipe.as_ref()).map(File::as_fd).chain(exit_notice);
        let writable = self.stdin.iter().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT));
        let mut watched: Vec<_> = readable.map(|pipe| PollFd::new(pipe, PollFlags::POLLIN)).chain(writable).collect();
        let patience = if is_held_up { patience.min(Duration::from_millis(5)) } else { patience };
        let _ = poll(&mut watched, PollTimeout::try_from(patience).unwrap_or(PollTimeout::MAX));
        for output in outputs {
            output.read_some(&mut self.chunk, self.echo);
        }
        self.feed();
    }

    fn feed(&mut self) {
        match self.stdin.as_mut().map(|pipe| pipe.write(self.unsent)) {
            Some(Ok(sent)) if sent < self.unsent.len() => self.unsent = &self.unsent[sent..],
            Some(Err(error)) if is_transient(&error) => {}
            _ => self.stdin = None,
        }
    }

    /// The ends of stdout and stderr, with whatever is still in their pipes.
    pub fn finish(mut self) -> [Tail; 2] {
        self.outputs.map(|mut output| {
            (0..LAST_CHUNKS).all(|_| output.read_some(&mut self.chunk, self.echo));
            output.tail
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(most: usize, chunks: &[&[u8]]) -> String {
        let mut tail = Tail::new(most);
        chunks.iter().for_each(|chunk| tail.push(chunk));
        tail.into_text()
    }

    #[test]
    fn output_within_the_limit_is_whole_but_for_its_last_line_break() {
        assert_eq!(text_of(100, &[b"a\n", b"b\n"]), "a\nb");
    }

    #[test]
    fn long_output_keeps_its_end_and_says_so() {
        let text = text_of(60, &[&[b'x'; 500], b"the end\n"]);
        assert_eq!(text, "[truncated: the end of 508 bytes of output]\nxxxxxxxxxthe end");
    }

    #[test]
    fn bytes_that_grow_when_they_are_replaced_stay_within_the_limit() {
        assert!(text_of(100, &[&[0xff; 100]]).len() <= 100);
    }
}
