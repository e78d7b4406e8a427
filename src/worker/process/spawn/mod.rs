//! Starting a command in a process group of its own.
//!
//! The child lists itself with the reaper before the exec, so there is no moment at which killing
//! the worker would leave it unguarded, and it takes back the original limit on open files.
//! `posix_spawn` can do neither. `fork` can, anywhere, and `vfork` does the same at twice the rate.

mod invocation;
#[cfg(target_os = "linux")]
mod vfork;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::unistd::Pid;

pub use self::invocation::{ChildEnds, ChildSetup, Invocation, find_program};

pub fn spawn(invocation: &Invocation, mut setup: ChildSetup) -> io::Result<Pid> {
    #[cfg(target_os = "linux")]
    if vfork::is_available() {
        return vfork::spawn(invocation, &setup);
    }
    // This way goes through `execvp`, which hands a script with no #! line to `sh` itself.
    let ends = std::mem::take(&mut setup.ends);
    let [stdin, stdout, stderr] = ends.map(|end| end.map_or_else(Stdio::inherit, Stdio::from));
    let mut command = Command::new(&invocation.program);
    command
        .args(&invocation.arguments)
        .env_clear()
        .envs(&invocation.variables)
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
