//! The way that works on any Unix.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::unistd::Pid;

use super::invocation::{ChildSetup, Invocation};

pub fn spawn(invocation: &Invocation, mut setup: ChildSetup) -> io::Result<Pid> {
    let ends = std::mem::take(&mut setup.ends);
    let [stdin, stdout, stderr] = ends.map(|end| end.map_or_else(Stdio::inherit, Stdio::from));
    let mut command = Command::new(&invocation.program);
    command
        .args(&invocation.arguments)
        .env_clear()
        .envs(invocation.variables.iter().cloned())
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr)
        .process_group(0);
    if let Some(folder) = &invocation.folder {
        command.current_dir(folder);
    }
    // SAFETY: between fork and exec this makes only system calls.
    unsafe { command.pre_exec(move || setup.prepare_child()) };
    Ok(Pid::from_raw(command.spawn()?.id().cast_signed()))
}
