//! `exec`: one step of a longer job, under a claim that the caller already holds.

use std::ffi::OsString;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};

use super::guardian::Guardian;
use super::outcome::exit_code;
use super::pool::unless_busy;
use super::program::cannot_run;
use super::signals::Signals;
use super::supervisor::Supervisor;
use super::tenure::{CHECK_INTERVAL, Tenure};
use super::terminal::Loan;
use crate::error::{Attempt, Code, Error, Result};
use crate::model::permission::claim_lost;
use crate::model::{Action, Proof, Request, Task, TaskId};
use crate::queue::{Queue, Standing, Writer};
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
    let mut tenure = until_not_busy(queue, |writer| {
        let task = writer.act(step.task, &Request::new(Action::KeepAlive { past_ceiling: false }).proof(step.proof))?;
        require_time_left(&task, writer.context.now)?;
        let token = task.claim.as_ref().ok_or_else(|| claim_lost(task.id))?.token;
        Ok(Tenure::new(task, token, writer.log_position()?))
    })?;
    let signals = Signals::listen()?;
    let supervisor =
        Supervisor { timeout: None, grace: step.grace, echo: Default::default(), signals, signals_to_stop: 1 };
    let guardian = Guardian::start(1)?;
    let mut command = Command::new(program);
    command.args(arguments).envs(wire::variables(&tenure.task, &step.token, queue.path()));
    let loan = Loan::to(&mut command);

    let (sender, exit) = mpsc::channel();
    let (ward, stop) = (guardian.ward(0), tenure.stop.clone());
    let run = move || sender.send(supervisor.run(command, &[], ward, &stop));
    std::thread::Builder::new().spawn(run).trying("start a thread")?;
    let mut kept = Ok(());
    let ended = loop {
        let lease = tenure.task.claim.as_ref().and_then(|claim| claim.lease);
        match exit.recv_timeout(lease.map_or(CHECK_INTERVAL, |lease| CHECK_INTERVAL.min(lease.length.duration() / 6))) {
            Ok(ended) => break ended,
            Err(RecvTimeoutError::Disconnected) => break Err(std::io::ErrorKind::Other.into()),
            Err(RecvTimeoutError::Timeout) => {
                kept = kept
                    .and_then(|()| unless_busy(keep(queue, &mut tenure)).map(drop))
                    .inspect_err(|_| tenure.stop.press());
            }
        }
    };
    drop(loan);

    let success = kept.is_ok() && ended.as_ref().is_ok_and(|ended| ended.status.success());
    let recorded = record(queue, &tenure, success);
    kept.and(recorded)?;
    let ended = ended.map_err(|cause| cannot_run(program, &cause))?;
    Ok(u8::try_from(exit_code(ended.status)).unwrap_or(u8::MAX))
}

fn keep(queue: &Queue, tenure: &mut Tenure) -> Result<()> {
    let now = Timestamp::now();
    let can_grow = tenure.task.claim.as_ref().is_some_and(|claim| claim.expires_at() < Some(claim.ceiling));
    // At the ceiling, the lease is read once more before the step is stopped, in case the step has renewed it.
    if tenure.is_renewal_due(now) && (can_grow || require_time_left(&tenure.task, now).is_err()) {
        let mut renewed = tenure.clone();
        queue.write(|writer| renewed.renew(writer, false))?;
        *tenure = renewed;
    }
    queue.read(|reader| tenure.check(reader))?;
    match tenure.standing {
        Standing::Held => require_time_left(&tenure.task, now),
        Standing::Settled(_) => Ok(()),
        Standing::Lost => Err(claim_lost(tenure.task.id)),
    }
}

fn require_time_left(task: &Task, now: Timestamp) -> Result<()> {
    if !task.claim.as_ref().is_some_and(|claim| claim.is_expired(now) && claim.ceiling <= now) {
        return Ok(());
    }
    Err(Error::new(Code::ClaimLost, format!("the claim on task {} has reached its maximum lease", task.id))
        .hint("extend it with `claimq renew`, or claim with a longer --max-lease"))
}

fn record(queue: &Queue, tenure: &Tenure, success: bool) -> Result<()> {
    let standing = until_not_busy(queue, |writer| {
        let mut tenure = tenure.clone();
        tenure.act(writer, Request::new(Action::Step { success })).map(|_| tenure.standing)
    })?;
    if standing == Standing::Lost { Err(claim_lost(tenure.task.id)) } else { Ok(()) }
}

fn until_not_busy<T>(queue: &Queue, work: impl Fn(&Writer) -> Result<T>) -> Result<T> {
    loop {
        if let Some(value) = unless_busy(queue.write(&work))? {
            return Ok(value);
        }
    }
}
