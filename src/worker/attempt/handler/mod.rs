//! `work --pipe`: a process that stays, and is given one task after another.
//!
//! Each task is a line on its stdin, and its `reply` is a line on its stdout. After anything else
//! the two may be out of step, so the process is ended, and the next task gets a new one.

mod reply;

use std::io;

pub use self::reply::Reply;
use crate::model::{Stream, TaskId};
use crate::time::Span;
use crate::worker::output::capture::Capture;
use crate::worker::process::{Child, Control, Discard, Run, Sink, Supervisor, Termination};

pub struct Handler {
    child: Child,
    has_replied: bool,
}

pub struct HandlerCall<'a> {
    pub task: TaskId,
    pub line: &'a [u8],
    pub timeout: Option<Span>,
    pub control: &'a Control,
}

pub enum CallResult {
    /// The reply comes with the handler, unless that has exited since.
    Replied(Reply, Option<Handler>),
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

impl Handler {
    pub fn new(child: Child) -> Self {
        Self {
            child,
            has_replied: false,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.pid()
    }

    pub fn ask(
        mut self,
        supervisor: &Supervisor,
        call: &HandlerCall,
        capture: &mut Capture,
    ) -> io::Result<CallResult> {
        let mut listener = ReplyReader {
            printed: Vec::new(),
            has_line: false,
            capture,
        };
        self.child.pipes.drain(&mut listener);
        if !listener.printed.is_empty() {
            let fault = reply::unasked(&listener.printed);
            self.end_within(Span::ZERO, supervisor, call.control, &mut listener)?;
            return Ok(CallResult::BadReply(fault));
        }
        let mut run = Run {
            input: call.line,
            sink: &mut listener,
            timeout: call.timeout,
            control: call.control,
        };
        let ended = supervisor.await_answer(&mut self.child, &mut run)?;
        let unread = run.input.len() + self.child.pipes.unread_input();
        if let Some(ended) = ended
            && (ended.stop_reason.is_some() || !listener.has_enough())
        {
            let had_read_task = unread < call.line.len();
            if self.has_replied && !had_read_task && ended.stop_reason.is_none() {
                return Ok(CallResult::Retired);
            }
            return Ok(CallResult::Gone {
                ended,
                had_read_task,
            });
        }
        let reply = match reply::parse(&listener.printed, call.task) {
            // A reader of JSON may leave the line break for later.
            Ok(_) if unread > 1 => Err(reply::unasked(&listener.printed)),
            reply => reply,
        };
        self.has_replied = true;
        match reply {
            Ok(reply) => Ok(CallResult::Replied(reply, ended.is_none().then_some(self))),
            Err(fault) => {
                if ended.is_none() {
                    self.end_within(Span::ZERO, supervisor, call.control, &mut listener)?;
                }
                Ok(CallResult::BadReply(fault))
            }
        }
    }

    /// Closes the handler's stdin after the last task, and gives it the grace to leave by itself.
    pub fn dismiss(mut self, supervisor: &Supervisor) {
        let (control, mut sink) = (Control::default(), Discard::default());
        let _ = self.end_within(supervisor.grace, supervisor, &control, &mut sink);
    }

    fn end_within(
        &mut self,
        time: Span,
        supervisor: &Supervisor,
        control: &Control,
        sink: &mut dyn Sink,
    ) -> io::Result<Termination> {
        self.child.pipes.close_input();
        let mut run = Run {
            input: &[],
            sink,
            timeout: Some(time),
            control,
        };
        supervisor.await_end(&mut self.child, &mut run)
    }
}
