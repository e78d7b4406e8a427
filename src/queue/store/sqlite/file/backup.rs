//! Copying a queue that may be in use.

use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use tempfile::NamedTempFile;

use super::side_files::{SideFile, folder_of};
use crate::error::{Error, OrCannot, Result};
use crate::queue::store::sqlite::Sqlite;

impl Sqlite {
    pub fn back_up(&self, target: &Path, replace: bool) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        let side_files = SideFile::ALL.map(|side_file| side_file.of(&file.path));
        let is_side_file = |path: PathBuf| side_files.contains(&path);
        if file.is_same_as(target) || target.canonicalize().is_ok_and(is_side_file) {
            return refuse(target, "is the queue itself", "name another file");
        }
        write_whole(target, replace, |partial| {
            let name = ValueRef::Text(partial.path().as_os_str().as_bytes());
            self.connection.execute("VACUUM INTO ?", [name])?;
            // Left in the other journal mode, the copy would be changed by the first look at it.
            Connection::open(partial.path())?.pragma_update(None, "journal_mode", "WAL")?;
            let same_group = fchown(partial.as_file(), None, Some(file.metadata.gid())).is_ok();
            let mode = file.metadata.mode() & if same_group { 0o666 } else { 0o600 };
            partial
                .as_file()
                .set_permissions(Permissions::from_mode(mode))
                .or_cannot("set its permissions")
        })
    }
}

/// Has `fill` write a queue into an empty file that only the caller can read. That becomes `target`
/// once it is whole and on the disk.
pub fn write_whole(
    target: &Path,
    replace: bool,
    fill: impl FnOnce(&NamedTempFile) -> Result<()>,
) -> Result<()> {
    require_free(target, replace)?;
    let writing = format!("write {}", target.display());
    let folder = folder_of(target).canonicalize().or_cannot(&writing)?;
    let partial = tempfile::Builder::new()
        .prefix(".claimq-backup-")
        .tempfile_in(&folder)
        .or_cannot(&writing)?;
    let filled = fill(&partial);
    let mut journal = partial.path().as_os_str().to_owned();
    journal.push("-journal");
    let side_files = SideFile::ALL.map(|side_file| side_file.of(partial.path()));
    for left in side_files.into_iter().chain([journal.into()]) {
        let _ = fs::remove_file(left);
    }
    filled.map_err(|error| error.at(format!("cannot {writing}")))?;
    partial.as_file().sync_all().or_cannot(&writing)?;
    if replace {
        partial.persist(target)
    } else {
        partial.persist_noclobber(target)
    }
    .or_cannot(&writing)?;
    let folder = File::open(&folder).or_cannot(&writing)?;
    folder.sync_all().or_cannot(&writing)
}

fn refuse(target: &Path, fault: &str, hint: &str) -> Result<()> {
    Err(Error::invalid(format!("{} {fault}", target.display())).hint(hint))
}

fn require_free(target: &Path, replace: bool) -> Result<()> {
    if target.metadata().is_ok_and(|found| !found.is_file()) {
        refuse(
            target,
            "is a folder or a device",
            "name the file to write, like backups/queue.db",
        )
    } else if SideFile::Wal.of(target).exists() {
        refuse(
            target,
            "is a queue that is in use, or has a -wal file left beside it",
            "name another file",
        )
    } else if !replace && target.symlink_metadata().is_ok() {
        refuse(
            target,
            "already exists",
            "name another file, or replace it with --force",
        )
    } else {
        Ok(())
    }
}
