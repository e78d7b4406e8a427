//! A command and its descendants, as one process group.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::procfs;
use super::reaper::ReaperEntry;
use super::spawn::{ChildSetup, Invocation, spawn};

/// Reading the state of every process is costly, so it is done no more often than this.
const CENSUS_INTERVAL: Duration = Duration::from_millis(100);

pub struct ProcessGroup {
    /// The group's id, which is also the process id of the command.
    pub id: Pid,
    /// A descriptor that is readable once the command has exited, where the system offers one.
    pub exit_notice: Option<OwnedFd>,
    exit: Option<ExitStatus>,
    /// A group that touches the terminal from the background is stopped as a whole, so its leader
    /// speaks for it.
    pub stopped_by: Option<Signal>,
    reaper_entry: ReaperEntry,
    next_census: Instant,
}

impl ProcessGroup {
    pub fn start(invocation: &Invocation, setup: ChildSetup) -> io::Result<Self> {
        let reaper_entry = setup.reaper_entry.clone();
        let id = spawn(invocation, setup).inspect_err(|_| {
            let _ = reaper_entry.set(None);
        })?;
        Ok(Self {
            id,
            exit_notice: exit_notice(id),
            exit: None,
            stopped_by: None,
            reaper_entry,
            next_census: Instant::now(),
        })
    }

    /// Learns whether the command has exited or stopped, without waiting.
    pub fn look(&mut self) -> io::Result<Option<ExitStatus>> {
        if self.exit.is_some() {
            return Ok(self.exit);
        }
        let (mut raw, options) = (0, libc::WNOHANG | libc::WUNTRACED);
        // SAFETY: it only fills in `raw`. nix's own cannot report a death by a real-time signal.
        let changed = unsafe { libc::waitpid(self.id.as_raw(), &mut raw, options) };
        if Errno::result(changed)? == 0 {
            return Ok(None);
        }
        let status = ExitStatus::from_raw(raw);
        match status.stopped_signal() {
            Some(number) => self.stopped_by = Signal::try_from(number).ok(),
            None => (self.exit, self.exit_notice, self.stopped_by) = (Some(status), None, None),
        }
        Ok(self.exit)
    }

    /// A stopped process heeds nothing but KILL, so the group is also continued.
    pub fn signal(&mut self, signal: Signal) {
        let _ = killpg(self.id, signal);
        self.resume();
    }

    pub fn suspend(&self) {
        let _ = killpg(self.id, Signal::SIGSTOP);
    }

    pub fn resume(&mut self) {
        let _ = killpg(self.id, Signal::SIGCONT);
        self.stopped_by = None;
    }

    /// Whether the group has no members, or only zombies. Ask only after the command has exited.
    pub fn is_gone(&mut self) -> bool {
        if killpg(self.id, None).is_err() {
            return true;
        }
        if Instant::now() < self.next_census {
            return false;
        }
        self.next_census = Instant::now() + CENSUS_INTERVAL;
        procfs::has_only_zombies(Path::new("/proc"), self.id)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = self.reaper_entry.set(None);
    }
}

#[cfg(target_os = "linux")]
fn exit_notice(child: Pid) -> Option<OwnedFd> {
    use std::os::fd::FromRawFd;
    // SAFETY: it takes no pointers, and returns a new descriptor that nothing else owns.
    unsafe {
        let descriptor = libc::syscall(libc::SYS_pidfd_open, child.as_raw(), 0);
        (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as i32))
    }
}

#[cfg(not(target_os = "linux"))]
fn exit_notice(_: Pid) -> Option<OwnedFd> {
    None
}
