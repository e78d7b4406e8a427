//! `workers`.

use clap::{Args, Subcommand};

use crate::cli::help::examples;
use crate::cli::output::{self, quiet_if_closed};
use crate::cli::{Session, complete};
use crate::error::Result;
use crate::model::{Host, StopRequest};
use crate::queue::WorkerSummary;
use crate::{json, render};

/// List the workers that are running or were lost, or stop them
///
/// A worker that was killed shows as lost, and is forgotten an hour after it was last seen.
#[derive(Args)]
#[command(after_help = examples!("workers", "workers --json", "workers stop"))]
pub struct WorkersArgs {
    #[command(subcommand)]
    command: Option<WorkersCommand>,
}

#[derive(Subcommand)]
enum WorkersCommand {
    /// Ask your workers, on any host, to finish their commands and leave
    ///
    /// `workers stop` does not wait. The workers claim no more tasks, and `claimq workers` shows
    /// them as stopping until they have left. A worker that was started with --drain or
    /// --until-done exits 8.
    #[command(after_help = examples!("workers stop", "workers stop --host gpu2"))]
    Stop {
        /// Only the worker with this process id; staff may name anyone's
        #[arg(add = complete::workers())]
        pid: Option<u32>,
        /// Only on this host
        #[arg(long)]
        host: Option<Host>,
    },
}

impl WorkersArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        match self.command {
            None => quiet_if_closed(list(session)),
            Some(WorkersCommand::Stop { pid, host }) => stop(session, &StopRequest { pid, host }),
        }
    }
}

fn list(session: &Session) -> Result<()> {
    let workers = session.open_or_empty()?.workers()?;
    if workers.is_empty() {
        session.remark("No worker is running.");
    }
    let json = Vec::from_iter(workers.iter().map(json::worker));
    session.answer(&json, || render::workers::table(&workers, output::screen()))
}

fn stop(session: &Session, request: &StopRequest) -> Result<()> {
    let asked = session.open_or_empty()?.stop_workers(request)?;
    if asked.is_empty() {
        let place = if request.host.is_some() { " there" } else { "" };
        session.remark(&format!("No worker of yours is running{place}."));
    }
    for WorkerSummary {
        worker,
        lost,
        running,
    } in &asked
    {
        let fate = match running.len() {
            _ if *lost => "is lost, and will leave if it comes back".to_owned(),
            0 => "is leaving".to_owned(),
            count => format!("will leave after {}", render::counted(count, "task")),
        };
        session.remark(&format!("Worker {} on {} {fate}", worker.pid, worker.host));
    }
    session.answer(&Vec::from_iter(asked.iter().map(json::worker)), String::new)
}
