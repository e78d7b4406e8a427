//! Seeing one command through, until its whole process group is gone.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpgrp;

use super::control::Control;
use super::file_limit::FileLimit;
use super::group::ProcessGroup;
use super::pipes::{Pipes, Sink, Streams};
use super::procfs;
use super::reaper::ReaperEntry;
use super::signals::Signals;
use super::spawn::{ChildSetup, Invocation};
use super::terminal::TerminalPolicy;
use crate::time::Span;

/// How soon a request to end, or a timeout, is noticed.
const TICK: Duration = Duration::from_millis(50);
/// How soon an exit is noticed where the system gives no notice of it.
const SHORT_TICK: Duration = Duration::from_millis(5);
/// How often a command's descendants are looked over for one that waits for the terminal.
const DESCENDANTS_INTERVAL: Duration = Duration::from_secs(1);
/// How many of the processes that a command left running are named.
const MOST_LEFTOVERS_NAMED: usize = 10;

pub struct Supervisor {
    /// The time from TERM to KILL, and from a command's exit to the TERM for what it left running.
    pub grace: Span,
    pub terminal: TerminalPolicy,
    pub file_limit: FileLimit,
    /// The supervisor watches signals itself, since its worker may be waiting for the write lock.
    pub signals: &'static Signals,
    /// How many signals it takes to end the command.
    pub signals_to_end: usize,
}

/// A command that has been started.
pub struct Child {
    group: ProcessGroup,
    pub pipes: Pipes,
    /// The lock stays held here too, since a command may close its copy.
    _lock: Option<Arc<File>>,
}

impl Child {
    pub fn pid(&self) -> u32 {
        self.group.id.as_raw().cast_unsigned()
    }
}

/// Why the supervisor ended a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    Timeout(Span),
    WantedTerminal,
    /// The command's control, or signals to this process, asked for the end.
    Asked,
    /// The deadline of the command's control has passed.
    Deadline,
}

#[derive(Clone, Copy, Debug)]
pub struct Termination {
    pub status: ExitStatus,
    pub stop_reason: Option<StopReason>,
}

/// The exit code as a shell reports it.
pub fn exit_code(status: ExitStatus) -> i32 {
    match status.signal() {
        Some(signal) => 128 + signal,
        None => status.code().unwrap_or(1),
    }
}

impl Supervisor {
    pub fn start(
        &self,
        invocation: &Invocation,
        streams: Streams,
        reaper_entry: ReaperEntry,
    ) -> io::Result<Child> {
        // macOS marks a pipe close-on-exec only after making it. A command that another thread
        // started in between would hold it open.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let must_be_alone = self.file_limit.is_tight || cfg!(not(target_os = "linux"));
        let _alone = must_be_alone.then(|| ONE_AT_A_TIME.lock());
        let (pipes, ends) = Pipes::open(streams)?;
        let setup = ChildSetup {
            ends,
            reaper_entry,
            file_limits: self.file_limit.original,
            umask: invocation.umask,
            lock: invocation.lock.clone(),
        };
        let group = ProcessGroup::start(invocation, setup)?;
        Ok(Child {
            group,
            pipes,
            _lock: invocation.lock.clone(),
        })
    }

    pub fn supervise<'a>(
        &'a self,
        child: &'a mut Child,
        control: &'a Control,
        timeout: Option<Span>,
    ) -> Supervision<'a> {
        Supervision {
            supervisor: self,
            group: &mut child.group,
            pipes: &mut child.pipes,
            control,
            timeout,
            started: Instant::now(),
            descendants_seen: Instant::now(),
            stop_reason: None,
            exited_at: None,
            got_term_at: None,
            spares_leftovers: false,
        }
    }
}

/// One wait for a command, which also feeds it, reads it, and ends it if it must.
pub struct Supervision<'a> {
    supervisor: &'a Supervisor,
    group: &'a mut ProcessGroup,
    pipes: &'a mut Pipes,
    control: &'a Control,
    timeout: Option<Span>,
    /// The start is moved on by any time that the command spent suspended.
    started: Instant,
    descendants_seen: Instant,
    stop_reason: Option<StopReason>,
    /// When the command itself was found to have exited. Its group may live on.
    exited_at: Option<Instant>,
    got_term_at: Option<Instant>,
    /// What the command leaves running is waited for while it holds the output open, and then let be.
    pub spares_leftovers: bool,
}

impl Supervision<'_> {
    /// Writes `input` to stdin, and returns once the whole group is gone.
    pub fn await_end(mut self, mut input: &[u8], sink: &mut dyn Sink) -> io::Result<Termination> {
        loop {
            if let Some(ended) = self.step(&mut input, sink)? {
                return Ok(ended);
            }
        }
    }

    /// Waits as `await_end` does, but returns `None` once the sink has enough from a live command.
    /// What has been written is taken off `input`.
    pub fn await_answer(
        mut self,
        input: &mut &[u8],
        sink: &mut dyn Sink,
    ) -> io::Result<Option<Termination>> {
        loop {
            if let Some(ended) = self.step(input, sink)? {
                return Ok(Some(ended));
            }
            if self.got_term_at.or(self.exited_at).is_none() && sink.has_enough() {
                self.pipes.drain(sink);
                return Ok(None);
            }
        }
    }

    fn step(&mut self, input: &mut &[u8], sink: &mut dyn Sink) -> io::Result<Option<Termination>> {
        let notice = self.group.exit_notice.as_ref().map(AsFd::as_fd);
        let longest_wait = if notice.is_some() { TICK } else { SHORT_TICK };
        self.pipes.pump(input, sink, notice, longest_wait);
        let exit = self.group.look()?;
        let lets_go =
            self.spares_leftovers && self.got_term_at.is_none() && self.pipes.are_at_end();
        if let Some(status) = exit
            && (lets_go || self.group.is_gone())
        {
            self.pipes.drain(sink);
            return Ok(Some(Termination {
                status,
                stop_reason: self.stop_reason,
            }));
        }
        if exit.is_some() {
            self.exited_at.get_or_insert_with(Instant::now);
        }
        let is_suspended = self.control.must_suspend();
        if is_suspended {
            self.stay_suspended();
        }
        if self.got_term_at.is_none() {
            self.stop_reason = self.reason_to_stop();
        }
        // What is left may still be writing the command's files, as the `xz` of `tee >(xz)` is.
        let grace = self.supervisor.grace.duration();
        let has_outstayed =
            !self.spares_leftovers && self.exited_at.is_some_and(|time| time.elapsed() >= grace);
        match self.got_term_at {
            Some(time) if self.is_grace_over(time) => self.group.signal(Signal::SIGKILL),
            None if has_outstayed || self.stop_reason.is_some() => {
                if exit.is_some() {
                    self.pipes.drain(sink);
                    sink.tell_of_killing(&self.leftovers());
                }
                self.group.signal(Signal::SIGTERM);
                self.got_term_at = Some(Instant::now());
            }
            _ if is_suspended => self.group.resume(),
            _ => self.lend_terminal(),
        }
        Ok(None)
    }

    /// A sentence that names what the command left running.
    fn leftovers(&self) -> String {
        let mut names = procfs::live_members(Path::new("/proc"), self.group.id);
        if names.len() > MOST_LEFTOVERS_NAMED {
            let rest = names.drain(MOST_LEFTOVERS_NAMED..).count();
            names.push(format!("and {rest} more"));
        } else if names.is_empty() {
            names.push("its process group".to_owned());
        }
        format!("killed what the command left running: {}", names.join(", "))
    }

    fn is_grace_over(&self, got_term_at: Instant) -> bool {
        let deadline = self.control.deadline();
        got_term_at.elapsed() >= self.supervisor.grace.duration()
            || deadline.is_some_and(|deadline| deadline.kill <= Instant::now() + TICK)
    }

    /// Leaves the group stopped, so that one which must end gets TERM before it runs again.
    fn stay_suspended(&mut self) {
        let since = Instant::now();
        self.group.suspend();
        self.control.set_still(true);
        while self.control.must_suspend() {
            std::thread::sleep(TICK);
        }
        self.control.set_still(false);
        self.started += since.elapsed();
        self.exited_at = self.exited_at.map(|time| time + since.elapsed());
    }

    fn reason_to_stop(&mut self) -> Option<StopReason> {
        let supervisor = self.supervisor;
        let is_signalled = supervisor.signals.count() >= supervisor.signals_to_end;
        if let Some(limit) = self.timeout
            && (self.exited_at.is_none() || self.spares_leftovers)
            && self.started.elapsed() >= limit.duration()
        {
            Some(StopReason::Timeout(limit))
        } else if self.control.must_end() || is_signalled {
            Some(StopReason::Asked)
        } else if self.control.is_out_of_time() {
            Some(StopReason::Deadline)
        } else if matches!(supervisor.terminal, TerminalPolicy::Refuse) && self.wants_terminal() {
            Some(StopReason::WantedTerminal)
        } else {
            None
        }
    }

    fn wants_terminal(&mut self) -> bool {
        if let Some(Signal::SIGTTIN | Signal::SIGTTOU) = self.group.stopped_by {
            return true;
        }
        if self.descendants_seen.elapsed() < DESCENDANTS_INTERVAL {
            return false;
        }
        self.descendants_seen = Instant::now();
        procfs::has_descendant_stopped_by_terminal(self.group.id)
    }

    fn lend_terminal(&mut self) {
        let TerminalPolicy::Lend(terminal) = &self.supervisor.terminal else {
            return;
        };
        match self.group.stopped_by {
            None => {}
            // Ctrl-Z went to the command alone, and was meant for the whole of the shell's job.
            Some(Signal::SIGTSTP) if terminal.take_back() => {
                self.group.stopped_by = None;
                let _ = killpg(getpgrp(), Signal::SIGTSTP);
            }
            Some(_) if terminal.lend(self.group.id) => self.group.resume(),
            Some(_) => {}
        }
    }
}
