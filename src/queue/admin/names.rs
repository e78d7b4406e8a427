//! Who is who: the account that a user's word stands for, and who is staff.

use std::collections::BTreeSet;

use crate::error::{Error, Result, quoted};
use crate::hint::cli_only;
use crate::keyword::nearest;
use crate::model::{Account, Member, Name, Role};
use crate::queue::transaction::once;
use crate::queue::{Queue, Transaction};

/// The names that a form suggests.
pub struct Suggestions {
    pub accounts: Vec<Account>,
    pub lanes: Vec<Name>,
}

impl Queue {
    /// A caller who sees only their own tasks gets no lanes, since others' tasks have named those.
    pub fn suggestions(&self) -> Result<Suggestions> {
        self.read(|reader| {
            let enabled = reader.members()?.into_iter().filter(|one| !one.disabled);
            Ok(Suggestions {
                accounts: enabled.map(|member| member.name).collect(),
                lanes: match reader.context.sees_only_own() {
                    true => Vec::new(),
                    false => reader.store().lane_names()?,
                },
            })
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
        let logins = self.store_as_saved().logins();
        Ok(!logins.logins_among(std::slice::from_ref(name))?.is_empty())
    }

    pub(super) fn owners(&self) -> Result<&[Account]> {
        let load = || self.store_as_saved().logins().owners();
        once(&self.known_accounts.owners, load).map(Vec::as_slice)
    }

    /// The accounts that get the notices for staff.
    pub fn staff(&self) -> Result<&[Account]> {
        let load = || {
            let staff = (self.members()?.into_iter()).filter(|member| member.role == Role::Staff);
            Ok(staff.map(|member| member.name).collect())
        };
        once(&self.known_accounts.staff, load).map(Vec::as_slice)
    }

    /// Every account, by name. The queue's owners are among them even before their first write.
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
    pub(super) fn record_of(&self, name: &Account) -> Result<Member> {
        let stored = self.store_as_saved().member(name)?;
        Ok(stored.unwrap_or_else(|| Member {
            name: name.clone(),
            role: Role::Member,
            created_at: self.context.now,
            disabled: false,
        }))
    }
}
