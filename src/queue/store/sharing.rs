//! Who owns the file, and sharing it with a Unix group.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown};
use std::path::Path;

use nix::unistd::Group;

use super::file::{SIDE_FILES, folder_of, side_file};
use super::{Store, side_lock};
use crate::error::{Attempt, Error, Result};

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
}
