//! Who else can reach the file: a Unix group, and copies of it.

use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, fchown, lchown};
use std::path::Path;

use nix::unistd::Group;
use rusqlite::types::ValueRef;

use super::file::{QueueFile, folder_of, side_file};
use super::{Store, side_lock};
use crate::error::{Attempt, Error, Result};

const SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-lock"];
/// Side files take their group from a setgid folder, whoever creates them.
const SHARED_FOLDER: u32 = 0o2070;
const STICKY: u32 = 0o1000;

impl Store {
    pub fn owner_uid(&self) -> u32 {
        self.file.as_ref().map_or_else(|| nix::unistd::geteuid().as_raw(), |file| file.metadata.uid())
    }

    /// Gives the folder of the queue at `path` to `group`. A folder with other files in it is left to its owner.
    pub fn share_folder(path: &Path, group: &Group) -> Result<()> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = folder_of(&path);
        let sharing = format!("share {} with the group {}", folder.display(), group.name);
        let found = folder.metadata().trying(&sharing)?;
        if found.gid() == group.gid.as_raw() && found.mode() & (SHARED_FOLDER | STICKY) == SHARED_FOLDER {
            return Ok(());
        }
        let ours = |name: &std::ffi::OsStr| {
            SIDE_FILES.iter().chain(&[""]).any(|suffix| side_file(&path, suffix).file_name() == Some(name))
        };
        let has_others = fs::read_dir(folder).trying(&sharing)?.flatten().any(|entry| !ours(&entry.file_name()));
        if has_others || found.mode() & STICKY != 0 {
            return Err(Error::invalid(format!("cannot {sharing}, because it is not the queue's alone")).hint(
                format!(
                    "give the queue a folder of its own, or run `chgrp {}` and `chmod g+rwxs,-t` on this one first",
                    group.name
                ),
            ));
        }
        chown(folder, None, Some(group.gid.as_raw())).trying(&sharing)?;
        fs::set_permissions(folder, Permissions::from_mode(found.mode() | SHARED_FOLDER)).trying(&sharing)
    }

    pub fn share_files(&self, group: &Group) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let gid = group.gid.as_raw();
        for suffix in [""].into_iter().chain(SIDE_FILES) {
            let path = side_file(&file.path, suffix);
            let mode = if suffix == "-lock" { side_lock::mode_for(0o660) } else { 0o660 };
            let needs_change =
                |found: fs::Metadata| found.is_file() && (found.gid(), found.mode() & 0o777) != (gid, mode);
            if path.symlink_metadata().is_ok_and(needs_change) {
                lchown(&path, None, Some(gid))
                    .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(mode)))
                    .trying(format!("share {} with the group {}", path.display(), group.name))?;
            }
        }
        Ok(())
    }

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
