//! Accounts, their roles and keys, and who shares the queue.

use crate::error::{Error, Result};
use crate::hint::cli_only;
use crate::model::{Account, AddOnly, Member, Role, SecretHash, Settings, SettingsChange, TaskId};
use crate::queue::store::share_folder;
use crate::queue::{Access, Queue, Transaction};

#[derive(Debug, serde::Serialize)]
pub struct AccountSummary {
    pub name: Account,
    pub role: Role,
    pub keys: u32,
    pub disabled: bool,
}

#[derive(Clone)]
pub enum AccountChange {
    Add(Role),
    Role(Role),
    /// A disabled account keeps its keys and its role, for when it is enabled again. Its sessions end.
    Disabled(bool),
    /// Earlier keys stay valid, so that a key can be rotated with no gap.
    AddKey(SecretHash, Option<AddOnly>),
    /// Links and sessions go with the keys.
    RevokeKeys,
}

impl Queue {
    /// The account that a user's word stands for.
    pub fn account(&self, name: &Account) -> Result<Account> {
        self.read(|reader| reader.account(name))
    }

    pub fn accounts(&self) -> Result<Vec<AccountSummary>> {
        self.read(|reader| {
            let members = reader.members()?.into_iter();
            members.map(|member| reader.summary(&member.name)).collect()
        })
    }

    pub fn change_account(&self, name: &Account, change: AccountChange) -> Result<AccountSummary> {
        let action = match change {
            AccountChange::Add(_) => "add an account",
            AccountChange::Role(_) => "change a role",
            AccountChange::Disabled(_) => "disable or enable an account",
            AccountChange::AddKey(..) => "issue a key",
            AccountChange::RevokeKeys => "revoke keys",
        };
        self.write_as_staff(action, |writer| {
            let name = match change {
                AccountChange::Add(_) => name.clone(),
                _ => writer.account(name)?,
            };
            writer.require_allowed(&name, &change)?;
            let store = writer.flush()?.store();
            match change {
                AccountChange::Add(role) | AccountChange::Role(role) => {
                    store.save_member(&Member {
                        role,
                        ..writer.member(&name)?
                    })
                }
                AccountChange::Disabled(disabled) => {
                    if disabled {
                        store.delete_passes(&name)?;
                    }
                    store.save_member(&Member {
                        disabled,
                        ..writer.record_of(&name)?
                    })
                }
                AccountChange::AddKey(key, lanes) => store.add_key(&name, key, lanes),
                AccountChange::RevokeKeys => store.delete_secrets(&name),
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

    /// Changes what is given, and returns the settings afterwards and the name of the group that
    /// now shares the queue.
    pub fn configure(
        &self,
        change: SettingsChange,
        group: Option<&str>,
    ) -> Result<(Settings, Option<String>)> {
        if change == SettingsChange::default() && group.is_none() {
            return Ok((self.whoami()?.settings, None));
        }
        self.write_as_staff("change the queue's settings or share it", |writer| {
            let (store, settings) = (
                writer.flush()?.store(),
                writer.context.settings.with(change),
            );
            store.save_settings(&settings)?;
            let group = group.map(|group| store.logins().share(group)).transpose()?;
            Ok((settings, group))
        })
    }

    /// Makes sure that each agent is a member with the key that is given, all or none. Returns
    /// whether each account is new.
    pub fn add_agents(&self, agents: &[(Account, Option<SecretHash>)]) -> Result<Vec<bool>> {
        self.write_as_staff("add an agent", |writer| {
            let (store, mut are_new) = (writer.flush()?.store(), Vec::new());
            for (name, key) in agents {
                let (member, is_new) = (writer.member(name)?, !store.has_account(name)?);
                require_fit_for_an_agent(&member)?;
                if is_new {
                    writer.require_allowed(name, &AccountChange::Add(Role::Member))?;
                    store.save_member(&member)?;
                }
                key.map_or(Ok(()), |key| store.add_key(name, key, None))?;
                are_new.push(is_new);
            }
            Ok(are_new)
        })
    }
}

fn require_fit_for_an_agent(member: &Member) -> Result<()> {
    let name = &member.name;
    if member.role == Role::Staff {
        let fault = format!("{name} is staff, so an agent with its key could override any task");
        return Err(Error::conflict(fault).hint("choose another name"));
    }
    if member.disabled {
        let enable = cli_only(format!("account enable {name}")).hint();
        let fault = format!("the account {name} is disabled");
        return Err(Error::conflict(fault).hint("choose another name, or run " + enable));
    }
    Ok(())
}

impl Transaction<'_> {
    fn require_allowed(&self, name: &Account, change: &AccountChange) -> Result<()> {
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
                "first give the queue another owner, with chown for a file or REASSIGN OWNED on \
                 a server; if the role is only a member of the owning role, REVOKE that membership",
            ),
            AccountChange::Disabled(true) if self.owners()?.contains(name) => {
                Error::conflict(format!("{name} owns the queue, and so cannot be disabled"))
                    .hint(format!("`claimq account revoke {name}` removes its keys"))
            }
            AccountChange::Disabled(true) if *name == self.context.caller => {
                Error::conflict("you cannot disable your own account")
                    .hint("ask another staff account")
            }
            _ => return Ok(()),
        })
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
