//! What to run, and how its process is prepared.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::sys::stat::{Mode, umask};
use nix::unistd::{AccessFlags, access};

use crate::worker::process::file_limit::Limits;
use crate::worker::process::reaper::ReaperEntry;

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
    pub(super) fn search_path(&self) -> Option<&OsStr> {
        let mut variables = self.variables.iter();
        variables.find_map(|(name, value)| (name == "PATH").then_some(&**value))
    }

    /// The same command as a shell runs it if the program is a script with no #! line. `None` if it
    /// is no text, such as a program for another processor.
    pub(super) fn under_sh(&self) -> Option<Self> {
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

    /// Sets the variables, each in place of any of the same name.
    pub fn set_variables(&mut self, variables: impl IntoIterator<Item = (&'static str, OsString)>) {
        for (name, value) in variables {
            self.unset_variables([name]);
            self.variables.push((name.into(), value));
        }
    }
}

/// What the child gets as stdin, stdout and stderr. It inherits those that are `None`.
pub type ChildEnds = [Option<OwnedFd>; 3];

pub struct ChildSetup {
    pub ends: ChildEnds,
    pub reaper_entry: ReaperEntry,
    pub file_limits: Option<Limits>,
    pub umask: Option<Mode>,
}

impl ChildSetup {
    /// Runs in the child, so it must not allocate, take a lock or panic.
    pub(super) fn prepare_child(&self) -> io::Result<()> {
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

/// The paths at which `program` may be, in the order in which they are tried.
pub(super) fn candidates(program: &OsStr, search_path: Option<&OsStr>) -> Vec<PathBuf> {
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
