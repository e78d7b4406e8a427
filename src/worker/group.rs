//! A command and its descendants, as one process group.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::guardian::Ward;
use super::spawn::{ChildEnds, spawn};

/// Reading the state of every process is costly, so it is done no more often than this.
const CENSUS_INTERVAL: Duration = Duration::from_millis(100);

pub struct Group {
    /// The command's own process id too.
    pub id: Pid,
    /// Readable once the command has exited, where the system offers such a descriptor.
    pub exit_notice: Option<OwnedFd>,
    exit: Option<ExitStatus>,
    /// A group that touches the terminal from the background is stopped as a whole, so its leader speaks for it.
    pub is_stopped: bool,
    ward: Ward,
    next_census: Instant,
}

impl Group {
    pub fn start(command: Command, ends: ChildEnds, ward: Ward) -> io::Result<Self> {
        let id = spawn(command, ends, &ward).inspect_err(|_| drop(ward.set(None)))?;
        Ok(Self { id, exit_notice: exit_notice(id), exit: None, is_stopped: false, ward, next_census: Instant::now() })
    }

    /// Learns whether the command has exited or stopped, without waiting.
    pub fn look(&mut self) -> io::Result<Option<ExitStatus>> {
        let mut raw = 0;
        // SAFETY: the call only fills in `raw`. nix's own cannot report a death by a real-time signal.
        let mut wait = || unsafe { libc::waitpid(self.id.as_raw(), &mut raw, libc::WNOHANG | libc::WUNTRACED) };
        if self.exit.is_none() && Errno::result(wait())? != 0 {
            self.exit = Some(ExitStatus::from_raw(raw)).filter(|status| status.stopped_signal().is_none());
            self.is_stopped = self.exit.is_none();
            self.exit_notice.take_if(|_| self.exit.is_some());
        }
        Ok(self.exit)
    }

    /// A stopped process heeds nothing but KILL, so the group is also continued.
    pub fn signal(&mut self, signal: Signal) {
        let _ = killpg(self.id, signal).and_then(|()| killpg(self.id, Signal::SIGCONT));
        self.is_stopped = false;
    }

    /// To be asked once the command has exited.
    pub fn is_gone(&mut self) -> bool {
        let is_census_due = Instant::now() >= self.next_census;
        if is_census_due {
            self.next_census = Instant::now() + CENSUS_INTERVAL;
        }
        killpg(self.id, None).is_err() || (is_census_due && has_only_zombies(self.id))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.ward.set(None);
    }
}

#[cfg(target_os = "linux")]
fn exit_notice(child: Pid) -> Option<OwnedFd> {
    use std::os::fd::FromRawFd;
    // SAFETY: the call takes no pointers, and what it returns is a new descriptor that nothing else owns.
    unsafe {
        let descriptor = libc::syscall(libc::SYS_pidfd_open, child.as_raw(), 0);
        i32::try_from(descriptor).ok().filter(|fd| *fd >= 0).map(|fd| OwnedFd::from_raw_fd(fd))
    }
}

#[cfg(not(target_os = "linux"))]
fn exit_notice(_: Pid) -> Option<OwnedFd> {
    None
}

/// In a container with no init process, nobody reaps orphans, and they stay in their group for ever.
fn has_only_zombies(group: Pid) -> bool {
    let is_living_member = |stat: String| {
        let mut fields = stat.rsplit_once(") ").map_or("", |(_, rest)| rest).split(' ');
        fields.next() != Some("Z") && fields.nth(1).and_then(|id| id.parse().ok()) == Some(group.as_raw())
    };
    std::fs::read_dir("/proc").is_ok_and(|processes| {
        let stats = processes.flatten().filter_map(|entry| std::fs::read(entry.path().join("stat")).ok());
        !stats.map(|stat| String::from_utf8_lossy(&stat).into_owned()).any(is_living_member)
    })
}
