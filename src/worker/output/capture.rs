//! Taking in the output of one attempt, in bounded memory.

use super::buffer::AttemptBuffer;
use super::file::OutputFile;
use super::lines::Lines;
use super::tail::Tail;
use crate::error::Result;
use crate::model::{LARGE_TEXT_BYTES, Note, Stream, Task};
use crate::worker::config::{Config, Echo};
use crate::worker::process::Sink;
use crate::worker::reporting::{Notification, Outbox};

/// Far more of stderr is kept than a reason shows, since most of it may be a progress bar.
const STDERR_BYTES: usize = 64 << 10;

pub struct Capture<'a> {
    /// The outcome is made from the ends of the two streams.
    pub stdout: Tail,
    pub stderr: Tail,
    buffer: &'a AttemptBuffer,
    file: Option<OutputFile>,
    /// The way to the observer, if it gets the output.
    outbox: Option<&'a Outbox<'a>>,
    /// The open lines of stdout and stderr, if the observer gets whole lines.
    lines: Option<[Lines; 2]>,
    is_line_open: bool,
}

impl<'a> Capture<'a> {
    pub fn new(
        config: &Config,
        task: &Task,
        buffer: &'a AttemptBuffer,
        outbox: &'a Outbox,
    ) -> Result<Self> {
        let folder = config.output_folder.as_ref();
        let file = folder.map(|folder| OutputFile::create(folder, task));
        let tag = match config.echo {
            None | Some(Echo::AsWritten) => None,
            Some(Echo::WholeLines) => Some(String::new()),
            Some(Echo::Tagged) => Some(format!("{}\t", task.id)),
        };
        Ok(Self {
            stdout: Tail::new(LARGE_TEXT_BYTES),
            stderr: Tail::new(STDERR_BYTES),
            buffer,
            file: file.transpose()?,
            outbox: config.echo.map(|_| outbox),
            lines: tag.map(|tag| [Lines::new(tag.clone()), Lines::new(tag)]),
            is_line_open: false,
        })
    }

    /// Passes on the lines that were left open, and fails if the file could not be written.
    pub fn finish(mut self) -> Result<()> {
        if let Some([mut stdout, mut stderr]) = self.lines.take() {
            self.echo(Stream::Stdout, stdout.finish());
            self.echo(Stream::Stderr, stderr.finish());
        }
        self.file.map_or(Ok(()), OutputFile::finish)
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
            Stream::Stdout => self.stdout.push(chunk),
            Stream::Stderr => self.stderr.push(chunk),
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
