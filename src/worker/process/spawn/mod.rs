//! Starting a command in a process group of its own.
//!
//! The child lists itself with the reaper before the exec, so there is no moment at which killing
//! the worker would leave it unguarded, and it takes back the original limit on open files.
//! `posix_spawn` can do neither. `fork` can, anywhere, and `vfork` does the same at twice the rate.

mod fork;
#[cfg(target_os = "linux")]
mod vfork;

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::sys::stat::{Mode, umask};
use nix::unistd::{AccessFlags, Pid, access};

use super::file_limit::Limits;
use super::reaper::ReaperEntry;

/// What to run.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// The whole environment, whose `PATH` is where the program is looked for.
    pub variables: Vec<(OsString, OsString)>,
    pub folder: Option<PathBuf>,
    pub umask: Option<Mode>,
}

#[cfg(target_os = "linux")]
impl Invocation {
    fn search_path(&self) -> Option<&OsStr> {
        let mut variables = self.variables.iter();
        variables.find_map(|(name, value)| (name == "PATH").then_some(&**value))
    }

    /// The same command as a shell runs it if the program is a script with no #! line. `None` if it
    /// is no text, such as a program for another processor.
    fn under_sh(&self) -> Option<Self> {
        use std::io::Read;
        let folder = self.folder.clone().unwrap_or_default();
        let script = find_program(&self.program, self.search_path(), &folder)?;
        let mut start = [0; 128];
        let length = std::fs::File::open(folder.join(&script))
            .ok()?
            .read(&mut start)
            .ok()?;
        let mut first_line = start[..length].iter().take_while(|byte| **byte != b'\n');
        first_line.all(|byte| *byte != 0).then(|| Self {
            program: "/bin/sh".into(),
            arguments: [vec!["--".into(), script.into()], self.arguments.clone()].concat(),
            ..self.clone()
        })
    }
}

impl Invocation {
    pub fn unset_variables(&mut self, names: impl IntoIterator<Item = &'static str>) {
        for name in names {
            self.variables.retain(|(other, _)| other != name);
        }
    }

    /// Each replaces a variable of the same name.
    pub fn set_variables(&mut self, variables: impl IntoIterator<Item = (&'static str, OsString)>) {
        for (name, value) in variables {
            self.unset_variables([name]);
            self.variables.push((name.into(), value));
        }
    }
}

/// What the child gets as stdin, stdout and stderr. It inherits those that are `None`.
pub type ChildEnds = [Option<OwnedFd>; 3];

pub struct Setup {
    pub ends: ChildEnds,
    pub reaper_entry: ReaperEntry,
    pub file_limits: Option<Limits>,
    pub umask: Option<Mode>,
}

impl Setup {
    /// Runs in the child, so it must not allocate, take a lock or panic.
    fn prepare_child(&self) -> io::Result<()> {
        self.reaper_entry.set(Some(std::process::id()))?;
        if let Some(limits) = self.file_limits {
            limits.apply()?;
        }
        if let Some(mask) = self.umask {
            umask(mask);
        }
        Ok(())
    }
}

pub fn spawn(invocation: &Invocation, setup: Setup) -> io::Result<Pid> {
    #[cfg(target_os = "linux")]
    if vfork::is_available() {
        return vfork::spawn(invocation, &setup).or_else(|cause| {
            let is_unknown_format = cause.raw_os_error() == Some(nix::libc::ENOEXEC);
            match is_unknown_format.then(|| invocation.under_sh()).flatten() {
                Some(script) => vfork::spawn(&script, &setup),
                None => Err(cause),
            }
        });
    }
    // This way goes through `execvp`, which hands a script with no #! line to `sh` itself.
    fork::spawn(invocation, setup)
}

/// The paths at which `program` may be, in the order in which they are tried.
fn candidates(program: &OsStr, search_path: Option<&OsStr>) -> Vec<PathBuf> {
    if program.as_bytes().contains(&b'/') {
        return vec![program.into()];
    }
    let folders = std::env::split_paths(search_path.unwrap_or("/bin:/usr/bin".as_ref()));
    folders.map(|folder| folder.join(program)).collect()
}

/// The file that `program` names, for a command that starts in `folder`.
pub fn find_program(
    program: &OsStr,
    search_path: Option<&OsStr>,
    folder: &Path,
) -> Option<PathBuf> {
    candidates(program, search_path).into_iter().find(|path| {
        let path = folder.join(path);
        path.is_file() && access(&path, AccessFlags::X_OK).is_ok()
    })
}
