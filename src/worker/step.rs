//! `exec`: one step of a longer job, under a claim that the caller already holds.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpgrp;

use super::attempt::reason::describe;
use super::command::program::cannot_run;
use super::held_claim::{self, CHECK_INTERVAL, ClaimStatus, HeldClaim};
use super::process::{
    Discard, FileLimit, Invocation, Reaper, Signals, StopReason, Streams, Supervisor, Terminal,
    TerminalPolicy, Termination, exit_code, reap_orphans,
};
use crate::error::{Code, Error, Result};
use crate::json;
use crate::model::permission::claim_lost;
use crate::model::{Action, Claim, Note, Proof, Request, Task, TaskId};
use crate::queue::{ClaimHandle, Queue};
use crate::retry::{self, unless_transient};
use crate::secrets::access::AccessFiles;
use crate::time::{Span, Timestamp};

pub struct ExecStep<'a> {
    pub task: TaskId,
    pub proof: Proof,
    /// The token is passed on to the step, so that it can act on its own task.
    pub token: String,
    pub command: &'a [OsString],
    pub grace: Span,
}

pub struct StepEnd {
    pub exit_code: u8,
    /// How the step died, if the caller's shell would have reported that had it run the step itself.
    pub death: Option<String>,
    /// A sentence that names the processes which the step left running, and which were killed.
    pub killing: Option<String>,
}

pub fn exec(queue: &Queue, step: &ExecStep) -> Result<StepEnd> {
    let Some((program, arguments)) = step.command.split_first() else {
        return Err(Error::invalid("there is no command to run"));
    };
    let renewal = Request::keep_alive(false).proof(step.proof);
    let (asked, view) =
        retry::while_busy(|| Ok((Instant::now(), queue.act(step.task, &renewal)?)))?;
    let (handle, task, payload) = (ClaimHandle::of(&view.task)?, view.task, view.texts.payload);
    require_time_left(&task, queue.now())?;
    let mut invocation = Invocation {
        program: program.clone(),
        arguments: arguments.to_vec(),
        variables: std::env::vars_os().collect(),
        ..Invocation::default()
    };
    let (location, payload) = (queue.location(), payload.as_ref());
    let of_task = json::variables(&task, payload, &step.token, location);
    let files = AccessFiles::for_heir(location)?;
    for (name, value) in of_task.into_iter().chain(files.variables()) {
        invocation.variables.insert(name.into(), value);
    }
    let mut held = HeldClaim::new(task, handle, asked, queue, step.grace);
    if held.control.is_out_of_time() {
        return Err(cut_off(step.task, "was not started"));
    }
    let supervisor = Supervisor {
        grace: step.grace,
        terminal: Terminal::of_process().map_or(TerminalPolicy::Absent, TerminalPolicy::Lend),
        file_limit: FileLimit::default(),
        signals: Signals::listen()?,
        signals_to_end: 1,
    };
    let (reaper, control) = (Reaper::start(1)?, held.control.clone());

    let mut sink = Discard::default();
    let (ended, mut kept) = keep_during(queue, &mut held, supervisor.signals, || {
        let started = supervisor.start(&invocation, Streams::Inherited, reaper.entry(0));
        let ended = started.and_then(|mut child| {
            let supervision = supervisor.supervise(&mut child, &control, None);
            supervision.await_end(&[], &mut sink)
        });
        control.set_still(true);
        ended
    });
    let had_terminal = match &supervisor.terminal {
        TerminalPolicy::Lend(terminal) => terminal.take_back(),
        _ => false,
    };
    if matches!(&ended, Ok(ended) if ended.stop_reason == Some(StopReason::Deadline)) {
        kept = kept.and(Err(cut_off(step.task, "was ended")));
    }
    let status = ended.map(|ended| ended.status);
    let success = kept.is_ok() && status.as_ref().is_ok_and(ExitStatus::success);
    let recorded = record(queue, &mut held, success, sink.killing.as_deref());

    // Ctrl-C must stop the shell loop round this step too, and a shell stops only if its child died
    // of it.
    if had_terminal && matches!(&status, Ok(status) if died_of(*status, Signal::SIGINT)) {
        let _ = killpg(getpgrp(), Signal::SIGINT);
    }
    drop(files);
    supervisor.signals.obey();
    kept?;
    recorded?;
    let status = status.map_err(|cause| cannot_run(program, &cause))?;
    let is_routine = died_of(status, Signal::SIGINT) || died_of(status, Signal::SIGPIPE);
    Ok(StepEnd {
        exit_code: u8::try_from(exit_code(status)).unwrap_or(u8::MAX),
        death: (status.signal().is_some() && !is_routine).then(|| describe(status)),
        killing: sink.killing,
    })
}

fn cut_off(task: TaskId, fate: &str) -> Error {
    let fault = format!("the step {fate}, because the lease on task {task} could not be renewed");
    Error::new(Code::ClaimLost, fault)
        .hint("the server could not be reached in time, or the claim is at its maximum lease")
}

fn died_of(status: ExitStatus, signal: Signal) -> bool {
    status.signal() == Some(signal as i32)
}

/// Runs `run` on a thread. If the claim cannot be kept meanwhile, the command is ended, and the
/// second result says why.
fn keep_during(
    queue: &Queue,
    held: &mut HeldClaim,
    signals: &Signals,
    run: impl FnOnce() -> io::Result<Termination> + Send,
) -> (io::Result<Termination>, Result<()>) {
    let (sender, exit) = mpsc::channel();
    let mut kept = Ok(());
    let ended = std::thread::scope(|threads| {
        std::thread::Builder::new().spawn_scoped(threads, move || sender.send(run()))?;
        loop {
            let longest_wait = match held.lease() {
                Some(lease) => CHECK_INTERVAL.min(lease.length.duration() / 6),
                None => CHECK_INTERVAL,
            };
            match exit.recv_timeout(longest_wait) {
                Ok(ended) => return ended,
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::Other.into()),
                Err(RecvTimeoutError::Timeout) => {}
            }
            reap_orphans();
            if signals.wants_suspension() {
                signals.suspend_with(&[&held.control]);
            }
            if kept.is_ok() {
                match unless_transient(keep(queue, held)) {
                    Ok(None) => continue,
                    Ok(Some(())) => {}
                    Err(error) => {
                        held.control.end();
                        kept = Err(error);
                    }
                }
            }
            held.control.resume();
        }
    });
    (ended, kept)
}

fn keep(queue: &Queue, held: &mut HeldClaim) -> Result<()> {
    let now = queue.now();
    let claim = held.task.claim.as_ref();
    let can_grow = claim.is_some_and(|claim| claim.expires_at() < Some(claim.ceiling));
    if held.is_renewal_due(Instant::now(), now) && can_grow {
        held_claim::act_under(queue, &mut [held], &Request::keep_alive(false))?;
    } else {
        held_claim::check(queue, vec![held])?;
    }
    match held.status {
        ClaimStatus::Held => require_time_left(&held.task, now),
        ClaimStatus::Ended => Ok(()),
        ClaimStatus::Lost => Err(claim_lost(held.task.id)),
    }
}

fn require_time_left(task: &Task, now: Timestamp) -> Result<()> {
    let is_spent = |claim: &Claim| claim.is_expired(now) && claim.ceiling <= now;
    if !task.claim.as_ref().is_some_and(is_spent) {
        return Ok(());
    }
    let id = task.id;
    let fault = format!("the claim on task {id} has reached its maximum lease");
    Err(Error::new(Code::ClaimLost, fault)
        .hint("extend it with `claimq renew`, or claim with a longer --max-lease"))
}

fn record(queue: &Queue, held: &mut HeldClaim, success: bool, note: Option<&str>) -> Result<()> {
    if held.status == ClaimStatus::Held {
        let step = Request::new(Action::Step { success }).note(note.map(Note::trusted));
        retry::until_answered(|| held_claim::act_under(queue, &mut [held], &step))?;
    }
    match held.status {
        ClaimStatus::Held | ClaimStatus::Ended => Ok(()),
        ClaimStatus::Lost => Err(claim_lost(held.task.id)),
    }
}
