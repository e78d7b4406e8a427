//! A command and its descendants, as one process group.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::guardian::Ward;

/// Reading the state of every process is costly, so it is done no more often than this.
const CENSUS_INTERVAL: Duration = Duration::from_millis(100);

pub struct Group {
    pub leader: Child,
    /// Readable once the leader has exited, where the system offers such a descriptor.
    pub exit_notice: Option<OwnedFd>,
    ward: Ward,
    next_census: Instant,
}

impl Group {
    pub fn spawn(mut command: Command, ward: Ward) -> io::Result<Self> {
        let own_ward = ward.clone();
        // The child lists itself, so there is no moment at which killing the worker would leave it unguarded.
        // SAFETY: between fork and exec this makes two system calls, and neither allocates nor takes a lock.
        unsafe { command.process_group(0).pre_exec(move || own_ward.set(Some(std::process::id()))) };
        let leader = command.spawn().inspect_err(|_| drop(ward.set(None)))?;
        Ok(Self { exit_notice: exit_notice(&leader), leader, ward, next_census: Instant::now() })
    }

    pub fn id(&self) -> Pid {
        Pid::from_raw(self.leader.id().cast_signed())
    }

    /// A stopped process heeds nothing but KILL, so the group is also continued.
    pub fn signal(&self, signal: Signal) {
        let _ = killpg(self.id(), signal).and_then(|()| killpg(self.id(), Signal::SIGCONT));
    }

    /// To be asked once the leader has been reaped.
    pub fn is_gone(&mut self) -> bool {
        let is_census_due = Instant::now() >= self.next_census;
        if is_census_due {
            self.next_census = Instant::now() + CENSUS_INTERVAL;
        }
        killpg(self.id(), None).is_err() || (is_census_due && has_only_zombies(self.id()))
    }

    /// A group that touches the terminal from the background is stopped as a whole, so the leader speaks for it.
    pub fn is_stopped(&self) -> bool {
        let flags = libc::WSTOPPED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: all zeros is a valid `siginfo_t`, and with these flags the call only fills it in.
        unsafe {
            let mut found: libc::siginfo_t = std::mem::zeroed();
            libc::waitid(libc::P_PID, self.leader.id(), &mut found, flags) == 0 && found.si_code == libc::CLD_STOPPED
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.ward.set(None);
    }
}

#[cfg(target_os = "linux")]
fn exit_notice(child: &Child) -> Option<OwnedFd> {
    use std::os::fd::FromRawFd;
    // SAFETY: the call takes no pointers, and what it returns is a new descriptor that nothing else owns.
    unsafe {
        let descriptor = libc::syscall(libc::SYS_pidfd_open, child.id(), 0);
        i32::try_from(descriptor).ok().filter(|fd| *fd >= 0).map(|fd| OwnedFd::from_raw_fd(fd))
    }
}

#[cfg(not(target_os = "linux"))]
fn exit_notice(_: &Child) -> Option<OwnedFd> {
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
