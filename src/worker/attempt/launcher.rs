//! Seeing one attempt through, on its slot's thread: from a claim to what is to be recorded.

use std::fs::File;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use nix::sys::stat::Mode;

use super::handler::{CallResult, Handler};
use super::{outcome, reason};
use crate::error::{Code, Error, OrCannot, Result};
use crate::json::TaskJson;
use crate::model::Request;
use crate::queue::{Location, NewClaim};
use crate::worker::command::environment::Environment;
use crate::worker::command::program::{LaunchError, Program};
use crate::worker::config::Config;
use crate::worker::output::buffer::AttemptBuffer;
use crate::worker::output::capture::Capture;
use crate::worker::process::{
    Child, Control, FileLimit, Invocation, Reaper, Signals, Streams, Supervisor, Terminal,
    TerminalPolicy, Termination,
};
use crate::worker::reporting::Outbox;

/// A handler that dies so often in a row without reading a task will never read one.
const MOST_EARLY_DEATHS: usize = 3;
const WAITING: &str = "wait for a command";

pub struct Job {
    pub claim: NewClaim,
    pub control: Arc<Control>,
    pub buffer: Arc<AttemptBuffer>,
    /// With `--slot-env`, the job runs in the slot whose value was locked for it.
    pub value: Option<LockedValue>,
}

pub struct LockedValue {
    pub slot: usize,
    pub lock: Arc<File>,
}

/// What the slots' threads share.
pub struct Launcher<'a> {
    config: &'a Config,
    environment: Environment<'a>,
    pub supervisor: Supervisor,
    reaper: Reaper,
    pub outbox: Outbox<'a>,
    early_deaths: AtomicUsize,
    /// The register says that the worker is to stop.
    pub must_stop: AtomicBool,
    /// The first error that would keep other tasks from running too. It stops the claiming, and
    /// becomes the worker's own once the running commands are over.
    pub fault: OnceLock<Error>,
}

impl<'a> Launcher<'a> {
    pub fn new(
        config: &'a Config,
        queue: &'a Location,
        signals: &'static Signals,
        outbox: Outbox<'a>,
    ) -> Result<Self> {
        let supervisor = Supervisor {
            grace: config.grace,
            terminal: Terminal::of_process()
                .map_or(TerminalPolicy::Absent, |_| TerminalPolicy::Refuse),
            file_limit: FileLimit::raise_for(config.most_jobs()),
            signals,
            signals_to_end: 2,
        };
        Ok(Self {
            config,
            environment: Environment::of_process(config, queue)?,
            supervisor,
            reaper: Reaper::start(config.most_jobs())?,
            outbox,
            early_deaths: AtomicUsize::new(0),
            must_stop: AtomicBool::new(false),
            fault: OnceLock::new(),
        })
    }

    /// Returns the outcome once the command's process group is gone, or the handler has replied.
    /// A `slot`, counted from 0, keeps its `handler` from one attempt to the next.
    pub fn attempt(&'a self, slot: usize, job: &Job, handler: &mut Option<Handler<'a>>) -> Request {
        let outcome = match self.launch(slot, job, handler) {
            Ok(outcome) => outcome,
            Err(LaunchError::Task(reason)) => outcome::fail_for_good(reason),
            Err(LaunchError::Attempt(reason)) => outcome::fail(reason, None),
            Err(LaunchError::Worker(error)) => self.give_up(error),
        };
        outcome::with_backoff(outcome, &job.claim.task, self.config.backoff)
    }

    /// Whether the worker is to start nothing more.
    pub fn is_stopping(&self) -> bool {
        self.must_stop.load(SeqCst)
            || self.fault.get().is_some()
            || self.outbox.is_broken()
            || self.supervisor.signals.count() > 0
    }

    /// Stops the claiming and gives the task back, because the worker can start none.
    pub fn give_up(&self, error: Error) -> Request {
        let outcome = outcome::release(error.message.clone());
        let _ = self.fault.set(error);
        outcome
    }

    fn launch(
        &'a self,
        slot: usize,
        job: &Job,
        kept: &mut Option<Handler<'a>>,
    ) -> Result<Request, LaunchError> {
        let mut capture = Capture::new(self.config, &job.claim.task, &job.buffer, &self.outbox)?;
        let outcome = match self.config.program {
            Program::Pipe(_) => self.ask_handler(slot, job, kept, &mut capture)?,
            _ => self.run_command(slot, job, &mut capture)?,
        };
        if let Err(error) = capture.finish() {
            let _ = self.fault.set(error);
        }
        Ok(outcome)
    }

    fn start(&self, slot: usize, job: &Job, streams: Streams) -> Result<Child, LaunchError> {
        let (program, claim) = (&self.config.program, &job.claim);
        let command = claim.command.as_ref();
        let words = program.words(&claim.task, claim.payload.as_ref(), slot + 1, command);
        let mut words = words.map_err(LaunchError::Task)?.into_iter();
        let variables = self.environment.for_claim(claim, slot);
        let invocation = Invocation {
            program: words.next().unwrap_or_default(),
            arguments: words.collect(),
            variables: variables.map_err(LaunchError::Attempt)?,
            folder: command.map(|command| command.cwd.clone().into()),
            umask: command.map(|command| Mode::from_bits_truncate(command.umask.0 as _)),
            lock: job.value.as_ref().map(|value| value.lock.clone()),
        };
        let reaper_entry = self.reaper.entry(slot);
        let started = self.supervisor.start(&invocation, streams, reaper_entry);
        started.map_err(|cause| program.blame(&invocation, &cause))
    }

    fn run_command(
        &self,
        slot: usize,
        job: &Job,
        capture: &mut Capture,
    ) -> Result<Request, LaunchError> {
        let claim = &job.claim;
        let command = claim.command.as_ref();
        let payload = || Some(format!("{}\n", claim.payload.as_ref()?.as_str()));
        let (input, streams) = match command.and_then(|own| own.stdin.clone()).or_else(payload) {
            Some(text) => (text, Streams::OneInput),
            None => (String::new(), Streams::NoInput),
        };
        let mut child = self.start(slot, job, streams)?;
        job.buffer.set_pid(child.pid());
        let own_timeout = command.and_then(|command| command.timeout);
        let timeout = own_timeout.or(self.config.timeout);
        let mut supervision = self.supervisor.supervise(&mut child, &job.control, timeout);
        supervision.spares_leftovers = command.is_some_and(|command| command.spares_leftovers);
        let ended = supervision.await_end(input.as_bytes(), capture);
        let ended = ended.or_cannot(WAITING)?;
        Ok(match self.note_exit(job, ended, capture) {
            Some(outcome) => outcome,
            None if ended.status.success() => outcome::of_success(&mut capture.stdout),
            None => outcome::fail(reason::of_failure(ended, capture), None),
        })
    }

    fn ask_handler(
        &'a self,
        slot: usize,
        job: &Job,
        kept: &mut Option<Handler<'a>>,
        capture: &mut Capture,
    ) -> Result<Request, LaunchError> {
        let line = task_line(&job.claim)?;
        loop {
            let mut handler = match kept.take() {
                Some(handler) => handler,
                None => {
                    let child = self.start(slot, job, Streams::ManyInputs)?;
                    Handler::new(child, &self.supervisor, self.config.timeout)
                }
            };
            job.buffer.set_pid(handler.child.pid());
            let result = handler.ask(job.claim.task.id, &line, &job.control, capture);
            return Ok(match result.or_cannot(WAITING)? {
                CallResult::Retired => continue,
                CallResult::BadReply(fault) => outcome::fail(format!("the handler {fault}"), None),
                CallResult::Replied { outcome, is_alive } => {
                    *kept = is_alive.then_some(handler);
                    self.early_deaths.store(0, SeqCst);
                    outcome
                }
                CallResult::Gone {
                    ended,
                    had_read_task,
                } => match self.note_exit(job, ended, capture) {
                    Some(outcome) => outcome,
                    None => {
                        self.after_death(job, &reason::of_failure(ended, capture), had_read_task)
                    }
                },
            });
        }
    }

    /// A handler that has read its task may have done the work, so that counts as an attempt.
    fn after_death(&self, job: &Job, death: &str, had_read_task: bool) -> Request {
        if had_read_task {
            self.early_deaths.store(0, SeqCst);
            return outcome::fail(format!("the handler died: {death}"), None);
        }
        if self.early_deaths.fetch_add(1, SeqCst) + 1 >= MOST_EARLY_DEATHS {
            let death = death.lines().next().unwrap_or_default();
            let message = format!(
                "the handler died {MOST_EARLY_DEATHS} times in a row before it read a task: {death}"
            );
            let _ = self.fault.set(Error::new(Code::Io, message).hint(format!(
                "no task lost a retry, and `claimq output {}` has what the handler wrote to stderr",
                job.claim.task.id
            )));
        }
        outcome::release(format!("the handler died before it read the task: {death}"))
    }

    /// Records how the process ended, and returns the outcome unless the process ended by itself.
    fn note_exit(&self, job: &Job, ended: Termination, capture: &mut Capture) -> Option<Request> {
        job.buffer.set_exit(ended.status);
        let is_shutting_down = self.supervisor.signals.count() > 0;
        match outcome::of_interruption(&job.claim.task, ended, is_shutting_down) {
            None if ended.stop_reason.is_some() => {
                Some(outcome::fail(reason::of_failure(ended, capture), None))
            }
            interruption => interruption,
        }
    }
}

fn task_line(claim: &NewClaim) -> Result<Vec<u8>> {
    #[derive(serde::Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        task: Option<TaskJson<'a>>,
        token: &'a str,
        /// What a command has in `CLAIMQ_CHILDREN`.
        split_children: u32,
    }
    let line = Line {
        task: claim.view.as_deref().map(TaskJson::of),
        token: claim.token.reveal(),
        split_children: claim.task.children_of_splits(),
    };
    let mut line = serde_json::to_vec(&line).or_cannot("write JSON")?;
    line.push(b'\n');
    Ok(line)
}
