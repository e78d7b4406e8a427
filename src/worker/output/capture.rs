//! Taking in the output of one attempt, in bounded memory.

use super::buffer::AttemptBuffer;
use super::file::OutputFile;
use super::lines::Lines;
use super::tail::Tail;
use crate::model::{LARGE_TEXT_BYTES, Note, Stream, TaskId};
use crate::worker::config::Echo;
use crate::worker::process::Sink;
use crate::worker::reporting::{Notification, Outbox};

/// Far more of stderr is kept than a reason shows, since most of it may be a progress bar.
const STDERR_BYTES: usize = 64 << 10;

/// What the outcome is made from.
pub struct Tails {
    pub stdout: Tail,
    pub stderr: Tail,
}

pub struct Capture<'a> {
    tails: Tails,
    buffer: &'a AttemptBuffer,
    file: Option<&'a mut OutputFile>,
    /// The way to the observer, if it gets the output.
    outbox: Option<&'a Outbox>,
    /// The open lines of stdout and stderr, if the observer gets whole lines.
    lines: Option<[Lines; 2]>,
    is_line_open: bool,
}

impl<'a> Capture<'a> {
    pub fn new(
        task: TaskId,
        buffer: &'a AttemptBuffer,
        file: Option<&'a mut OutputFile>,
        echo: Option<Echo>,
        outbox: &'a Outbox,
    ) -> Self {
        let tag = match echo {
            None | Some(Echo::AsWritten) => None,
            Some(Echo::WholeLines) => Some(String::new()),
            Some(Echo::Tagged) => Some(format!("{task}\t")),
        };
        Self {
            tails: Tails {
                stdout: Tail::new(LARGE_TEXT_BYTES),
                stderr: Tail::new(STDERR_BYTES),
            },
            buffer,
            file,
            outbox: echo.map(|_| outbox),
            lines: tag.map(|tag| [Lines::new(tag.clone()), Lines::new(tag)]),
            is_line_open: false,
        }
    }

    pub fn finish(mut self) -> Tails {
        if let Some([mut stdout, mut stderr]) = self.lines.take() {
            self.echo(Stream::Stdout, stdout.finish());
            self.echo(Stream::Stderr, stderr.finish());
        }
        self.tails
    }

    /// Passes a chunk to the queue, the file and the observer.
    fn pass_on(&mut self, stream: Stream, chunk: &[u8]) {
        self.is_line_open = !chunk.ends_with(b"\n");
        self.buffer.push(stream, chunk);
        if let Some(file) = &mut self.file {
            file.write(chunk);
        }
        if self.outbox.is_some() {
            let bytes = match &mut self.lines {
                Some(lines) => lines[stream as usize].push(chunk),
                None => chunk.to_vec(),
            };
            self.echo(stream, bytes);
        }
    }

    fn echo(&self, stream: Stream, bytes: Vec<u8>) {
        if let Some(outbox) = self.outbox
            && !bytes.is_empty()
        {
            outbox.send(Notification::Output(stream, bytes));
        }
    }
}

impl Sink for Capture<'_> {
    fn accept(&mut self, stream: Stream, chunk: &[u8]) {
        match stream {
            Stream::Stdout => self.tails.stdout.push(chunk),
            Stream::Stderr => self.tails.stderr.push(chunk),
        }
        self.pass_on(stream, chunk);
    }

    /// The line stays out of the tails, so that a failure's reason is still the command's own.
    fn tell_of_killing(&mut self, sentence: &str) {
        self.buffer.set_note(Note::trusted(sentence));
        let line_break = if self.is_line_open { "\n" } else { "" };
        let line = format!("{line_break}[claimq: {sentence}]\n");
        self.pass_on(Stream::Stderr, line.as_bytes());
    }

    fn is_backed_up(&self) -> bool {
        self.outbox.is_some_and(Outbox::is_backed_up)
    }
}
