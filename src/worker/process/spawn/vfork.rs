//! A child that shares the worker's memory until the exec, as that of `posix_spawn` does.
//!
//! Four threads on two cores start `true` about 3,800 times a second this way, 3,200 times through
//! the standard library's `posix_spawn`, and 1,800 times through its `fork`.

use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use nix::errno::Errno;
use nix::libc;
use nix::sched::{CloneFlags, clone};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, signal};
use nix::sys::wait::waitpid;
use nix::unistd::{Pid, chdir, setpgid};

use super::invocation::{ChildSetup, Invocation, candidates, find_program};

/// An emulator such as qemu-user turns this kind of child into a copy, from which no error would
/// come back.
pub fn is_available() -> bool {
    static SHARES_MEMORY: OnceLock<bool> = OnceLock::new();
    *SHARES_MEMORY.get_or_init(|| {
        let mut is_shared = false;
        // SAFETY: the child only sets a flag.
        if let Ok(child) = unsafe { vfork(|| is_shared = true) } {
            let _ = waitpid(child, None);
        }
        is_shared
    })
}

pub fn spawn(invocation: &Invocation, setup: &ChildSetup) -> io::Result<Pid> {
    spawn_as_given(invocation, setup).or_else(|cause| match cause.raw_os_error() {
        Some(libc::ENOEXEC) => spawn_as_given(&under_sh(invocation).ok_or(cause)?, setup),
        _ => Err(cause),
    })
}

fn search_path(invocation: &Invocation) -> Option<&OsStr> {
    Some(invocation.variables.get(OsStr::new("PATH"))?)
}

/// The same command as a shell runs it if the program is a script with no #! line. Returns `None`
/// if the program is no text, such as one for another processor.
fn under_sh(invocation: &Invocation) -> Option<Invocation> {
    let folder = invocation.folder.clone().unwrap_or_default();
    let script = find_program(&invocation.program, search_path(invocation), &folder)?;
    let mut start = [0; 128];
    let mut file = File::open(folder.join(&script)).ok()?;
    let length = file.read(&mut start).ok()?;
    let mut first_line = start[..length].iter().take_while(|byte| **byte != b'\n');
    let before = ["--".into(), script.into()];
    first_line.all(|byte| *byte != 0).then(|| Invocation {
        program: "/bin/sh".into(),
        arguments: [&before[..], &invocation.arguments].concat(),
        ..invocation.clone()
    })
}

fn spawn_as_given(invocation: &Invocation, setup: &ChildSetup) -> io::Result<Pid> {
    let image = ExecArguments::of(invocation)?;
    let mut failure = None;
    // SAFETY: `replace_process` makes only system calls.
    let child = unsafe { vfork(|| failure = image.replace_process(setup).err()) }?;
    match failure {
        None => Ok(child),
        Some(cause) => {
            let _ = waitpid(child, None);
            Err(cause)
        }
    }
}

/// Returns once `child` has called exec or returned.
///
/// # Safety
///
/// `child` must use only a few small frames, and must not allocate, take a lock or panic.
unsafe fn vfork(mut child: impl FnMut()) -> nix::Result<Pid> {
    let mut stack = [0; 32 << 10];
    let child = Box::new(|| {
        child();
        127
    });
    let flags = CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK;
    // A handler that ran in the child would count the signal in the worker's memory.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: this thread is suspended for as long as the child uses its memory.
    let started = unsafe { clone(child, &mut stack, flags, Some(libc::SIGCHLD)) };
    let _ = mask.thread_set_mask();
    started
}

/// Texts with the array of pointers to them that `execve` takes.
struct Strings {
    texts: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new(texts: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let texts = texts.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let mut pointers = Vec::from_iter(texts.iter().map(|text| text.as_ptr()));
        pointers.push(std::ptr::null());
        Ok(Self { texts, pointers })
    }
}

/// Everything that the child needs, allocated before it starts.
struct ExecArguments {
    /// Where the program may be, in the order of `PATH`.
    paths: Strings,
    arguments: Strings,
    variables: Strings,
    folder: Option<CString>,
}

impl ExecArguments {
    fn of(invocation: &Invocation) -> io::Result<Self> {
        let bytes = |text: &OsStr| text.as_bytes().to_vec();
        let paths = candidates(&invocation.program, search_path(invocation));
        let words = std::iter::once(&invocation.program).chain(&invocation.arguments);
        let variables = invocation.variables.iter();
        let assignments =
            variables.map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat());
        let folder = invocation.folder.as_ref().map(|path| bytes(path.as_ref()));
        Ok(Self {
            paths: Strings::new(paths.iter().map(|path| bytes(path.as_ref())))?,
            arguments: Strings::new(words.map(|word| bytes(word)))?,
            variables: Strings::new(assignments)?,
            folder: folder.map(CString::new).transpose()?,
        })
    }

    /// Runs in the child, so it must not allocate, take a lock or panic.
    fn replace_process(&self, setup: &ChildSetup) -> io::Result<Infallible> {
        setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
        for (end, number) in setup.ends.iter().zip(0..) {
            if let Some(end) = end {
                // SAFETY: the descriptor is open, and the child has its own table of them.
                Errno::result(unsafe { libc::dup2(end.as_raw_fd(), number) })?;
            }
        }
        setup.prepare_child()?;
        if let Some(folder) = &self.folder {
            chdir(folder.as_c_str())?;
        }
        reset_signals()?;
        let (arguments, variables) = (&self.arguments.pointers, &self.variables.pointers);
        let mut cause = Errno::ENOENT;
        for path in &self.paths.texts {
            // SAFETY: each array ends with a null pointer.
            unsafe { libc::execve(path.as_ptr(), arguments.as_ptr(), variables.as_ptr()) };
            match Errno::last() {
                Errno::ENOENT | Errno::ENOTDIR => {}
                Errno::EACCES => cause = Errno::EACCES,
                other => return Err(other.into()),
            }
        }
        Err(cause.into())
    }
}

fn reset_signals() -> nix::Result<()> {
    use Signal::{SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGTSTP};
    // SAFETY: no handler is installed.
    unsafe {
        signal(SIGPIPE, SigHandler::SigDfl)?;
        // Ignoring a signal discards one that came while the child was still in the worker's group.
        for caught in [SIGINT, SIGTERM, SIGHUP, SIGTSTP] {
            if !matches!(signal(caught, SigHandler::SigIgn)?, SigHandler::SigIgn) {
                signal(caught, SigHandler::SigDfl)?;
            }
        }
    }
    SigSet::empty().thread_set_mask()
}
