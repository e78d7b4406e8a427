//! Who owns the file, and sharing it with a Unix group.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown};
use std::path::Path;

use nix::unistd::Group;

use super::side_files::{SideFile, bell_folder, folder_of};
use crate::error::{Error, OrCannot, Result};
use crate::queue::store::sqlite::Sqlite;

/// Side files take their group from a setgid folder, whoever creates them.
const SHARED_FOLDER: u32 = 0o2070;
const SHARED_FILE: u32 = 0o660;
const STICKY: u32 = 0o1000;

impl Sqlite {
    pub fn owner_uid(&self) -> u32 {
        match &self.file {
            Some(file) => file.metadata.uid(),
            None => nix::unistd::geteuid().as_raw(),
        }
    }

    /// Gives the folder of the queue at `path` to `group`. A folder with other files in it is left
    /// to its owner.
    pub fn share_folder(path: &Path, group: &Group) -> Result<()> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = folder_of(&path);
        let sharing = format!("share {} with the group {}", folder.display(), group.name);
        let found = folder.metadata().or_cannot(&sharing)?;
        if found.gid() == group.gid.as_raw()
            && found.mode() & (SHARED_FOLDER | STICKY) == SHARED_FOLDER
        {
            return Ok(());
        }
        let ours = |name: &OsStr| {
            path.file_name() == Some(name)
                || bell_folder(&path).file_name() == Some(name)
                || SideFile::ALL
                    .iter()
                    .any(|side_file| side_file.of(&path).file_name() == Some(name))
        };
        let has_others = fs::read_dir(folder)
            .or_cannot(&sharing)?
            .flatten()
            .any(|entry| !ours(&entry.file_name()));
        if has_others || found.mode() & STICKY != 0 {
            let fault = format!("cannot {sharing}, because the folder is not the queue's alone");
            return Err(Error::invalid(fault).hint(format!(
                "give the queue a folder of its own, or run `chgrp {}` and `chmod g+rwxs,-t` on \
                 this one first",
                group.name
            )));
        }
        chown(folder, None, Some(group.gid.as_raw())).or_cannot(&sharing)?;
        fs::set_permissions(folder, Permissions::from_mode(found.mode() | SHARED_FOLDER))
            .or_cannot(&sharing)
    }

    pub fn share_files(&self, group: &Group) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        // The next listener makes the bells again, for the group.
        let _ = fs::remove_dir_all(bell_folder(&file.path));
        let gid = group.gid.as_raw();
        let mut files = vec![(file.path.clone(), SHARED_FILE)];
        files.extend(SideFile::ALL.map(|side| (side.of(&file.path), side.mode_for(SHARED_FILE))));
        for (path, mode) in files {
            let needs_change = |found: fs::Metadata| {
                found.is_file() && (found.gid(), found.mode() & 0o777) != (gid, mode)
            };
            if path.symlink_metadata().is_ok_and(needs_change) {
                let sharing = format!("share {} with the group {}", path.display(), group.name);
                lchown(&path, None, Some(gid)).or_cannot(&sharing)?;
                fs::set_permissions(&path, Permissions::from_mode(mode)).or_cannot(&sharing)?;
            }
        }
        Ok(())
    }
}
