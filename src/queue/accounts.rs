//! Accounts, their roles and keys, and who shares the queue.

use nix::unistd::{Group, User};

use super::store::Store;
use super::{Access, Reader, Writer};
use crate::error::{Error, Result, quoted};
use crate::keyword::nearest;
use crate::model::{Account, Member, Role, Secret, Visibility};

#[derive(Debug, serde::Serialize)]
pub struct AccountSummary {
    pub name: Account,
    pub role: Role,
    pub keys: u32,
}

fn is_unix_user(name: &Account) -> bool {
    User::from_name(name).is_ok_and(|user| user.is_some())
}

impl Reader<'_> {
    /// The account that a user's word stands for: `me`, an account of the queue, or a Unix user.
    pub fn account(&self, name: &Account) -> Result<Account> {
        if name.is_me() || *name == self.context.caller {
            return Ok(self.context.caller.clone());
        }
        if self.store.has_account(name)? || is_unix_user(name) {
            return Ok(name.clone());
        }
        let known = self.accounts()?;
        let hint = nearest(name, known.iter().map(|account| &*account.name)).map_or_else(
            || "`claimq account list` shows the accounts, and staff add one with `claimq account add`".to_owned(),
            |nearest| format!("did you mean {nearest}?"),
        );
        Err(Error::invalid(format!("{} is neither an account nor a Unix user", quoted(name))).hint(hint))
    }

    pub(super) fn account_if_any(&self, name: Option<&Account>) -> Result<Option<Account>> {
        name.map(|name| self.account(name)).transpose()
    }

    /// The file's owner is among them even before their first write.
    pub fn accounts(&self) -> Result<Vec<AccountSummary>> {
        let mut names: Vec<Account> = self.store.members()?.into_iter().map(|member| member.name).collect();
        names.push(self.store.owner());
        names.sort();
        names.dedup();
        names.iter().map(|name| self.summary(name)).collect()
    }

    fn summary(&self, name: &Account) -> Result<AccountSummary> {
        let role = self.store.member(name)?.map_or(Role::Member, |member| member.role);
        let role = if *name == self.store.owner() { Role::Staff } else { role };
        Ok(AccountSummary { name: name.clone(), role, keys: self.store.count_keys(name)? })
    }
}

impl Writer<'_> {
    pub fn add_account(&self, name: &Account, role: Role) -> Result<AccountSummary> {
        self.context.require_staff("add an account")?;
        if name.is_me() {
            return Err(Error::invalid("`me` always means the caller").hint("choose another name"));
        }
        if self.store.has_account(name)? {
            return Err(Error::conflict(format!("the account {name} already exists"))
                .hint("`claimq account role` changes its role, and `claimq account key` issues a key"));
        }
        self.store.save_member(&Member { name: name.clone(), role, created_at: self.context.now })?;
        self.summary(name)
    }

    pub fn set_role(&self, name: &Account, role: Role) -> Result<AccountSummary> {
        self.context.require_staff("change a role")?;
        let name = self.account(name)?;
        if role == Role::Member && name == self.store.owner() {
            return Err(Error::conflict(format!("{name} owns the queue's file, and so is always staff"))
                .hint("give the file to another user first, with chown"));
        }
        let created_at = self.store.member(&name)?.map_or(self.context.now, |member| member.created_at);
        self.store.save_member(&Member { name: name.clone(), role, created_at })?;
        self.summary(&name)
    }

    /// Earlier keys stay valid, so that a key can be rotated with no gap.
    pub fn issue_key(&self, name: &Account) -> Result<(Account, Secret)> {
        self.context.require_staff("issue a key")?;
        let (name, key) = (self.account(name)?, Secret::new_key());
        self.store.add_key(&name, key.hash())?;
        Ok((name, key))
    }

    pub fn revoke_keys(&self, name: &Account) -> Result<AccountSummary> {
        self.context.require_staff("revoke keys")?;
        let name = self.account(name)?;
        self.store.delete_keys(&name)?;
        self.summary(&name)
    }

    pub fn set_visibility(&self, visibility: Visibility) -> Result<()> {
        self.context.require_staff("change what members see")?;
        self.store.set_visibility(visibility)
    }

    pub fn share_with(&self, group: &Group) -> Result<()> {
        self.context.require_staff("share the queue")?;
        self.store.path().map_or(Ok(()), |path| Store::share_folder(path, group))?;
        self.store.share_files(group)
    }
}

impl Access {
    /// Readies the folder of a queue that is about to be created, so that a refusal leaves no file behind.
    pub fn share_folder(&self, group: &Group) -> Result<()> {
        Store::share_folder(&self.path, group)
    }
}
