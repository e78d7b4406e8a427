//! Starting claimq again, as a process that outlives this one.
//!
//! The starter reads the new process's stderr. That either calls `detach` once it is under way, or
//! exits, with or without an error.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::libc;

use super::key::key;
use crate::error::{Code, Error, OrCannot, Result};
use crate::queue::Queue;
use crate::secrets::access::AccessFiles;
use crate::secrets::slot_locks;
use crate::worker::find_program;

const STARTING: &str = "start claimq in the background";

/// Starts claimq on `queue`, as the same account, with the arguments that `prepare` adds. Returns the
/// id of its process.
pub fn start(queue: &Queue, prepare: impl FnOnce(&mut Command)) -> Result<u32> {
    // An upgrade may have replaced the program's file since this process started.
    let program = std::env::current_exe().ok().filter(|path| path.exists());
    let mut command = Command::new(program.unwrap_or("/proc/self/exe".into()));
    command.arg("--db").arg(queue.location().without_password());
    // It must keep no folder in use, and not pass for a part of the caller's own task.
    command.current_dir("/");
    for variable in ["CLAIMQ_ID", "CLAIMQ_TOKEN", "CLAIMQ_DB", "CLAIMQ_KEY"] {
        command.env_remove(variable);
    }
    command.env_remove(slot_locks::VARIABLE);
    // The process has read these files by the time that it closes its stderr.
    let files = AccessFiles::for_stranger(queue.location(), key()?.as_ref())?;
    command.envs(files.variables());
    command.stdin(Stdio::null());
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    prepare(&mut command);
    let (pid, complaint) = launch(command).or_cannot(STARTING)?;
    match complaint.lines().next() {
        None => Ok(pid),
        Some(line) => Err(cannot_start(line.trim_start_matches("error: "))),
    }
}

pub fn cannot_start(cause: &str) -> Error {
    Error::new(Code::Io, format!("cannot {STARTING}: {cause}"))
}

/// Tells the starter that this process is under way.
pub fn detach() -> Result<()> {
    let nowhere = File::options().write(true).open("/dev/null");
    nix::unistd::dup2_stderr(nowhere.or_cannot(STARTING)?).or_cannot(STARTING)
}

fn launch(mut command: Command) -> io::Result<(u32, String)> {
    // The process would keep the caller's pipes open, and its locks held, for as long as it lived.
    let inherited = open_descriptors();
    // SAFETY: between fork and exec this makes only system calls.
    unsafe {
        command.pre_exec(move || {
            for descriptor in &inherited {
                libc::fcntl(*descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            nix::unistd::setsid()?;
            Ok(())
        })
    };
    let (mut child, mut complaint) = (command.spawn()?, String::new());
    if let Some(mut stderr) = child.stderr.take() {
        stderr.read_to_string(&mut complaint)?;
    }
    let pid = child.id();
    // A starter that lives on must leave no zombie. One that has no thread to spare loses only that.
    let _ = std::thread::Builder::new().spawn(move || child.wait());
    Ok((pid, complaint))
}

fn open_descriptors() -> Vec<i32> {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    numbers.filter(|descriptor| *descriptor > 2).collect()
}

/// The path by which cron or an agent's client is to start claimq. A link on `PATH` outlives an upgrade,
/// and the versioned file that it points to may not.
pub fn own_path() -> Result<PathBuf> {
    let own = std::env::current_exe().or_cannot("find claimq's own path")?;
    let search_path = std::env::var_os("PATH");
    let on_path = find_program(OsStr::new("claimq"), search_path.as_deref(), Path::new(""));
    let is_own =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().ok() == Some(own.clone());
    Ok(on_path.filter(is_own).unwrap_or(own))
}
