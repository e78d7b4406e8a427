//! Handing a message to the command of a rule for notices.

use std::ffi::OsString;

use nix::sys::stat::Mode;

use super::attempt::reason::describe;
use super::output::tail::Tail;
use super::process::{
    Control, FileLimit, Invocation, Reaper, Signals, Sink, StopReason, Streams, Supervisor,
    TerminalPolicy,
};
use crate::error::Result;
use crate::model::Stream;
use crate::render::terminal::as_shown;
use crate::secrets::senders::Sender;
use crate::time::Span;

const TIMEOUT: Span = Span::MINUTE;
/// A mail program may leave a process behind that does the sending, so that gets as long again.
const GRACE: Span = Span::MINUTE;
const KEPT_OUTPUT_BYTES: usize = 4 << 10;

pub struct SendFailure {
    /// How the command failed, in words that quote nothing of it.
    pub fault: String,
    /// The end of what the command printed, which may hold its secrets.
    pub output: String,
}

/// Runs one command at a time, none of which outlives this process.
pub struct Mailer {
    supervisor: Supervisor,
    reaper: Reaper,
}

impl Mailer {
    pub fn new() -> Result<Self> {
        Ok(Self {
            supervisor: Supervisor {
                grace: GRACE,
                terminal: TerminalPolicy::Refuse,
                file_limit: FileLimit::default(),
                signals: Signals::listen()?,
                signals_to_end: 1,
            },
            reaper: Reaper::start(1)?,
        })
    }

    /// Ends this process if it has been asked to end.
    pub fn obey_signals(&self) {
        self.supervisor.signals.obey();
    }

    /// Runs the command with `input` on its stdin, and with `variables` besides its own.
    pub fn send(
        &self,
        sender: &Sender,
        variables: impl IntoIterator<Item = (&'static str, OsString)>,
        input: &str,
    ) -> Result<(), SendFailure> {
        let command = &sender.command;
        let mut words = command.argv.iter().map(OsString::from);
        let mut invocation = Invocation {
            program: words.next().unwrap_or_default(),
            arguments: words.collect(),
            variables: sender.variables.clone(),
            folder: Some(command.cwd.clone().into()),
            umask: Some(Mode::from_bits_truncate(command.umask.0 as _)),
            lock: None,
        };
        let own = (command.env.iter()).map(|(name, value)| (name.into(), value.into()));
        let given = (variables.into_iter()).map(|(name, value)| (name.into(), value));
        invocation.variables.extend(own.chain(given));

        let mut printed = Printed(Tail::new(KEPT_OUTPUT_BYTES));
        let started = (self.supervisor).start(&invocation, Streams::OneInput, self.reaper.entry(0));
        let ended = started.and_then(|mut child| {
            let control = Control::default();
            let supervision = (self.supervisor).supervise(&mut child, &control, Some(TIMEOUT));
            supervision.await_end(input.as_bytes(), &mut printed)
        });
        self.obey_signals();
        let fault = match ended {
            Err(_) if !std::path::Path::new(&command.cwd).is_dir() => {
                "the folder in which the rule was added is gone".to_owned()
            }
            Err(cause) => format!("its command cannot be run: {cause}"),
            Ok(ended) => match ended.stop_reason {
                None if ended.status.success() => return Ok(()),
                Some(StopReason::Timeout(limit)) => format!("timed out after {limit}"),
                Some(StopReason::WantedTerminal) => "tried to use the terminal".to_owned(),
                _ => describe(ended.status),
            },
        };
        let output = as_shown(printed.0.bytes());
        Err(SendFailure { fault, output })
    }
}

struct Printed(Tail);

impl Sink for Printed {
    fn accept(&mut self, _: Stream, chunk: &[u8]) {
        self.0.push(chunk);
    }

    fn tell_of_killing(&mut self, _: &str) {}
}
