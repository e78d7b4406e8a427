//! Making SQLite's side files usable by everyone who uses the queue, from the moment that they exist.
//!
//! SQLite creates them as the caller and under the umask, and gives them the queue's mode and owner a moment later.
//! Another user who came in that moment would be refused, and a crash in it would lock them out.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{AccessFlags, Gid, Uid, faccessat, getegid, geteuid, setegid, seteuid};

use super::file::{QueueFile, folder_of};

/// It changes the whole process until it is dropped, so no other thread may create a file or a process meanwhile.
pub struct Handover {
    own_umask: Option<Mode>,
    _as_owner: Option<AsOwner>,
}

impl Handover {
    pub fn begin(file: &QueueFile) -> Self {
        let is_shared = file.metadata.mode() & 0o077 != 0;
        Self { own_umask: is_shared.then(|| umask(Mode::empty())), _as_owner: AsOwner::if_root(file) }
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        self.own_umask.map(umask);
    }
}

/// Root, acting as the owner of somebody else's queue.
struct AsOwner {
    own_group: Gid,
}

impl AsOwner {
    /// Root stays itself where the owner could not use the queue, as with a backup in root's home.
    fn if_root(file: &QueueFile) -> Option<Self> {
        let owner = Uid::from_raw(file.metadata.uid());
        let acting = (geteuid().is_root() && !owner.is_root()).then(|| Self { own_group: getegid() })?;
        setegid(Gid::from_raw(file.metadata.gid())).and_then(|()| seteuid(owner)).ok()?;
        let may_use =
            |path: &Path| faccessat(AT_FDCWD, path, AccessFlags::R_OK | AccessFlags::W_OK, AtFlags::AT_EACCESS).is_ok();
        (may_use(&file.path) && may_use(folder_of(&file.path))).then_some(acting)
    }
}

impl Drop for AsOwner {
    fn drop(&mut self) {
        // Going back to the saved ids is always allowed.
        let _ = seteuid(Uid::from_raw(0)).and_then(|()| setegid(self.own_group));
    }
}
