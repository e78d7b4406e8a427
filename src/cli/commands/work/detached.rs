//! `--start`, and the worker that it leaves in the background.
//!
//! `submit` starts `work --detached` and reads its stderr. That either enters the register and
//! closes its stderr, or finds that another has just done so and exits, or prints an error.

use std::fs::File;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use clap::{Args, value_parser};
use nix::libc;

use super::trust::TrustFlags;
use crate::cli::{Session, session};
use crate::error::{Code, Error, OrCannot, Result};
use crate::model::{Name, Task, Wanted};
use crate::queue::{ExistingWorker, Heartbeat, Queue};
use crate::retry;
use crate::secrets::access::AccessFiles;
use crate::time::Timestamp;
use crate::worker::MOST_JOBS;

const STARTING: &str = "start a worker";

#[derive(Args)]
pub struct StartFlags {
    /// Start a worker in the background, unless one of yours serves the lane on this host
    #[arg(long)]
    pub start: bool,
    /// With --start, how many commands that worker runs at once [default: 1, or as it is]
    #[arg(long, short, value_name = "N", requires = "start")]
    #[arg(value_parser = value_parser!(u16).range(1..=i64::from(MOST_JOBS)))]
    jobs: Option<u16>,
    #[command(flatten)]
    trust: TrustFlags,
}

impl StartFlags {
    pub fn validate(&self) -> Result<()> {
        if self.start || self.trust.trust.is_empty() {
            return Ok(());
        }
        Err(
            Error::invalid("--trust is for the worker that --start starts")
                .hint("add --start, or give --trust to `claimq work --commands`"),
        )
    }

    /// Checks `--trust`. Call it before any change, so that a refusal leaves no task behind.
    pub fn check(&self, queue: &Queue) -> Result<()> {
        if self.start {
            self.trust.check(queue)?;
        }
        Ok(())
    }

    /// Sees to a worker for `task`, or without `--start` remarks that it has none.
    pub fn serve(&self, session: &Session, queue: &Queue, task: &Task) -> Result<()> {
        if self.start {
            return self.start_worker(session, queue, task.lane_name());
        }
        if session.is_watched() && task.pool().is_some() && queue.is_served(task) == Ok(false) {
            session
                .remark("No worker would take it: give --start, or run `claimq work --commands`.");
        }
        Ok(())
    }

    /// Starts a worker unless the lane has one, which `--jobs` then resizes.
    fn start_worker(&self, session: &Session, queue: &Queue, lane: &Name) -> Result<()> {
        let wanted = Wanted {
            lanes: vec![lane.clone()],
            ..Wanted::default()
        };
        let heartbeat = heartbeat(wanted, self.jobs);
        match retry::while_busy(|| queue.find_existing_worker(&heartbeat, self.jobs.is_some()))? {
            ExistingWorker::None => {
                // The worker has read these by the time that `launch` returns.
                let files = AccessFiles::for_stranger(queue.location(), session::key()?.as_ref())?;
                let mut command = self.worker_command(queue, lane)?;
                command.envs(files.variables());
                launch(command)
            }
            ExistingWorker::StartedByHand if self.jobs.is_some() => {
                session.remark(
                    "A worker that you started serves this lane, and it keeps its own --jobs.",
                );
                Ok(())
            }
            ExistingWorker::Detached | ExistingWorker::StartedByHand => Ok(()),
        }
    }

    fn worker_command(&self, queue: &Queue, lane: &Name) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe().or_cannot(STARTING)?);
        command.args(["work", "--commands", "--quiet"]);
        command.arg("--db").arg(queue.location().without_password());
        command.arg(format!("--detached={lane}"));
        if let Some(jobs) = self.jobs {
            command.arg(format!("--jobs={jobs}"));
        }
        for account in &self.trust.trust {
            command.arg(format!("--trust={account}"));
        }
        // The worker must keep no folder in use, and not pass for a part of the caller's own task.
        command.current_dir("/");
        for variable in ["CLAIMQ_ID", "CLAIMQ_TOKEN", "CLAIMQ_DB", "CLAIMQ_KEY"] {
            command.env_remove(variable);
        }
        Ok(command)
    }
}

/// Enters the new worker's own process in the register, and returns whether it is needed.
pub fn enlist(queue: &Queue, wanted: &Wanted, jobs: Option<u16>) -> Result<bool> {
    let heartbeat = heartbeat(wanted.clone(), jobs);
    if retry::while_busy(|| queue.enlist(&heartbeat, jobs.is_some()))? != ExistingWorker::None {
        return Ok(false);
    }
    let nowhere = File::options().write(true).open("/dev/null");
    nix::unistd::dup2_stderr(nowhere.or_cannot(STARTING)?).or_cannot(STARTING)?;
    Ok(true)
}

fn heartbeat(wanted: Wanted, jobs: Option<u16>) -> Heartbeat {
    Heartbeat {
        wanted,
        jobs: jobs.unwrap_or(1).into(),
        stays: true,
        detached: true,
        started_at: Timestamp::now(),
    }
}

fn launch(mut command: Command) -> Result<()> {
    keep_descriptors_from_children();
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    // SAFETY: between fork and exec this makes one system call.
    unsafe {
        command.pre_exec(|| {
            nix::unistd::setsid()?;
            Ok(())
        })
    };
    let mut complaint = String::new();
    if let Some(mut stderr) = command.spawn().or_cannot(STARTING)?.stderr {
        stderr.read_to_string(&mut complaint).or_cannot(STARTING)?;
    }
    match complaint.lines().next() {
        None => Ok(()),
        Some(line) => {
            let cause = line.trim_start_matches("error: ");
            Err(Error::new(Code::Io, format!("cannot {STARTING}: {cause}"))
                .hint("what you submitted is in the queue, and `claimq work --commands` runs it"))
        }
    }
}

/// The worker would keep the caller's pipes open, and its locks held, for as long as it lived.
fn keep_descriptors_from_children() {
    let Ok(entries) = std::fs::read_dir("/dev/fd") else {
        return;
    };
    for entry in entries.flatten() {
        if let Some(Ok(descriptor @ 3..)) = entry.file_name().to_str().map(str::parse::<i32>) {
            // SAFETY: the flag changes nothing for this process, whoever owns the descriptor.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}
