//! Seeing one attempt through, on its slot's thread: from a claim to what is to be recorded.

use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use nix::sys::stat::Mode;

use super::handler::{CallResult, Handler, HandlerCall};
use super::{outcome, reason};
use crate::error::{Code, Error, OrCannot, Result};
use crate::json::{self, TaskJson};
use crate::model::Request;
use crate::queue::{Location, NewClaim};
use crate::worker::command::environment::Environment;
use crate::worker::command::program::{LaunchError, Program};
use crate::worker::config::Config;
use crate::worker::output::buffer::AttemptBuffer;
use crate::worker::output::capture::Capture;
use crate::worker::output::file::OutputFile;
use crate::worker::process::{
    Child, Control, FileLimit, Invocation, Reaper, Run, Signals, Streams, Supervisor, Terminal,
    TerminalPolicy, Termination,
};
use crate::worker::reporting::Outbox;

/// A handler that dies so often in a row without reading a task will never read one.
const MOST_EARLY_DEATHS: usize = 3;
const WAITING: &str = "wait for a command";

pub struct Job {
    pub claim: NewClaim,
    pub control: Control,
    pub buffer: AttemptBuffer,
}

/// An attempt whose process group is gone or never came to be, or whose handler has replied.
pub struct AttemptEnd {
    pub outcome: Request,
    /// An error that would keep every other task from starting too.
    pub fault: Option<Error>,
}

impl From<Request> for AttemptEnd {
    fn from(outcome: Request) -> Self {
        let fault = None;
        Self { outcome, fault }
    }
}

impl AttemptEnd {
    /// Gives the task back, because the worker can start none.
    pub fn of_fault(error: Error) -> Self {
        Self {
            outcome: outcome::release(error.message.clone()),
            fault: Some(error),
        }
    }
}

/// What a slot keeps from one attempt to the next.
pub struct SlotState {
    pub number: usize,
    pub handler: Option<Handler>,
}

/// What the slots' threads share.
pub struct Launcher<'a> {
    config: &'a Config,
    queue: &'a Location,
    environment: Environment,
    pub supervisor: Supervisor,
    reaper: Reaper,
    pub outbox: Outbox,
    early_deaths: AtomicUsize,
}

impl<'a> Launcher<'a> {
    pub fn new(
        config: &'a Config,
        queue: &'a Location,
        signals: Signals,
        outbox: Outbox,
    ) -> Result<Self> {
        let supervisor = Supervisor {
            grace: config.grace,
            terminal: match Terminal::of_process() {
                Some(_) => TerminalPolicy::Refuse,
                None => TerminalPolicy::Absent,
            },
            file_limit: FileLimit::raise_for(config.most_jobs()),
            signals,
            signals_to_end: 2,
        };
        Ok(Self {
            config,
            queue,
            environment: Environment::of_process(config, queue)?,
            supervisor,
            reaper: Reaper::start(config.most_jobs())?,
            outbox,
            early_deaths: AtomicUsize::new(0),
        })
    }

    pub fn attempt(&self, seat: &mut SlotState, job: &Job) -> AttemptEnd {
        match self.launch(seat, job) {
            Ok(exit) => exit,
            Err(LaunchError::Task(reason)) => outcome::fail(reason, None).into(),
            Err(LaunchError::Attempt(reason)) => self.failure(job, reason).into(),
            Err(LaunchError::Worker(error)) => AttemptEnd::of_fault(error),
        }
    }

    fn launch(&self, seat: &mut SlotState, job: &Job) -> Result<AttemptEnd, LaunchError> {
        let (config, task) = (self.config, &job.claim.task);
        let create = |folder: &PathBuf| OutputFile::create(folder, task);
        let mut file = config.output_folder.as_ref().map(create).transpose()?;
        let (buffer, outbox) = (&job.buffer, &self.outbox);
        let capture = Capture::new(task.id, buffer, file.as_mut(), config.echo, outbox);
        let mut exit = match config.program {
            Program::Pipe(_) => self.ask_handler(seat, job, capture)?,
            _ => self.run_command(seat, job, capture)?,
        };
        exit.fault = exit.fault.or(file.and_then(|file| file.finish().err()));
        Ok(exit)
    }

    fn start(
        &self,
        seat: &SlotState,
        claim: &NewClaim,
        streams: Streams,
    ) -> Result<Child, LaunchError> {
        let (program, task, command) = (&self.config.program, &claim.task, claim.command.as_ref());
        let (payload, slot) = (claim.payload.as_ref(), seat.number + 1);
        let words = program.words(task, payload, slot, command);
        let mut words = words.map_err(LaunchError::Task)?.into_iter();
        let variables = self.environment.for_claim(claim);
        let mut invocation = Invocation {
            program: words.next().unwrap_or_default(),
            arguments: words.collect(),
            variables: variables.map_err(LaunchError::Attempt)?,
            folder: command.map(|command| command.cwd.clone().into()),
            umask: command.map(|command| Mode::from_bits_truncate(command.umask.0 as _)),
        };
        let of_task = json::variables(task, payload, claim.token.reveal(), self.queue);
        let names = of_task.each_ref().map(|(name, _)| *name);
        invocation.set_variables(of_task);
        if let Program::Pipe(_) = program {
            // A handler outlives its first task, so of these it gets only the way to the queue.
            invocation.unset_variables(names.into_iter().filter(|name| *name != "CLAIMQ_DB"));
        } else {
            let children = task.children_of_splits().to_string();
            invocation.set_variables([("CLAIMQ_CHILDREN", children.into())]);
            let slot = task.slot.map(|slot| slot.to_string().into());
            invocation.set_variables(slot.map(|slot| ("CLAIMQ_SLOT", slot)));
        }
        let reaper_entry = self.reaper.entry(seat.number);
        let started = self.supervisor.start(&invocation, streams, reaper_entry);
        started.map_err(|cause| program.blame(&invocation, &cause))
    }

    fn run_command(
        &self,
        seat: &SlotState,
        job: &Job,
        mut capture: Capture,
    ) -> Result<AttemptEnd, LaunchError> {
        let claim = &job.claim;
        let (input, streams) = match &claim.payload {
            Some(json) => (format!("{}\n", json.as_str()), Streams::OneInput),
            None => (String::new(), Streams::NoInput),
        };
        let mut child = self.start(seat, claim, streams)?;
        job.buffer.set_pid(child.pid());
        let own_timeout = claim.command.as_ref().and_then(|command| command.timeout);
        let mut run = Run {
            input: input.as_bytes(),
            sink: &mut capture,
            timeout: own_timeout.or(self.config.timeout),
            control: &job.control,
        };
        let ended = self.supervisor.await_end(&mut child, &mut run);
        let ended = ended.or_cannot(WAITING)?;
        let mut tails = capture.finish();
        let outcome = match self.note_exit(job, ended) {
            Some(interruption) => interruption,
            None if ended.stop_reason.is_none() && ended.status.success() => {
                outcome::of_success(&mut tails.stdout)
            }
            None => self.failure(job, reason::of_failure(ended, &mut tails)),
        };
        Ok(outcome.into())
    }

    fn ask_handler(
        &self,
        seat: &mut SlotState,
        job: &Job,
        mut capture: Capture,
    ) -> Result<AttemptEnd, LaunchError> {
        let claim = &job.claim;
        let line = task_line(claim)?;
        let call = HandlerCall {
            task: claim.task.id,
            line: &line,
            timeout: self.config.timeout,
            control: &job.control,
        };
        let (ended, had_read_task) = loop {
            let handler = match seat.handler.take() {
                Some(handler) => handler,
                None => Handler::new(self.start(seat, claim, Streams::ManyInputs)?),
            };
            job.buffer.set_pid(handler.pid());
            let result = handler.ask(&self.supervisor, &call, &mut capture);
            match result.or_cannot(WAITING)? {
                CallResult::Retired => {}
                CallResult::Gone {
                    ended,
                    had_read_task,
                } => break (ended, had_read_task),
                CallResult::BadReply(fault) => {
                    capture.finish();
                    return Ok(self.failure(job, format!("the handler {fault}")).into());
                }
                CallResult::Replied(reply, handler) => {
                    capture.finish();
                    seat.handler = handler;
                    self.early_deaths.store(0, SeqCst);
                    return Ok(outcome::of_reply(&claim.task, reply, self.config.backoff).into());
                }
            }
        };
        let reason = reason::of_failure(ended, &mut capture.finish());
        Ok(match self.note_exit(job, ended) {
            Some(interruption) => interruption.into(),
            None if ended.stop_reason.is_some() => self.failure(job, reason).into(),
            None => self.after_death(job, &reason, had_read_task),
        })
    }

    /// A handler that has read its task may have done the work, so that counts as an attempt.
    fn after_death(&self, job: &Job, death: &str, had_read_task: bool) -> AttemptEnd {
        if had_read_task {
            self.early_deaths.store(0, SeqCst);
            let reason = format!("the handler died: {death}");
            return self.failure(job, reason).into();
        }
        let deaths = self.early_deaths.fetch_add(1, SeqCst) + 1;
        let fault = (deaths >= MOST_EARLY_DEATHS).then(|| {
            let death = death.lines().next().unwrap_or_default();
            let message = format!(
                "the handler died {MOST_EARLY_DEATHS} times in a row before it read a task: {death}"
            );
            Error::new(Code::Io, message).hint(format!(
                "no task lost a retry, and `claimq output {}` has what the handler wrote to stderr",
                job.claim.task.id
            ))
        });
        let outcome =
            outcome::release(format!("the handler died before it read the task: {death}"));
        AttemptEnd { outcome, fault }
    }

    fn failure(&self, job: &Job, reason: String) -> Request {
        let delay = outcome::next_delay(&job.claim.task, self.config.backoff);
        outcome::fail(reason, Some(delay))
    }

    /// Records how the process ended, and returns the outcome if it was interrupted.
    fn note_exit(&self, job: &Job, ended: Termination) -> Option<Request> {
        job.buffer.set_exit(ended.status);
        let is_shutting_down = self.supervisor.signals.count() > 0;
        outcome::of_interruption(&job.claim.task, ended, is_shutting_down)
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
