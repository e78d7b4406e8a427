//! The way that works on any Unix.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::unistd::Pid;

use super::ChildEnds;
use crate::worker::guardian::Ward;

pub fn spawn(mut command: Command, ends: ChildEnds, ward: &Ward) -> io::Result<Pid> {
    let ([stdin, stdout, stderr], ward) = (ends.map(|end| end.map_or_else(Stdio::inherit, Stdio::from)), ward.clone());
    command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
    // SAFETY: between fork and exec this makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(move || ward.set(Some(std::process::id()))) };
    command.spawn().map(|child| Pid::from_raw(child.id().cast_signed()))
}
