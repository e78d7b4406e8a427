//! The locks through which this user's workers share the values of `--slot-env`, whatever their queues.
//!
//! A command inherits its lock, so the system frees a value only when the worker and each of the
//! command's processes have let go of it, however they end. Some programs close inherited files for their
//! children, as Python does, so a command also gets its lock's path in a variable by which those are found.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::folder::{Folder, digest};
use crate::error::{OrCannot, Result};
use crate::queue::this_host;

/// Makes the folder of the locks, and returns its path.
pub fn folder() -> Result<String> {
    let path = Folder::create("slots")?.path.canonicalize();
    let text = path.and_then(|path| {
        let text = path.into_os_string().into_string();
        text.map_err(|_| std::io::ErrorKind::InvalidFilename.into())
    });
    text.or_cannot("find the folder for the locks of --slot-env")
}

/// The variable that has the path of a command's lock.
pub const VARIABLE: &str = "CLAIMQ_SLOT_LOCK";

pub fn path(folder: &str, share: &str) -> PathBuf {
    // Hosts may share a home, and each has its own devices.
    Path::new(folder).join(digest(format!("{}\n{share}", this_host()).as_bytes()))
}

/// Returns the locked file, or `None` if a process holds it. The file is never deleted, since two
/// processes could then lock two files of the same name.
pub fn try_lock(path: &Path) -> Result<Option<File>> {
    let locking = format!("lock a value of --slot-env at {}", path.display());
    let file = File::options().append(true).create(true).open(path);
    let file = file.or_cannot(&locking)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause).or_cannot(locking),
    }
}
