//! `work --pipe`: a process that stays, and is given one task after another.
//!
//! Each task is a line on its stdin, and its `reply` is a line on its stdout. After anything else
//! the two may be out of step, so the process is ended, and the next task gets a new one.

mod reply;

use std::io;

use crate::model::{Request, Stream, TaskId};
use crate::time::Span;
use crate::worker::output::capture::Capture;
use crate::worker::process::{Child, Control, Discard, Sink, Supervisor, Termination};

pub struct Handler<'a> {
    pub child: Child,
    supervisor: &'a Supervisor,
    /// How long the handler has for each task.
    timeout: Option<Span>,
    has_replied: bool,
}

pub enum CallResult {
    /// The handler replied with this outcome, and has exited since unless `is_alive`.
    Replied { outcome: Request, is_alive: bool },
    /// The handler was ended for what it printed. The text completes "the handler …".
    BadReply(String),
    /// The handler died, or was stopped, with no reply.
    Gone {
        ended: Termination,
        had_read_task: bool,
    },
    /// The handler left by itself between two tasks, as one may that fears a leak.
    Retired,
}

/// Takes stdout for the reply, and passes stderr on as the attempt's output.
struct ReplyReader<'a, 'b> {
    printed: Vec<u8>,
    has_line: bool,
    capture: &'a mut Capture<'b>,
}

impl Sink for ReplyReader<'_, '_> {
    fn accept(&mut self, stream: Stream, chunk: &[u8]) {
        match stream {
            Stream::Stderr => self.capture.accept(stream, chunk),
            Stream::Stdout if self.printed.len() > reply::LONGEST_REPLY => {}
            Stream::Stdout => {
                self.has_line |= chunk.contains(&b'\n');
                self.printed.extend(chunk);
            }
        }
    }

    fn tell_of_killing(&mut self, sentence: &str) {
        self.capture.tell_of_killing(sentence);
    }

    fn is_backed_up(&self) -> bool {
        self.capture.is_backed_up()
    }

    fn has_enough(&self) -> bool {
        self.has_line || self.printed.len() > reply::LONGEST_REPLY
    }
}

impl<'a> Handler<'a> {
    pub fn new(child: Child, supervisor: &'a Supervisor, timeout: Option<Span>) -> Self {
        Self {
            child,
            supervisor,
            timeout,
            has_replied: false,
        }
    }

    pub fn ask(
        &mut self,
        task: TaskId,
        line: &[u8],
        control: &Control,
        capture: &mut Capture,
    ) -> io::Result<CallResult> {
        let mut reader = ReplyReader {
            printed: Vec::new(),
            has_line: false,
            capture,
        };
        self.child.pipes.drain(&mut reader);
        if !reader.printed.is_empty() {
            let fault = reply::unasked(&reader.printed);
            self.end_within(Span::ZERO, control, &mut reader)?;
            return Ok(CallResult::BadReply(fault));
        }
        let mut unwritten = line;
        let supervision = self
            .supervisor
            .supervise(&mut self.child, control, self.timeout);
        let ended = supervision.await_answer(&mut unwritten, &mut reader)?;
        let unread = unwritten.len() + self.child.pipes.unread_input();
        if let Some(ended) = ended
            && (ended.stop_reason.is_some() || !reader.has_enough())
        {
            let had_read_task = unread < line.len();
            if self.has_replied && !had_read_task && ended.stop_reason.is_none() {
                return Ok(CallResult::Retired);
            }
            return Ok(CallResult::Gone {
                ended,
                had_read_task,
            });
        }
        let reply = match reply::parse(&reader.printed, task) {
            // A reader of JSON may leave the line break for later.
            Ok(_) if unread > 1 => Err(reply::unasked(&reader.printed)),
            reply => reply,
        };
        self.has_replied = true;
        let is_alive = ended.is_none();
        match reply {
            Ok(outcome) => Ok(CallResult::Replied { outcome, is_alive }),
            Err(fault) => {
                if is_alive {
                    self.end_within(Span::ZERO, control, &mut reader)?;
                }
                Ok(CallResult::BadReply(fault))
            }
        }
    }

    /// Closes the handler's stdin after the last task, and gives it the grace to leave by itself.
    pub fn dismiss(mut self) {
        let (control, mut sink) = (Control::default(), Discard::default());
        let _ = self.end_within(self.supervisor.grace, &control, &mut sink);
    }

    fn end_within(&mut self, time: Span, control: &Control, sink: &mut dyn Sink) -> io::Result<()> {
        self.child.pipes.close_input();
        let supervision = self
            .supervisor
            .supervise(&mut self.child, control, Some(time));
        supervision.await_end(&[], sink).map(drop)
    }
}
