//! The limit on open files, which a worker with many slots would reach.
//!
//! The worker raises its own, and gives its commands the one that it was started with, since a
//! program that uses `select` breaks on a descriptor past 1,023.

use std::sync::{Mutex, MutexGuard};

use nix::libc::rlim_t;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// The queue, its side files, the reaper, and a command that is being started.
const RESERVED_FILES: rlim_t = 32;
/// A command needs three pipes, the notice of its exit, and a file for its output.
const FILES_PER_COMMAND: rlim_t = 5;
/// While a command starts, the other end of each pipe is open too.
const FILES_PER_STARTING_COMMAND: rlim_t = 10;

#[derive(Clone, Copy)]
pub struct Limits {
    soft: rlim_t,
    hard: rlim_t,
}

impl Limits {
    /// This is one system call, so a child can make it between fork and exec.
    pub fn apply(self) -> nix::Result<()> {
        setrlimit(Resource::RLIMIT_NOFILE, self.soft, self.hard)
    }
}

#[derive(Default)]
pub struct FileLimit {
    /// The limits from before, if they were raised.
    pub(super) original: Option<Limits>,
    /// How few commands fit, if even the raised limit is too low.
    pub shortage: Option<FileShortage>,
    /// A lock that starts commands one by one, if there is no room to start all at once.
    starting: Option<Mutex<()>>,
}

#[derive(Clone, Copy)]
pub struct FileShortage {
    pub limit: rlim_t,
    pub most_commands: usize,
}

impl FileLimit {
    pub fn raise_for(commands: usize) -> Self {
        let ample = RESERVED_FILES + FILES_PER_STARTING_COMMAND * commands as rlim_t;
        let (soft, hard) = match getrlimit(Resource::RLIMIT_NOFILE) {
            Ok((soft, hard)) if soft < ample => (soft, hard),
            _ => return Self::default(),
        };
        let raised = Limits {
            soft: ample.min(hard),
            hard,
        };
        let limit = match raised.apply() {
            Ok(()) => raised.soft,
            Err(_) => soft,
        };
        let most_commands =
            (limit.saturating_sub(RESERVED_FILES) / FILES_PER_COMMAND).max(1) as usize;
        Self {
            original: Some(Limits { soft, hard }),
            shortage: (most_commands < commands).then_some(FileShortage {
                limit,
                most_commands,
            }),
            starting: (limit < ample).then(Mutex::default),
        }
    }

    /// Returns a guard to hold while a command starts.
    pub(super) fn room_to_start(&self) -> Option<MutexGuard<'_, ()>> {
        self.starting.as_ref()?.lock().ok()
    }
}
