//! Feeding a command and reading it, without blocking.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::spawn::ChildEnds;
use crate::model::Stream;

const CHUNK_BYTES: usize = 16 << 10;
/// A pipe holds at most 1 MiB. More than that was written after the draining began.
const CHUNKS_IN_A_PIPE: usize = (1 << 20) / CHUNK_BYTES + 1;
/// How soon a sink that was backed up is asked again.
const BACKED_UP_TICK: Duration = Duration::from_millis(5);

/// Where a command's output goes. It must never wait for a reader.
pub trait Sink {
    fn accept(&mut self, stream: Stream, chunk: &[u8]);

    /// The command has exited, and `sentence` names what it left running and is now ended.
    fn tell_of_killing(&mut self, sentence: &str);

    /// While the sink is backed up, the pipes are not read, and so the command waits to write.
    fn is_backed_up(&self) -> bool {
        false
    }

    /// Whether the sink has the answer that it was waiting for.
    fn has_enough(&self) -> bool {
        false
    }
}

/// A sink for output that nobody wants.
#[derive(Default)]
pub struct Discard {
    /// The sentence that names what was killed, which is claimq's and not the command's.
    pub killing: Option<String>,
}

impl Sink for Discard {
    fn accept(&mut self, _: Stream, _: &[u8]) {}

    fn tell_of_killing(&mut self, sentence: &str) {
        self.killing = Some(sentence.to_owned());
    }
}

/// What a command has for its three streams. Unless they are inherited, stdout and stderr are pipes.
#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    Inherited,
    NoInput,
    /// Stdin is closed once the input has been written.
    OneInput,
    ManyInputs,
}

/// The supervisor's ends of a command's pipes. Each is dropped once it is at its end.
#[derive(Default)]
pub struct Pipes {
    stdin: Option<File>,
    stdout: Option<File>,
    stderr: Option<File>,
    keeps_stdin: bool,
    /// Nothing reads stdin any more. It stays open, to tell how much was left unread.
    is_stdin_broken: bool,
}

impl Pipes {
    pub fn open(streams: Streams) -> io::Result<(Self, ChildEnds)> {
        let (child_stdin, stdin) = match streams {
            Streams::Inherited => return Ok(Default::default()),
            Streams::NoInput => (File::open("/dev/null")?.into(), None),
            Streams::OneInput | Streams::ManyInputs => {
                let (reader, writer) = io::pipe()?;
                (reader.into(), Some(own_end(writer)?))
            }
        };
        let ((stdout, child_stdout), (stderr, child_stderr)) = (io::pipe()?, io::pipe()?);
        let pipes = Self {
            stdin,
            stdout: Some(own_end(stdout)?),
            stderr: Some(own_end(stderr)?),
            keeps_stdin: streams == Streams::ManyInputs,
            is_stdin_broken: false,
        };
        let ends = [child_stdin, child_stdout.into(), child_stderr.into()];
        Ok((pipes, ends.map(Some)))
    }

    /// Moves what can be moved, after waiting up to `longest_wait` for a pipe or for `exit_notice`.
    /// What has been written is taken off `input`.
    pub(super) fn pump(
        &mut self,
        input: &mut &[u8],
        sink: &mut dyn Sink,
        exit_notice: Option<BorrowedFd>,
        mut longest_wait: Duration,
    ) {
        self.feed(input);
        let is_backed_up = sink.is_backed_up();
        let mut watched = Vec::new();
        if is_backed_up {
            longest_wait = longest_wait.min(BACKED_UP_TICK);
        } else {
            for pipe in [&self.stdout, &self.stderr].into_iter().flatten() {
                watched.push(PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
            }
        }
        if let Some(pipe) = self.stdin_for(input) {
            watched.push(PollFd::new(pipe.as_fd(), PollFlags::POLLOUT));
        }
        if let Some(notice) = exit_notice {
            watched.push(PollFd::new(notice, PollFlags::POLLIN));
        }
        let longest_wait = PollTimeout::try_from(longest_wait).unwrap_or(PollTimeout::MAX);
        if poll(&mut watched, longest_wait) != Ok(0) && !is_backed_up {
            self.read_some(Stream::Stdout, sink);
            self.read_some(Stream::Stderr, sink);
        }
    }

    /// Reads whatever is in the pipes now.
    pub fn drain(&mut self, sink: &mut dyn Sink) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            for _ in 0..CHUNKS_IN_A_PIPE {
                if !self.read_some(stream, sink) {
                    break;
                }
            }
        }
    }

    /// Whether nothing can write to stdout or stderr any more.
    pub fn are_at_end(&self) -> bool {
        self.stdout.is_none() && self.stderr.is_none()
    }

    pub fn close_input(&mut self) {
        self.stdin = None;
    }

    /// How many of the bytes that were written the command has not read, where the system tells.
    pub fn unread_input(&self) -> usize {
        let mut bytes: libc::c_int = 0;
        if let Some(pipe) = &self.stdin {
            // SAFETY: it only fills in `bytes`.
            unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &mut bytes) };
        }
        usize::try_from(bytes).unwrap_or(0)
    }

    /// Whether anything was read.
    fn read_some(&mut self, stream: Stream, sink: &mut dyn Sink) -> bool {
        let end = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        let Some(pipe) = end else {
            return false;
        };
        let mut chunk = [0; CHUNK_BYTES];
        match pipe.read(&mut chunk) {
            Ok(length @ 1..) => {
                sink.accept(stream, &chunk[..length]);
                return true;
            }
            Err(error) if is_transient(&error) => {}
            Ok(0) | Err(_) => *end = None,
        }
        false
    }

    /// The command's stdin, unless there is nothing to write or nobody to read it.
    fn stdin_for(&self, input: &[u8]) -> Option<&File> {
        self.stdin
            .as_ref()
            .filter(|_| !input.is_empty() && !self.is_stdin_broken)
    }

    fn feed(&mut self, input: &mut &[u8]) {
        let Some(mut pipe) = self.stdin_for(input) else {
            return;
        };
        match pipe.write(input) {
            Ok(sent) => *input = &input[sent..],
            Err(error) if is_transient(&error) => {}
            Err(_) => self.is_stdin_broken = true,
        }
        if input.is_empty() && !self.keeps_stdin {
            self.stdin = None;
        }
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

/// Only the supervisor's end of a pipe is kept from blocking.
fn own_end(end: impl Into<OwnedFd>) -> io::Result<File> {
    let end = end.into();
    fcntl(&end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(end.into())
}
