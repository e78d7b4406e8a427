//! The limit on open files, which a worker with many slots would reach.
//!
//! The worker raises its own, and gives its commands the one that it was started with, since a
//! program that uses `select` breaks on a descriptor past 1,023.

use nix::libc::rlim_t;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// This many are kept for the queue, its side files, the reaper, and a command that is starting.
const RESERVED_FILES: rlim_t = 32;
/// A command needs three pipes, the notice of its exit, and a file for its output.
const FILES_PER_COMMAND: rlim_t = 5;
/// While a command starts, the other end of each pipe is open too.
const FILES_PER_STARTING_COMMAND: rlim_t = 10;

#[derive(Default)]
pub struct FileLimit {
    /// The soft and hard limits that this process started with, if they were raised.
    pub(super) original: Option<(rlim_t, rlim_t)>,
    /// Whether commands must start one by one, for want of room to start all at once.
    pub(super) is_tight: bool,
    /// How few commands fit, and a warning that says so, if even the raised limit is too low.
    pub shortage: Option<(usize, String)>,
}

impl FileLimit {
    pub fn raise_for(commands: usize) -> Self {
        let ample = RESERVED_FILES + FILES_PER_STARTING_COMMAND * commands as rlim_t;
        let (soft, hard) = match getrlimit(Resource::RLIMIT_NOFILE) {
            Ok((soft, hard)) if soft < ample => (soft, hard),
            _ => return Self::default(),
        };
        let raised = ample.min(hard);
        let limit = setrlimit(Resource::RLIMIT_NOFILE, raised, hard).map_or(soft, |()| raised);
        let most = (limit.saturating_sub(RESERVED_FILES) / FILES_PER_COMMAND).max(1) as usize;
        let warning = format!(
            "the limit of {limit} open files (ulimit -Hn) allows only {most} commands at once"
        );
        Self {
            original: Some((soft, hard)),
            is_tight: limit < ample,
            shortage: (most < commands).then_some((most, warning)),
        }
    }
}
