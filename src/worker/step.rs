//! `exec`: one step of a longer job, under a claim that the caller already holds.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpgrp;

use super::guardian::Guardian;
use super::outcome::exit_code;
use super::program::cannot_run;
use super::signals::Signals;
use super::supervisor::{Ended, Supervisor};
use super::tenure::{CHECK_INTERVAL, Tenure};
use super::terminal::Terminal;
use crate::error::{Code, Error, Result, unless_busy, until_not_busy};
use crate::model::permission::claim_lost;
use crate::model::{Action, Proof, Request, Task, TaskId};
use crate::queue::{Queue, Writer};
use crate::time::{Span, Timestamp};
use crate::wire;

pub struct Step<'a> {
    pub task: TaskId,
    pub proof: Proof,
    /// Passed on to the step, so that it can act on its own task.
    pub token: String,
    pub command: &'a [OsString],
    pub grace: Span,
}

/// Returns the step's exit code.
pub fn exec(queue: &Queue, step: &Step) -> Result<u8> {
    let (program, arguments) =
        step.command.split_first().ok_or_else(|| Error::invalid("there is no command to run"))?;
    let mut tenure = until_not_busy(|| queue.write(|writer| begin(writer, step)))?;
    let (signals, terminal) = (Signals::listen()?, Terminal::of_process());
    let supervisor = Supervisor { timeout: None, grace: step.grace, echo: None, terminal, signals, signals_to_stop: 1 };
    let guardian = Guardian::start(1)?;
    let mut command = Command::new(program);
    command.args(arguments).envs(wire::variables(&tenure.task, &step.token, queue.path()));

    let (ward, stop) = (guardian.ward(0), tenure.stop.clone());
    let (ended, kept) = keep_during(queue, &mut tenure, || supervisor.run(command, None, ward, &stop));
    let had_terminal = supervisor.terminal.as_ref().is_some_and(Terminal::take_back);
    let status = ended.map(|ended| ended.status).map_err(|cause| cannot_run(program, &cause));
    let recorded = record(queue, &tenure, kept.is_ok() && status.as_ref().is_ok_and(ExitStatus::success));

    // Ctrl-C must stop the shell loop round this step too, and a shell stops only if its child died of it.
    if had_terminal && status.as_ref().is_ok_and(|status| status.signal() == Some(Signal::SIGINT as i32)) {
        let _ = killpg(getpgrp(), Signal::SIGINT);
    }
    supervisor.signals.obey();
    kept.and(recorded).and(status).map(|status| u8::try_from(exit_code(status)).unwrap_or(u8::MAX))
}

fn begin(writer: &Writer, step: &Step) -> Result<Tenure> {
    let task = writer.act(step.task, &Request::new(Action::KeepAlive { past_ceiling: false }).proof(step.proof))?;
    require_time_left(&task, writer.context.now)?;
    let token = task.claim.as_ref().ok_or_else(|| claim_lost(task.id))?.token;
    Ok(Tenure::new(task, token, writer.log_position()?))
}

/// Runs `run` on a thread. If the claim cannot be kept meanwhile, the command is stopped, and the second result says why.
fn keep_during(
    queue: &Queue,
    tenure: &mut Tenure,
    run: impl FnOnce() -> io::Result<Ended> + Send,
) -> (io::Result<Ended>, Result<()>) {
    let (sender, exit) = mpsc::channel();
    let mut kept = Ok(());
    let ended = std::thread::scope(|threads| {
        std::thread::Builder::new().spawn_scoped(threads, move || sender.send(run()))?;
        loop {
            let lease = tenure.task.claim.as_ref().and_then(|claim| claim.lease);
            match exit
                .recv_timeout(lease.map_or(CHECK_INTERVAL, |lease| CHECK_INTERVAL.min(lease.length.duration() / 6)))
            {
                Ok(ended) => return ended,
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::Other.into()),
                Err(RecvTimeoutError::Timeout) if kept.is_err() => {}
                Err(RecvTimeoutError::Timeout) => {
                    kept = unless_busy(keep(queue, tenure)).map(drop).inspect_err(|_| tenure.stop.press());
                }
            }
        }
    });
    (ended, kept)
}

fn keep(queue: &Queue, tenure: &mut Tenure) -> Result<()> {
    let now = Timestamp::now();
    let can_grow = tenure.task.claim.as_ref().is_some_and(|claim| claim.expires_at() < Some(claim.ceiling));
    if tenure.is_renewal_due(now) && can_grow {
        let mut renewed = tenure.clone();
        queue.write(|writer| renewed.renew(writer, false))?;
        *tenure = renewed;
    }
    queue.read(|reader| tenure.check(reader))?;
    match tenure.is_held {
        true => require_time_left(&tenure.task, now),
        false => require_not_lost(tenure),
    }
}

fn require_not_lost(tenure: &Tenure) -> Result<()> {
    if tenure.is_lost() { Err(claim_lost(tenure.task.id)) } else { Ok(()) }
}

fn require_time_left(task: &Task, now: Timestamp) -> Result<()> {
    if !task.claim.as_ref().is_some_and(|claim| claim.is_expired(now) && claim.ceiling <= now) {
        return Ok(());
    }
    Err(Error::new(Code::ClaimLost, format!("the claim on task {} has reached its maximum lease", task.id))
        .hint("extend it with `claimq renew`, or claim with a longer --max-lease"))
}

fn record(queue: &Queue, tenure: &Tenure, success: bool) -> Result<()> {
    until_not_busy(|| {
        let mut tenure = tenure.clone();
        queue.write(|writer| tenure.act(writer, Request::new(Action::Step { success })))?;
        require_not_lost(&tenure)
    })
}
