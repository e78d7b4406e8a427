//! The worker that `submit --start` leaves in the background.
//!
//! `submit` starts `work --detached` and reads its stderr. That either enters the register and
//! closes its stderr, or finds that another has just done so and exits, or prints an error.

use std::fs::File;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::libc;

use super::trust::TrustFlags;
use crate::cli::{Session, session};
use crate::error::{Code, Error, OrCannot, Result};
use crate::model::{Name, Wanted};
use crate::queue::{ExistingWorker, Heartbeat, Queue};
use crate::retry;
use crate::secrets::access::AccessFiles;
use crate::time::Timestamp;

const STARTING: &str = "start a worker";

/// Sees to a worker for tasks that are in the queue. With `jobs`, an existing worker is resized.
pub fn start_detached(
    session: &Session,
    queue: &Queue,
    lane: &Name,
    jobs: Option<u16>,
    trust: &TrustFlags,
) -> Result<()> {
    let wanted = Wanted {
        lanes: vec![lane.clone()],
        ..Wanted::default()
    };
    let heartbeat = heartbeat(wanted, jobs);
    match retry::while_busy(|| queue.find_existing_worker(&heartbeat, jobs.is_some()))? {
        ExistingWorker::None => {
            // The worker has read these by the time that `launch` returns.
            let files = AccessFiles::for_stranger(queue.location(), session::key()?.as_ref())?;
            let mut command = worker_command(queue, lane, jobs, trust)?;
            command.envs(files.variables());
            launch(command)
        }
        ExistingWorker::StartedByHand if jobs.is_some() => {
            session
                .remark("A worker that you started serves this lane, and it keeps its own --jobs.");
            Ok(())
        }
        ExistingWorker::Detached | ExistingWorker::StartedByHand => Ok(()),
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

fn worker_command(
    queue: &Queue,
    lane: &Name,
    jobs: Option<u16>,
    trust: &TrustFlags,
) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe().or_cannot(STARTING)?);
    command.args(["work", "--commands", "--quiet"]);
    command.arg("--db").arg(queue.location().without_password());
    command.arg(format!("--detached={lane}"));
    if let Some(jobs) = jobs {
        command.arg(format!("--jobs={jobs}"));
    }
    for account in &trust.trust {
        command.arg(format!("--trust={account}"));
    }
    // The worker must keep no folder in use, and not pass for a part of the caller's own task.
    command.current_dir("/");
    for variable in ["CLAIMQ_ID", "CLAIMQ_TOKEN", "CLAIMQ_DB", "CLAIMQ_KEY"] {
        command.env_remove(variable);
    }
    Ok(command)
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
