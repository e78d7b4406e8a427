//! Accounts, their roles and keys, and who shares the queue.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};

use crate::error::{Error, Result, quoted};
use crate::hint::cli_only;
use crate::keyword::nearest;
use crate::model::{Account, Member, Role, Secret, TaskId, Visibility};
use crate::queue::store::share_folder;
use crate::queue::transaction::once;
use crate::queue::{Access, Queue, Transaction};

#[derive(Debug, serde::Serialize)]
pub struct AccountSummary {
    pub name: Account,
    pub role: Role,
    pub keys: u32,
    pub disabled: bool,
}

/// What a transaction has found out about accounts, so that it need not ask again for each task.
#[derive(Default)]
pub struct KnownAccounts {
    owners: OnceCell<Vec<Account>>,
    staff: OnceCell<Vec<Account>>,
    named: RefCell<HashMap<Account, Account>>,
}

impl Queue {
    /// The account that a user's word stands for.
    pub fn account(&self, name: &Account) -> Result<Account> {
        self.read(|reader| reader.account(name))
    }

    pub fn accounts(&self) -> Result<Vec<AccountSummary>> {
        self.read(|reader| reader.accounts())
    }

    pub fn add_account(&self, name: &Account, role: Role) -> Result<AccountSummary> {
        self.write_as_staff("add an account", |writer| {
            if name.is_me() {
                return Err(
                    Error::invalid("`me` always means the caller").hint("choose another name")
                );
            }
            let store = writer.flush()?.store();
            if store.has_account(name)? {
                return Err(Error::conflict(format!("the account {name} already exists")).hint(
"`claimq account role` changes its role, and `claimq account key` issues a key",
));
            }
            store.save_member(&Member {
                role,
                ..writer.member(name)?
            })?;
            writer.summary(name)
        })
    }

    pub fn set_role(&self, name: &Account, role: Role) -> Result<AccountSummary> {
        self.write_as_staff("change a role", |writer| {
            let (name, store) = (writer.account(name)?, writer.flush()?.store());
            if role == Role::Member && writer.owners()?.contains(&name) {
                return Err(Error::conflict(format!(
                    "{name} owns the queue, and so is always staff"
                ))
                .hint(
                    "give it to another first, with chown for a file or REASSIGN OWNED on a server, or \
                     take the role out of the owner's with REVOKE",
                ));
            }
            store.save_member(&Member {
                role,
                ..writer.member(&name)?
            })?;
            writer.summary(&name)
        })
    }

    /// Its keys and its role are kept for when it is enabled again. Also returns the
    /// unfinished tasks that it holds or is assigned.
    pub fn set_disabled(
        &self,
        name: &Account,
        disabled: bool,
    ) -> Result<(AccountSummary, Vec<TaskId>)> {
        let account = self.write_as_staff("disable or enable an account", |writer| {
            let (name, store) = (writer.account(name)?, writer.flush()?.store());
            if disabled && writer.owners()?.contains(&name) {
                let fault = format!("{name} owns the queue, and so cannot be disabled");
                return Err(Error::conflict(fault)
                    .hint(format!("`claimq account revoke {name}` removes its keys")));
            }
            if disabled && name == writer.context.caller {
                return Err(Error::conflict("you cannot disable your own account")
                    .hint("ask another of the staff"));
            }
            store.save_member(&Member {
                disabled,
                ..writer.record_of(&name)?
            })?;
            writer.summary(&name)
        })?;
        // There may be many, so they are read once the lock is free.
        let tasks = self.read(|reader| reader.store().unfinished_tasks_of(&account.name))?;
        Ok((account, tasks))
    }

    /// Earlier keys stay valid, so that a key can be rotated with no gap.
    pub fn issue_key(&self, name: &Account) -> Result<(Account, Secret)> {
        self.write_as_staff("issue a key", |writer| {
            let (name, key) = (writer.account(name)?, Secret::new_key());
            writer.flush()?.store().add_key(&name, key.hash())?;
            Ok((name, key))
        })
    }

    pub fn revoke_keys(&self, name: &Account) -> Result<AccountSummary> {
        self.write_as_staff("revoke keys", |writer| {
            let name = writer.account(name)?;
            writer.flush()?.store().delete_keys(&name)?;
            writer.summary(&name)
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
    /// The account that a user's word stands for: `me`, an account of the queue, or a Unix user.
    /// Letter case counts only where it tells two of them apart.
    pub fn account(&self, name: &Account) -> Result<Account> {
        if let Some(account) = self.known_accounts.named.borrow().get(name) {
            return Ok(account.clone());
        }
        let account = self.look_up_account(name)?;
        (self.known_accounts.named.borrow_mut()).insert(name.clone(), account.clone());
        Ok(account)
    }

    fn look_up_account(&self, name: &Account) -> Result<Account> {
        if name.is_me() || *name == self.context.caller {
            return Ok(self.context.caller.clone());
        }
        if self.store_as_saved().has_account(name)? || self.is_login(name)? {
            return Ok(name.clone());
        }
        let known = self.members()?;
        let lowered = Account::trusted(name.to_lowercase());
        let mut alike: BTreeSet<&Account> = known
            .iter()
            .map(|member| &member.name)
            .filter(|known| known.to_lowercase() == *lowered)
            .collect();
        if self.is_login(&lowered)? {
            alike.insert(&lowered);
        }
        let alike = Vec::from_iter(alike);
        if let [only] = alike[..] {
            return Ok(only.clone());
        }
        if let [first, second, ..] = alike[..] {
            let fault = format!("{} could be {first} or {second}", quoted(name));
            return Err(Error::invalid(fault).hint("write the name in its own letter case"));
        }
        let hint = match nearest(name, known.iter().map(|member| &*member.name)) {
            Some(nearest) => format!("did you mean {nearest}?").into(),
            None => {
                cli_only("account list").hint()
                    + " shows the accounts, and staff add one with "
                    + cli_only("account add").hint()
            }
        };
        let login = if self.store_as_saved().is_remote() {
            "a PostgreSQL role"
        } else {
            "a Unix user"
        };
        Err(Error::invalid(format!(
            "{} is neither an account nor {login}",
            quoted(name)
        ))
        .hint(hint))
    }

    pub fn account_if_any(&self, name: Option<&Account>) -> Result<Option<Account>> {
        name.map(|name| self.account(name)).transpose()
    }

    fn is_login(&self, name: &Account) -> Result<bool> {
        let store = self.store_as_saved();
        Ok(!store
            .logins()
            .logins_among(std::slice::from_ref(name))?
            .is_empty())
    }

    fn owners(&self) -> Result<&[Account]> {
        once(&self.known_accounts.owners, || {
            self.store_as_saved().logins().owners()
        })
        .map(Vec::as_slice)
    }

    /// Those who are told what concerns the staff.
    pub fn staff(&self) -> Result<&[Account]> {
        let load = || {
            let staff = (self.members()?.into_iter()).filter(|member| member.role == Role::Staff);
            Ok(staff.map(|member| member.name).collect())
        };
        once(&self.known_accounts.staff, load).map(Vec::as_slice)
    }

    /// By name. The queue's owners are among them even before their first write.
    pub fn members(&self) -> Result<Vec<Member>> {
        let (mut members, owners) = (self.store_as_saved().members()?, self.owners()?);
        members.retain(|member| !owners.contains(&member.name));
        for owner in owners {
            members.push(self.member(owner)?);
        }
        members.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(members)
    }

    /// An owner of the queue cannot be anything but staff.
    pub fn member(&self, name: &Account) -> Result<Member> {
        let mut member = self.record_of(name)?;
        if self.owners()?.contains(name) {
            (member.role, member.disabled) = (Role::Staff, false);
        }
        Ok(member)
    }

    /// A login that has no record yet is a member.
    fn record_of(&self, name: &Account) -> Result<Member> {
        let stored = self.store_as_saved().member(name)?;
        Ok(stored.unwrap_or_else(|| Member {
            name: name.clone(),
            role: Role::Member,
            created_at: self.context.now,
            disabled: false,
        }))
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
