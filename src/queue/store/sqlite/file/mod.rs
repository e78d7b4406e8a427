//! The queue's file, as the file system sees it.
//!
//! `open` connects to it, and `format` brings it up to date. Before that, `placement` refuses a
//! file whose locks would not keep writers apart. `side_files` makes the files that lie beside it,
//! one of which `side_lock` queues on. `sharing` gives them all to a group, and `backup` copies it.
//! `bells` wake the processes that wait for a commit, and the `reserve` keeps room for a purge.
//!
//! Nothing here opens the file while SQLite has it open: closing a descriptor of it would drop
//! SQLite's locks.

mod backup;
#[cfg(target_os = "linux")]
mod bells;
pub mod format;
mod mounts;
pub mod open;
mod placement;
pub mod reserve;
mod sharing;
mod side_files;
mod side_lock;

use std::fs::{self, Metadata, OpenOptions, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

pub use self::backup::write_whole;
use self::side_files::{SideFile, folder_of};
use self::side_lock::{SideLock, SideLockGuard};
use super::failure;
use crate::error::{Code, Error, OrCannot, Result};
use crate::hint::{Suggest, cli_only};

pub struct QueueFile {
    /// The path is absolute and free of symbolic links, so that every process finds the same side
    /// files and SQLite sees no URI.
    pub path: PathBuf,
    pub metadata: Metadata,
    side_lock: SideLock,
    /// The listener for `bells` is started on first use.
    #[cfg(target_os = "linux")]
    listener: std::cell::RefCell<Option<nix::Result<nix::sys::inotify::Inotify>>>,
}

/// An empty file counts as missing, because `mktemp` and an interrupted creation both leave one.
pub fn is_missing(path: &Path) -> bool {
    match path.metadata() {
        Ok(found) => found.is_file() && found.len() == 0,
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}

pub fn no_queue(path: &Path) -> Error {
    let create = Suggest::Add.hint() + " or " + cli_only("init").hint();
    Error::not_found(format!("there is no queue at {}", path.display()))
        .hint("check --db and CLAIMQ_DB, or create one with " + create)
}

impl QueueFile {
    pub fn existing(path: &Path) -> Result<Self> {
        let opening = format!("open {}", path.display());
        let path = path.canonicalize().or_cannot(&opening)?;
        let metadata = path.metadata().or_cannot(&opening)?;
        if !metadata.is_file() {
            return Err(failure::foreign("it is a folder or a device").at(path.display()));
        }
        // SQLite would take a file of one byte for an empty one, and overwrite it.
        if metadata.len() == 1 {
            return Err(failure::foreign("it is too short").at(path.display()));
        }
        placement::require_local(folder_of(&path))?;
        placement::require_sole_name(&path, &metadata)?;
        require_writable(folder_of(&path))?;
        // A reader would leave side files that the writers cannot open.
        if let Err(cause) = access(&path, AccessFlags::R_OK | AccessFlags::W_OK) {
            let fault = format!(
                "cannot open {} for writing: {}",
                path.display(),
                cause.desc()
            );
            return Err(Error::new(Code::Io, fault).hint(
                "even looking at a queue needs write permission; its owner shares it with \
                 `claimq init --group`",
            ));
        }
        Ok(Self {
            side_lock: SideLock::new(&path),
            path,
            metadata,
            #[cfg(target_os = "linux")]
            listener: Default::default(),
        })
    }

    pub fn wal_bytes(&self) -> u64 {
        (SideFile::Wal.of(&self.path).metadata()).map_or(0, |wal| wal.len())
    }

    /// Waits until this process may write.
    pub fn take_side_lock(&self, timeout: Duration) -> Result<SideLockGuard> {
        self.side_lock.acquire(timeout)
    }

    /// Makes an empty file that only its owner can read, unless there is a file already.
    pub fn create(path: &Path, timeout: Duration) -> Result<()> {
        let folder = folder_of(path);
        if folder
            .metadata()
            .is_err_and(|error| error.kind() == ErrorKind::NotFound)
        {
            return Err(Error::not_found(format!(
                "the folder of {} does not exist",
                path.display()
            ))
            .hint(
                "check --db and CLAIMQ_DB, or create the folder with " + cli_only("init").hint(),
            ));
        }
        placement::require_local(folder)?;
        require_writable(folder)?;
        let _turn = SideLock::new(path).acquire(timeout)?;
        if !path.exists() {
            // A process that still has a deleted queue open keeps its side files alive.
            for side_file in [SideFile::Wal, SideFile::Shm] {
                let _ = fs::remove_file(side_file.of(path));
            }
        }
        let creating = format!("create {}", path.display());
        let file = OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)
            .or_cannot(&creating)?;
        let found = file.metadata().or_cannot(&creating)?;
        if found.len() == 0 && found.uid() == nix::unistd::geteuid().as_raw() {
            file.set_permissions(Permissions::from_mode(0o600))
                .or_cannot(&creating)?;
        }
        Ok(())
    }

    pub fn is_same_as(&self, other: &Path) -> bool {
        other
            .metadata()
            .is_ok_and(|now| (now.dev(), now.ino()) == (self.metadata.dev(), self.metadata.ino()))
    }

    /// Writes to a file that has lost its name would be acknowledged, and then seen by nobody.
    pub fn require_in_place(&self) -> Result<()> {
        if self.is_same_as(&self.path) {
            return Ok(());
        }
        Err(Error::new(
            Code::Io,
            format!(
                "{} was deleted or replaced while it was open",
                self.path.display()
            ),
        )
        .hint("start this command again, and stop every worker before you move a queue"))
    }
}

/// Without inotify, a process that waits must poll.
#[cfg(not(target_os = "linux"))]
impl QueueFile {
    pub fn ring(&self, _: &crate::queue::store::bells::Bells) {}

    pub fn listen(&self, _: &crate::queue::store::bells::Bells) -> crate::queue::store::BellState {
        crate::queue::store::BellState::Inaudible
    }
}

fn require_writable(folder: &Path) -> Result<()> {
    access(folder, AccessFlags::W_OK).map_err(|cause| {
        let fault = format!(
            "cannot write to the folder {}: {}",
            folder.display(),
            cause.desc()
        );
        let need = match cause {
            Errno::EROFS => {
                "the sandbox or mount must allow writes to the folder; \
                 `claimq agent add` prints the setting for a sandbox"
            }
            _ => "every user needs write permission on it",
        };
        Error::new(Code::Io, fault).hint(format!(
            "the queue keeps side files there while it is open, so {need}"
        ))
    })
}
