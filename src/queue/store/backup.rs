//! Copying a queue that may be in use.

use std::fs::{File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rusqlite::types::ValueRef;

use super::Store;
use super::file::{QueueFile, SIDE_FILES, folder_of, side_file};
use crate::error::{Attempt, Error, Result};

impl Store {
    /// Copies one snapshot, while others go on writing. `target` appears only once it is whole and on the disk.
    pub fn copy_to(&self, target: &Path, replace: bool) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        require_free(file, target, replace)?;
        let writing = format!("write {}", target.display());
        let folder = folder_of(target).canonicalize().trying(&writing)?;
        // VACUUM INTO would create a file that anybody can read, but it accepts an empty one.
        let partial = tempfile::Builder::new().prefix(".claimq-backup-").tempfile_in(&folder).trying(&writing)?;
        let name = ValueRef::Text(partial.path().as_os_str().as_bytes());
        self.connection.execute("VACUUM INTO ?", [name])?;
        // Left in the other journal mode, the copy would be changed by the first look at it.
        rusqlite::Connection::open(partial.path())?.pragma_update(None, "journal_mode", "WAL")?;
        let same_group = fchown(partial.as_file(), None, Some(file.metadata.gid())).is_ok();
        let mode = file.metadata.mode() & if same_group { 0o666 } else { 0o600 };
        partial.as_file().set_permissions(Permissions::from_mode(mode)).trying(&writing)?;
        partial.as_file().sync_all().trying(&writing)?;
        if replace { partial.persist(target) } else { partial.persist_noclobber(target) }.trying(&writing)?;
        File::open(&folder).and_then(|folder| folder.sync_all()).trying(&writing)
    }
}

fn require_free(file: &QueueFile, target: &Path, replace: bool) -> Result<()> {
    let refuse = |fault: &str, hint: &str| Err(Error::invalid(format!("{} {fault}", target.display())).hint(hint));
    let is_side_file = |suffix: &&str| target.canonicalize().is_ok_and(|path| path == side_file(&file.path, suffix));
    if file.is_same_as(target) || SIDE_FILES.iter().any(is_side_file) {
        refuse("is the queue itself", "name another file")
    } else if target.metadata().is_ok_and(|found| !found.is_file()) {
        refuse("is a folder or a device", "name the file to write, like backups/queue.db")
    } else if side_file(target, "-wal").exists() {
        refuse("is a queue that is in use, or has a -wal file left beside it", "name another file")
    } else if !replace && target.symlink_metadata().is_ok() {
        refuse("already exists", "name another file, or replace it with --force")
    } else {
        Ok(())
    }
}
