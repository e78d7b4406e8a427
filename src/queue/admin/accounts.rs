//! Accounts, their roles and keys, and who shares the queue.

use crate::error::{Error, Result};
use crate::model::{Account, Member, Role, SecretHash, TaskId, Visibility};
use crate::queue::store::share_folder;
use crate::queue::{Access, Queue, Transaction};

#[derive(Debug, serde::Serialize)]
pub struct AccountSummary {
    pub name: Account,
    pub role: Role,
    pub keys: u32,
    pub disabled: bool,
}

#[derive(Clone, Copy)]
pub enum AccountChange {
    Add(Role),
    Role(Role),
    /// A disabled account keeps its keys and its role, for when it is enabled again.
    Disabled(bool),
    /// Earlier keys stay valid, so that a key can be rotated with no gap.
    AddKey(SecretHash),
    RevokeKeys,
}

impl Queue {
    /// The account that a user's word stands for.
    pub fn account(&self, name: &Account) -> Result<Account> {
        self.read(|reader| reader.account(name))
    }

    pub fn accounts(&self) -> Result<Vec<AccountSummary>> {
        self.read(|reader| reader.accounts())
    }

    pub fn change_account(&self, name: &Account, change: AccountChange) -> Result<AccountSummary> {
        let action = match change {
            AccountChange::Add(_) => "add an account",
            AccountChange::Role(_) => "change a role",
            AccountChange::Disabled(_) => "disable or enable an account",
            AccountChange::AddKey(_) => "issue a key",
            AccountChange::RevokeKeys => "revoke keys",
        };
        self.write_as_staff(action, |writer| {
            let name = match change {
                AccountChange::Add(_) => name.clone(),
                _ => writer.account(name)?,
            };
            writer.require_allowed(&name, change)?;
            let store = writer.flush()?.store();
            match change {
                AccountChange::Add(role) | AccountChange::Role(role) => {
                    store.save_member(&Member {
                        role,
                        ..writer.member(&name)?
                    })
                }
                AccountChange::Disabled(disabled) => store.save_member(&Member {
                    disabled,
                    ..writer.record_of(&name)?
                }),
                AccountChange::AddKey(key) => store.add_key(&name, key),
                AccountChange::RevokeKeys => store.delete_keys(&name),
            }?;
            writer.summary(&name)
        })
    }

    /// The unfinished tasks that an account holds or is assigned, which only staff may know.
    pub fn workload(&self, name: &Account) -> Result<Vec<TaskId>> {
        self.read(|reader| {
            reader.context.require_staff("list an account's tasks")?;
            reader.store().unfinished_tasks_of(name)
        })
    }

    /// Changes what is given, and returns the visibility afterwards and the group's name.
    pub fn share(
        &self,
        visibility: Option<Visibility>,
        group: Option<&str>,
    ) -> Result<(Visibility, Option<String>)> {
        let action = match (visibility, group) {
            (Some(_), _) => "change what members see",
            (None, Some(_)) => "share the queue",
            (None, None) => return Ok((self.whoami()?.visibility, None)),
        };
        self.write_as_staff(action, |writer| {
            let store = writer.flush()?.store();
            if let Some(visibility) = visibility {
                store.set_visibility(visibility)?;
            }
            let group = group.map(|group| store.logins().share(group)).transpose()?;
            Ok((visibility.unwrap_or(writer.context.visibility), group))
        })
    }
}

impl Transaction<'_> {
    fn require_allowed(&self, name: &Account, change: AccountChange) -> Result<()> {
        Err(match change {
            AccountChange::Add(_) if name.is_me() => {
                Error::invalid("`me` always means the caller").hint("choose another name")
            }
            AccountChange::Add(_) if self.store_as_saved().has_account(name)? => Error::conflict(
                format!("the account {name} already exists"),
            )
            .hint("`claimq account role` changes its role, and `claimq account key` issues a key"),
            AccountChange::Role(Role::Member) if self.owners()?.contains(name) => Error::conflict(
                format!("{name} owns the queue, and so is always staff"),
            )
            .hint(
                "give it to another first, with chown for a file or REASSIGN OWNED on a server, or \
                     take the role out of the owner's with REVOKE",
            ),
            AccountChange::Disabled(true) if self.owners()?.contains(name) => {
                Error::conflict(format!("{name} owns the queue, and so cannot be disabled"))
                    .hint(format!("`claimq account revoke {name}` removes its keys"))
            }
            AccountChange::Disabled(true) if *name == self.context.caller => {
                Error::conflict("you cannot disable your own account")
                    .hint("ask another of the staff")
            }
            _ => return Ok(()),
        })
    }

    pub fn accounts(&self) -> Result<Vec<AccountSummary>> {
        let members = self.members()?;
        members
            .iter()
            .map(|member| self.summary(&member.name))
            .collect()
    }

    fn summary(&self, name: &Account) -> Result<AccountSummary> {
        let member = self.member(name)?;
        Ok(AccountSummary {
            keys: self.store_as_saved().count_keys(name)?,
            name: member.name,
            role: member.role,
            disabled: member.disabled,
        })
    }
}

impl Access {
    /// Readies the folder of a queue that is about to be created, so that a refusal leaves no file behind.
    pub fn share_folder(&self, group: &str) -> Result<()> {
        match self.location.file() {
            Some(path) => share_folder(path, group).and(Ok(())),
            None => Ok(()),
        }
    }
}
