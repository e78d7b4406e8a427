//! The files beside the queue, which all of its users can open from the moment that they exist.
//!
//! SQLite would create its two as the caller and under the umask, and give them the queue's mode
//! and owner a moment later. Another user who came in that moment would be refused, and a crash in
//! it would lock them out. So each is prepared under another name, and then moved into place.

use std::ffi::{CStr, OsStr, OsString, c_char, c_int, c_uint};
use std::fs::{Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use nix::libc;
use nix::unistd::geteuid;
use rusqlite::ffi;

#[derive(Clone, Copy)]
pub enum SideFile {
    Wal,
    Shm,
    Lock,
    Reserve,
}

impl SideFile {
    pub const ALL: [Self; 4] = [Self::Wal, Self::Shm, Self::Lock, Self::Reserve];

    fn suffix(self) -> &'static str {
        match self {
            Self::Wal => "-wal",
            Self::Shm => "-shm",
            Self::Lock => "-lock",
            Self::Reserve => "-reserve",
        }
    }

    pub fn of(self, queue: &Path) -> PathBuf {
        let mut name = queue.as_os_str().to_owned();
        name.push(self.suffix());
        name.into()
    }

    pub fn mode_for(self, queue_mode: u32) -> u32 {
        let writers = queue_mode & 0o222;
        match self {
            Self::Wal | Self::Shm | Self::Reserve => queue_mode & 0o777,
            // A user who may only read the queue must not be able to hold the lock against the rest.
            Self::Lock => 0o600 | writers | writers << 1,
        }
    }

    /// Creates the side file with the owner of `like`, unless it exists already.
    pub fn create(self, queue: &Path, like: &Metadata, content: &[u8]) -> io::Result<()> {
        let path = self.of(queue);
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        let (mut file, name) = tempfile::Builder::new()
            .prefix(".claimq-")
            .tempfile_in(folder_of(queue))?
            .into_parts();
        file.write_all(content)?;
        file.set_permissions(Permissions::from_mode(self.mode_for(like.mode())))?;
        copy_owner(&file, like);
        // Closed any later, the file would drop the locks that another thread's SQLite had taken on it.
        drop(file);
        match name.persist_noclobber(path) {
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
            _ => Ok(()),
        }
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// The folder of bells is hidden, so that `cp queue.db* DIR` and `rm queue.db*` meet no folder.
pub fn bell_folder(queue: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(queue.file_name().unwrap_or_default());
    name.push("-bells");
    queue.with_file_name(name)
}

/// Only root can give a file away, but any member of the queue's group can set the group.
pub fn copy_owner(file: impl AsFd, like: &Metadata) {
    if fchown(&file, Some(like.uid()), Some(like.gid())).is_err() {
        let _ = fchown(&file, None, Some(like.gid()));
    }
}

type Open = unsafe extern "C" fn(*const c_char, c_int, c_int) -> c_int;

/// Has SQLite call `open_for_sqlite`.
///
/// Creating the files ahead of SQLite would not do, because the last process to close the queue
/// deletes them. When SQLite itself asks for one, it holds the lock that prevents that.
///
/// # Safety
///
/// No connection may be open, because it would be using the table of system calls.
pub unsafe fn take_over_from_sqlite() {
    // SAFETY: the default VFS is static, and `Open` is the type that SQLite casts this entry back to.
    unsafe {
        let vfs = ffi::sqlite3_vfs_find(std::ptr::null());
        if let Some(set_system_call) = vfs.as_ref().and_then(|vfs| vfs.xSetSystemCall) {
            let open = std::mem::transmute::<Open, unsafe extern "C" fn()>(open_for_sqlite);
            set_system_call(vfs, c"open".as_ptr(), Some(open));
        }
    }
}

unsafe extern "C" fn open_for_sqlite(path: *const c_char, mut flags: c_int, mode: c_int) -> c_int {
    // SAFETY: SQLite passes a C string that outlives the call.
    let name = unsafe { CStr::from_ptr(path) };
    if flags & libc::O_CREAT != 0 && prepare(name.to_bytes()) {
        // In a sticky folder, Linux may refuse `O_CREAT` on another user's file, even to root.
        flags &= !libc::O_CREAT;
    }
    // SAFETY: as above.
    unsafe { libc::open(path, flags, mode as c_uint) }
}

/// Whether `name` is a side file that exists on return. SQLite creates any other file in its own way.
fn prepare(name: &[u8]) -> bool {
    for side_file in [SideFile::Wal, SideFile::Shm] {
        if let Some(queue) = name.strip_suffix(side_file.suffix().as_bytes()) {
            let queue = Path::new(OsStr::from_bytes(queue));
            let Ok(found) = queue.metadata() else {
                return false;
            };
            let is_ours_alone = found.mode() & 0o077 == 0 && found.uid() == geteuid().as_raw();
            return !is_ours_alone && side_file.create(queue, &found, &[]).is_ok();
        }
    }
    false
}
