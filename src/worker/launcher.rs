//! Seeing one attempt through, on its slot's thread: from a claim to what is to be recorded.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use nix::sys::stat::Mode;

use super::backlog::Backlog;
use super::capture::Capture;
use super::environment::Environment;
use super::handler::{Answer, Handler, Question};
use super::outcome;
use super::output_file::OutputFile;
use super::plan::Plan;
use super::process::{
    Child, Control, Ended, FileLimit, Invocation, Reaper, Run, Shortage, Signals, Streams,
    Supervisor, Terminal, TerminalPolicy,
};
use super::program::{Program, Unlaunched};
use super::reason::{describe, with_last_words};
use super::reporting::Outbox;
use super::template::Values;
use crate::error::{Code, Error, OrCannot, Result};
use crate::json::{self, TaskJson};
use crate::model::Request;
use crate::queue::Location;
use crate::queue::NewClaim;

/// A handler that dies so often in a row without reading a task will never read one.
const MOST_EARLY_DEATHS: usize = 3;

pub struct Job {
    pub claim: NewClaim,
    pub control: Control,
    pub backlog: Backlog,
}

/// An attempt whose process group is gone or never came to be, or whose handler has replied.
pub struct Exit {
    pub outcome: Request,
    /// Set if no other task would start either.
    pub fault: Option<Error>,
}

impl From<Request> for Exit {
    fn from(outcome: Request) -> Self {
        let fault = None;
        Self { outcome, fault }
    }
}

impl Exit {
    /// For a worker that can start no task. The one that it tried is given back.
    pub fn of_fault(error: Error) -> Self {
        Self {
            outcome: outcome::release(error.message.clone()),
            fault: Some(error),
        }
    }
}

/// What a slot keeps from one attempt to the next.
pub struct Seat {
    pub number: usize,
    pub handler: Option<Handler>,
}

/// What the slots' threads share.
pub struct Launcher<'a> {
    plan: &'a Plan,
    queue: &'a Location,
    environment: Environment,
    pub supervisor: Supervisor,
    reaper: Reaper,
    pub outbox: Outbox,
    early_deaths: AtomicUsize,
}

impl<'a> Launcher<'a> {
    pub fn new(
        plan: &'a Plan,
        queue: &'a Location,
        signals: Signals,
        outbox: Outbox,
    ) -> Result<Self> {
        let supervisor = Supervisor {
            grace: plan.grace,
            terminal: match Terminal::of_process() {
                Some(_) => TerminalPolicy::Refuse,
                None => TerminalPolicy::Absent,
            },
            file_limit: FileLimit::raise_for(plan.most_jobs()),
            signals,
            signals_to_end: 2,
        };
        Ok(Self {
            plan,
            queue,
            environment: Environment::of_process(plan, queue)?,
            supervisor,
            reaper: Reaper::start(plan.most_jobs())?,
            outbox,
            early_deaths: AtomicUsize::new(0),
        })
    }

    pub fn shortage(&self) -> Option<Shortage> {
        self.supervisor.file_limit.shortage
    }

    pub fn attempt(&self, seat: &mut Seat, job: &Job) -> Exit {
        match self.launch(seat, job) {
            Ok(exit) => exit,
            Err(Unlaunched::Task(reason)) => outcome::fail_for_good(reason).into(),
            Err(Unlaunched::Attempt(reason)) => self.failure(job, reason).into(),
            Err(Unlaunched::Worker(error)) => Exit::of_fault(error),
        }
    }

    fn launch(&self, seat: &mut Seat, job: &Job) -> Result<Exit, Unlaunched> {
        let (plan, task) = (self.plan, &job.claim.task);
        let mut file = match &plan.output_folder {
            Some(folder) => Some(OutputFile::create(folder, task).map_err(Unlaunched::Worker)?),
            None => None,
        };
        let capture = Capture::new(
            task.id,
            &job.backlog,
            file.as_mut(),
            plan.echo,
            &self.outbox,
        );
        let mut exit = match plan.program {
            Program::Pipe(_) => self.ask_handler(seat, job, capture)?,
            _ => self.run_command(seat, job, capture)?,
        };
        exit.fault = exit.fault.or(file.and_then(|file| file.finish().err()));
        Ok(exit)
    }

    fn start(&self, seat: &Seat, claim: &NewClaim, streams: Streams) -> Result<Child, Unlaunched> {
        let (program, task, command) = (&self.plan.program, &claim.task, claim.command.as_ref());
        let (payload, slot) = (claim.payload.as_ref(), seat.number + 1);
        let mut words = program
            .words(
                Values {
                    task,
                    payload,
                    slot,
                },
                command,
            )?
            .into_iter();
        let mut invocation = Invocation {
            program: words.next().unwrap_or_default(),
            arguments: words.collect(),
            variables: self
                .environment
                .for_claim(claim)
                .map_err(Unlaunched::Attempt)?,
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
            invocation.set_variables(
                task.slot
                    .map(|slot| ("CLAIMQ_SLOT", slot.to_string().into())),
            );
        }
        let reaper_entry = self.reaper.entry(seat.number);
        let started = self.supervisor.start(&invocation, streams, reaper_entry);
        started.map_err(|cause| program.blame(&invocation, &cause))
    }

    fn run_command(
        &self,
        seat: &Seat,
        job: &Job,
        mut capture: Capture,
    ) -> Result<Exit, Unlaunched> {
        let claim = &job.claim;
        let (input, streams) = match &claim.payload {
            Some(json) => (format!("{}\n", json.as_str()), Streams::OneInput),
            None => (String::new(), Streams::NoInput),
        };
        let mut child = self.start(seat, claim, streams)?;
        job.backlog.set_pid(child.pid());
        let own_timeout = claim.command.as_ref().and_then(|command| command.timeout);
        let mut run = Run {
            input: input.as_bytes(),
            sink: &mut capture,
            timeout: own_timeout.or(self.plan.timeout),
            control: &job.control,
        };
        let ended = supervised(self.supervisor.await_end(&mut child, &mut run))?;
        note_exit(job, ended);
        let mut tails = capture.finish();
        let outcome = match outcome::of_cut(&claim.task, ended, self.is_shutting_down()) {
            Some(Ok(request)) => request,
            None if ended.status.success() => outcome::of_success(&mut tails.stdout),
            None => self.failure(job, with_last_words(describe(ended.status), &mut tails)),
            Some(Err(cause)) => self.failure(job, with_last_words(cause, &mut tails)),
        };
        Ok(outcome.into())
    }

    fn ask_handler(
        &self,
        seat: &mut Seat,
        job: &Job,
        mut capture: Capture,
    ) -> Result<Exit, Unlaunched> {
        let claim = &job.claim;
        let line = task_line(claim).map_err(Unlaunched::Worker)?;
        let question = Question {
            task: claim.task.id,
            line: &line,
            timeout: self.plan.timeout,
            control: &job.control,
        };
        let (ended, had_read_task) = loop {
            let handler = match seat.handler.take() {
                Some(handler) => handler,
                None => Handler::new(self.start(seat, claim, Streams::ManyInputs)?),
            };
            job.backlog.set_pid(handler.pid());
            match supervised(handler.ask(&self.supervisor, &question, &mut capture))? {
                Answer::Retired => {}
                Answer::Gone {
                    ended,
                    had_read_task,
                } => break (ended, had_read_task),
                Answer::Misspoke(fault) => {
                    capture.finish();
                    return Ok(self.failure(job, format!("the handler {fault}")).into());
                }
                Answer::Replied(reply, handler) => {
                    capture.finish();
                    seat.handler = handler;
                    self.early_deaths.store(0, SeqCst);
                    return Ok(outcome::of_reply(&claim.task, reply, self.plan.backoff).into());
                }
            }
        };
        note_exit(job, ended);
        let mut tails = capture.finish();
        match outcome::of_cut(&claim.task, ended, self.is_shutting_down()) {
            Some(Ok(request)) => Ok(request.into()),
            Some(Err(cause)) => Ok(self.failure(job, with_last_words(cause, &mut tails)).into()),
            None => {
                let death = with_last_words(describe(ended.status), &mut tails);
                Ok(self.after_death(job, &death, had_read_task))
            }
        }
    }

    /// A handler that has read its task may have done the work, so that counts as an attempt.
    fn after_death(&self, job: &Job, death: &str, had_read_task: bool) -> Exit {
        if had_read_task {
            self.early_deaths.store(0, SeqCst);
            return self
                .failure(job, format!("the handler died: {death}"))
                .into();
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
        Exit { outcome, fault }
    }

    fn failure(&self, job: &Job, reason: String) -> Request {
        outcome::fail(&job.claim.task, reason, self.plan.backoff)
    }

    fn is_shutting_down(&self) -> bool {
        self.supervisor.signals.count() > 0
    }
}

fn note_exit(job: &Job, Ended { status, .. }: Ended) {
    job.backlog.set_exit(status.code(), status.signal());
}

fn supervised<T>(outcome: io::Result<T>) -> Result<T, Unlaunched> {
    outcome
        .or_cannot("wait for a command")
        .map_err(Unlaunched::Worker)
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
