//! With a `pre_exec` step, `Command` falls back to `fork`, which halves a worker's rate. This child shares the
//! worker's memory until the exec, as that of `posix_spawn` does.

use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use nix::errno::Errno;
use nix::libc;
use nix::sched::{CloneFlags, clone};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, signal};
use nix::unistd::Pid;

use super::ChildEnds;
use crate::worker::guardian::Ward;

pub fn spawn(command: Command, ends: ChildEnds, ward: &Ward) -> io::Result<Pid> {
    let image = Image::of(&command)?;
    let (mut stack, mut failure) = ([0; 32 << 10], None);
    let child = Box::new(|| {
        failure = image.replace_process(&ends, ward).err();
        127
    });
    // A handler that ran in the child would count the signal in the worker's memory.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: this thread is suspended until the child has called exec or exited, and until then the child makes only
    // system calls, in a few small frames of its own stack.
    let started =
        unsafe { clone(child, &mut stack, CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK, Some(libc::SIGCHLD)) };
    let _ = mask.thread_set_mask();
    match (started?, failure) {
        (pid, None) => Ok(pid),
        (pid, Some(cause)) => {
            let _ = nix::sys::wait::waitpid(pid, None);
            Err(cause)
        }
    }
}

/// Texts with the array of pointers to them that `execve` takes.
struct Strings {
    _texts: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new(texts: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let texts = texts.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { pointers: texts.iter().map(|text| text.as_ptr()).chain([std::ptr::null()]).collect(), _texts: texts })
    }
}

/// Everything that the child needs, allocated before it starts.
struct Image {
    paths: Strings,
    arguments: Strings,
    variables: Strings,
}

impl Image {
    fn of(command: &Command) -> io::Result<Self> {
        let (program, bytes) = (command.get_program(), |text: &OsStr| text.as_bytes().to_vec());
        let folders = match program.as_bytes().contains(&b'/') {
            true => "".into(),
            false => std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into()),
        };
        let assignment = |name: &OsStr, value: &OsStr| [name.as_bytes(), b"=", value.as_bytes()].concat();
        let inherited = std::env::vars_os().filter(|(name, _)| command.get_envs().all(|(own, _)| own != name));
        let own = command.get_envs().filter_map(|(name, value)| Some(assignment(name, value?)));
        Ok(Self {
            paths: Strings::new(std::env::split_paths(&folders).map(|folder| bytes(folder.join(program).as_os_str())))?,
            arguments: Strings::new([program].into_iter().chain(command.get_args()).map(bytes))?,
            variables: Strings::new(inherited.map(|(name, value)| assignment(&name, &value)).chain(own))?,
        })
    }

    /// Runs in the child, so it must not allocate, take a lock or panic.
    fn replace_process(&self, ends: &ChildEnds, ward: &Ward) -> io::Result<Infallible> {
        nix::unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
        ward.set(Some(std::process::id()))?;
        // SAFETY: the descriptors are open, no handler is installed, and each array ends with a null pointer.
        unsafe {
            for (end, number) in ends.iter().zip(0..) {
                end.as_ref().map_or(Ok(0), |end| Errno::result(libc::dup2(end.as_raw_fd(), number)))?;
            }
            for caught in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGPIPE] {
                signal(caught, SigHandler::SigDfl)?;
            }
            if matches!(signal(Signal::SIGHUP, SigHandler::SigDfl)?, SigHandler::SigIgn) {
                signal(Signal::SIGHUP, SigHandler::SigIgn)?;
            }
            SigSet::empty().thread_set_mask()?;
            // Unlike `execvp`, this never hands a file with no #! line to a shell.
            let mut cause = Errno::ENOENT;
            for path in self.paths.pointers.iter().filter(|path| !path.is_null()) {
                libc::execve(*path, self.arguments.pointers.as_ptr(), self.variables.pointers.as_ptr());
                match Errno::last() {
                    Errno::ENOENT | Errno::ENOTDIR => {}
                    Errno::EACCES => cause = Errno::EACCES,
                    other => return Err(other.into()),
                }
            }
            Err(cause.into())
        }
    }
}
