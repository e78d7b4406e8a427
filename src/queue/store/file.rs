//! The queue's file, as the file system sees it.
//!
//! Nothing here opens the file while SQLite has it open: closing any descriptor of it would drop SQLite's locks.

use std::fs::{self, Metadata, OpenOptions, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::failure;
use super::side_lock::SideLock;
use crate::error::{Attempt, Code, Error, Result};

pub const SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-lock"];

pub struct QueueFile {
    /// Absolute and free of links, so that every process finds the same side files and SQLite sees no URI.
    pub path: PathBuf,
    pub side_lock: SideLock,
    pub metadata: Metadata,
}

pub fn side_file(queue: &Path, suffix: &str) -> PathBuf {
    let mut name = queue.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// An empty file counts as missing, because `mktemp` and an interrupted creation both leave one.
pub fn is_missing(path: &Path) -> bool {
    path.metadata()
        .map_or_else(|error| error.kind() == ErrorKind::NotFound, |found| found.is_file() && found.len() == 0)
}

pub fn no_queue(path: &Path) -> Error {
    Error::not_found(format!("there is no queue at {}", path.display()))
        .hint("check --db and CLAIMQ_DB, or create one with `claimq add` or `claimq init`")
}

impl QueueFile {
    pub fn existing(path: &Path) -> Result<Self> {
        let opening = || format!("open {}", path.display());
        let path = path.canonicalize().trying(opening())?;
        let metadata = path.metadata().trying(opening())?;
        if !metadata.is_file() {
            return Err(failure::foreign("it is a folder or a device").at(path.display()));
        }
        // SQLite would take a file of one byte for an empty one, and overwrite it.
        if metadata.len() == 1 {
            return Err(failure::foreign("it is too short").at(path.display()));
        }
        require_usable_folder(folder_of(&path))?;
        // A reader would leave side files that the writers cannot open.
        access(&path, AccessFlags::R_OK | AccessFlags::W_OK).map_err(|cause| {
            Error::new(Code::Io, format!("cannot open {} for writing: {}", path.display(), cause.desc()))
                .hint("even looking at a queue needs write permission; its owner shares it with `claimq init --group`")
        })?;
        Ok(Self { side_lock: SideLock::new(&path), path, metadata })
    }

    /// Makes an empty file that only its owner can read, unless there is a file already.
    pub fn create(path: &Path, timeout: std::time::Duration) -> Result<()> {
        let folder = folder_of(path);
        if folder.metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Err(Error::not_found(format!("the folder of {} does not exist", path.display()))
                .hint("check --db and CLAIMQ_DB, or create the folder with `claimq init`"));
        }
        require_usable_folder(folder)?;
        let _turn = SideLock::new(path).acquire(timeout)?;
        if !path.exists() {
            // A process that still has a deleted queue open keeps its side files alive.
            for suffix in ["-wal", "-shm"] {
                let _ = fs::remove_file(side_file(path, suffix));
            }
        }
        let creating = format!("create {}", path.display());
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path).trying(&creating)?;
        let found = file.metadata().trying(&creating)?;
        if found.len() == 0 && found.uid() == nix::unistd::geteuid().as_raw() {
            file.set_permissions(Permissions::from_mode(0o600)).trying(&creating)?;
        }
        Ok(())
    }

    pub fn is_same_as(&self, other: &Path) -> bool {
        other.metadata().is_ok_and(|now| (now.dev(), now.ino()) == (self.metadata.dev(), self.metadata.ino()))
    }

    /// Writes to a file that has lost its name would be acknowledged, and then seen by nobody.
    pub fn require_in_place(&self) -> Result<()> {
        if self.is_same_as(&self.path) {
            return Ok(());
        }
        Err(Error::new(Code::Io, format!("{} was deleted or replaced while it was open", self.path.display()))
            .hint("start this command again, and stop every worker before you move a queue"))
    }
}

fn require_usable_folder(folder: &Path) -> Result<()> {
    if let Some(kind) = network_file_system(folder) {
        return Err(Error::new(Code::Io, format!("{} is on a network file system ({kind})", folder.display()))
            .hint("its locks cannot keep two claimers apart; keep the queue on a local disk, and reach it over ssh"));
    }
    access(folder, AccessFlags::W_OK).map_err(|cause| {
        Error::new(Code::Io, format!("cannot write to the folder {}: {}", folder.display(), cause.desc()))
            .hint("the queue keeps side files there while it is open, so every user needs write permission on it")
    })
}

#[cfg(target_os = "linux")]
fn network_file_system(folder: &Path) -> Option<&'static str> {
    const FUSE: u32 = 0x6573_5546;
    match nix::sys::statfs::statfs(folder).ok()?.filesystem_type().0 as u32 {
        0x6969 => Some("NFS"),
        0x517b | 0xff53_4d42 | 0xfe53_4d42 => Some("SMB"),
        0x0102_1997 => Some("9P"),
        0x00c3_6400 => Some("Ceph"),
        0x5346_414f | 0x6b41_4653 => Some("AFS"),
        0x0bd0_0bd0 => Some("Lustre"),
        0x0116_1970 | 0x7461_636f | 0x4750_4653 => Some("a cluster file system"),
        FUSE => network_fuse(&fs::read_to_string("/proc/self/mounts").ok()?, &folder.canonicalize().ok()?),
        _ => None,
    }
}

/// FUSE serves local disks too, so only the mount table tells them apart.
#[cfg(target_os = "linux")]
pub(super) fn network_fuse(mounts: &str, folder: &Path) -> Option<&'static str> {
    let mounted = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        Some((fields.next()?.replace("\\040", " "), fields.next()?))
    });
    let (_, kind) = mounted.filter(|(point, _)| folder.starts_with(point)).max_by_key(|(point, _)| point.len())?;
    ["sshfs", "rclone", "s3fs", "gcsfuse", "glusterfs", "ceph-fuse", "gvfsd-fuse"]
        .into_iter()
        .find(|name| kind.strip_prefix("fuse.") == Some(name))
}

#[cfg(not(target_os = "linux"))]
fn network_file_system(folder: &Path) -> Option<&'static str> {
    let found = nix::sys::statfs::statfs(folder).ok()?;
    ["nfs", "smbfs", "afpfs", "webdav"].into_iter().find(|name| found.filesystem_type_name() == *name)
}
