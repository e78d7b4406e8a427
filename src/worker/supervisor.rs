//! Seeing one command through, until its whole process group is gone.

use std::io;
use std::os::fd::AsFd;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::group::Group;
use super::guardian::Ward;
use super::reporting::Outbox;
use super::signals::Signals;
use super::streams::{Streams, Tail};
use super::terminal::Terminal;
use crate::time::Span;

/// How soon a stop or a timeout is noticed.
const TICK: Duration = Duration::from_millis(50);
/// How soon an exit is noticed where the system gives no notice of it.
const SHORT_TICK: Duration = Duration::from_millis(5);

/// Lets another thread ask for the command to be ended.
#[derive(Clone, Default)]
pub struct StopSwitch(Arc<AtomicBool>);

impl StopSwitch {
    pub fn press(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_pressed(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub struct Supervisor {
    pub timeout: Option<Span>,
    /// From TERM to KILL.
    pub grace: Span,
    /// Gets the command's output as it arrives.
    pub echo: Option<Outbox>,
    /// Lent to the command if it stops for want of it.
    pub terminal: Option<Terminal>,
    /// Watched here, so that a command is ended even while its worker waits for the write lock.
    pub signals: Signals,
    /// How many signals it takes to end the command.
    pub signals_to_stop: usize,
}

/// Why the supervisor ended a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    Timeout(Span),
    Stopped,
}

#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    pub cut: Option<Cut>,
    pub stdout: Tail,
    pub stderr: Tail,
}

impl Supervisor {
    /// With no `input`, the command keeps the caller's streams. An error means that it could not be started.
    pub fn run(&self, command: Command, input: Option<&[u8]>, ward: Ward, stop: &StopSwitch) -> io::Result<Ended> {
        let (mut streams, ends) = Streams::new(input, self.echo.as_ref())?;
        let mut group = Group::start(command, ends, ward)?;
        let started = Instant::now();
        let (mut cut, mut termed) = (None, None::<Instant>);
        loop {
            let notice = group.exit_notice.as_ref().map(AsFd::as_fd);
            streams.pump(notice, if notice.is_some() { TICK } else { SHORT_TICK });
            let exit = group.look()?;
            match exit {
                Some(status) if group.is_gone() => {
                    let [stdout, stderr] = streams.finish();
                    return Ok(Ended { status, cut, stdout, stderr });
                }
                Some(_) => {}
                None => cut = cut.or_else(|| self.reason_to_cut(started, stop)),
            }
            if group.is_stopped && self.terminal.as_ref().is_some_and(|terminal| terminal.lend(group.id)) {
                group.signal(Signal::SIGCONT);
            }
            match termed {
                Some(termed) if termed.elapsed() >= self.grace.duration() => group.signal(Signal::SIGKILL),
                None if exit.is_some() || cut.is_some() => {
                    group.signal(Signal::SIGTERM);
                    termed = Some(Instant::now());
                }
                _ => {}
            }
        }
    }

    fn reason_to_cut(&self, started: Instant, stop: &StopSwitch) -> Option<Cut> {
        let stopped = stop.is_pressed() || self.signals.count() >= self.signals_to_stop;
        let timed_out = self.timeout.filter(|timeout| started.elapsed() >= timeout.duration());
        timed_out.map(Cut::Timeout).or(stopped.then_some(Cut::Stopped))
    }
}
