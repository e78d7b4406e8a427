//! Which Unix users own the file, which can change it, and sharing it with a group.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::{Gid, Group, User, getegid, geteuid};

use super::Sqlite;
use crate::error::{Error, Result, quoted};
use crate::model::Account;
use crate::queue::store::backend::{DatabaseFile, Logins};
use crate::queue::store::caller::unix_account;

const GROUP_WRITE: u32 = 0o020;
const OTHERS_WRITE: u32 = 0o002;
const STICKY: u32 = 0o1000;

/// Readies the folder of a file for the Unix group that has this name or number.
pub fn share_folder(path: &Path, group: &str) -> Result<Group> {
    let by_number = || Group::from_gid(Gid::from_raw(group.parse().ok()?)).ok()?;
    let found = Group::from_name(group).ok().flatten().or_else(by_number);
    let group = found.ok_or_else(|| {
        Error::invalid(format!("there is no Unix group {}", quoted(group)))
            .hint("`id -Gn` lists the groups that you are in")
    })?;
    Sqlite::share_folder(path, &group)?;
    Ok(group)
}

impl Logins for Sqlite {
    fn owner(&self) -> Account {
        let owner = self.owner.get_or_init(|| unix_account(self.owner_uid()));
        owner.clone()
    }

    fn logins_among(&self, names: &[Account]) -> Result<Vec<Account>> {
        let is_user = |name: &&Account| User::from_name(name).is_ok_and(|user| user.is_some());
        Ok(names.iter().filter(is_user).cloned().collect())
    }

    fn share(&self, group: &str) -> Result<String> {
        let group = share_folder(self.path().unwrap_or(Path::new("")), group)?;
        self.share_files(&group)?;
        Ok(group.name)
    }

    /// Whoever can write the folder can put another file in the queue's place. A folder
    /// of the caller's own group does not count, since many systems give each user one.
    fn others_can_write(&self) -> Result<bool> {
        let Some(path) = self.path() else {
            return Ok(false);
        };
        let (Ok(file), Some(Ok(folder))) = (path.metadata(), path.parent().map(|up| up.metadata()))
        else {
            return Ok(true);
        };
        let is_foreign = |owner: u32| owner != geteuid().as_raw() && owner != 0;
        let mut open_to = OTHERS_WRITE;
        if folder.gid() != getegid().as_raw() {
            open_to |= GROUP_WRITE;
        }
        Ok(is_foreign(file.uid())
            || is_foreign(folder.uid())
            || file.mode() & (GROUP_WRITE | OTHERS_WRITE) != 0
            || (folder.mode() & open_to != 0 && folder.mode() & STICKY == 0))
    }
}
