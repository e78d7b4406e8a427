//! What to run, and how its process is prepared.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::libc::rlim_t;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{AccessFlags, access};

use crate::secrets::Variables;
use crate::worker::process::reaper::ReaperEntry;

#[derive(Clone, Default)]
pub struct Invocation {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// The whole environment, whose `PATH` is where the program is looked for.
    pub variables: Variables,
    pub folder: Option<PathBuf>,
    pub umask: Option<Mode>,
    /// The command inherits this open file, and with it the file's lock.
    pub lock: Option<Arc<File>>,
}

/// What the child gets as stdin, stdout and stderr. It inherits each stream that is `None`.
pub type ChildEnds = [Option<OwnedFd>; 3];

pub struct ChildSetup {
    pub ends: ChildEnds,
    pub reaper_entry: ReaperEntry,
    pub file_limits: Option<(rlim_t, rlim_t)>,
    pub umask: Option<Mode>,
    pub lock: Option<Arc<File>>,
}

impl ChildSetup {
    /// Runs in the child, so it must not allocate, take a lock or panic.
    pub(super) fn prepare_child(&self) -> io::Result<()> {
        self.reaper_entry.set(Some(std::process::id()))?;
        if let Some((soft, hard)) = self.file_limits {
            setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?;
        }
        if let Some(mask) = self.umask {
            umask(mask);
        }
        if let Some(lock) = &self.lock {
            fcntl(lock, FcntlArg::F_SETFD(FdFlag::empty()))?;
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
