//! `accounts` and `account_keys`. Rows refer to an account by its id, and the model by its name.

use std::collections::HashMap;

use nix::unistd::{Uid, User};
use rusqlite::{Row, params};

use super::{Store, failure};
use crate::error::Result;
use crate::model::{Account, Member, Role, SecretHash};
use crate::time::Timestamp;

/// An account is never renamed or deleted, so these hold until a transaction is rolled back.
#[derive(Default)]
pub struct Names {
    by_id: HashMap<i64, Account>,
    ids: HashMap<Account, i64>,
}

fn read_member(row: &Row) -> Result<Member> {
    Ok(Member { name: row.get(0)?, role: row.get(1)?, created_at: row.get(2)? })
}

impl Store {
    /// The account of a Unix user.
    pub fn login(uid: u32) -> Account {
        let user = User::from_uid(Uid::from_raw(uid)).ok().flatten();
        Account::trusted(user.map_or_else(|| format!("uid:{uid}"), |user| user.name))
    }

    pub fn owner(&self) -> Account {
        self.owner.get_or_init(|| Self::login(self.owner_uid())).clone()
    }

    pub fn member(&self, name: &Account) -> Result<Option<Member>> {
        self.first("SELECT name, role, created_at, id FROM accounts WHERE name = ?", [name], |row| {
            self.remember(row.get(3)?, name);
            read_member(row)
        })
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        self.all("SELECT name, role, created_at FROM accounts ORDER BY name", [], read_member)
    }

    pub fn save_member(&self, member: &Member) -> Result<()> {
        self.execute(
            "INSERT INTO accounts (name, role, created_at) VALUES (?1, ?2, ?3) \
             ON CONFLICT DO UPDATE SET role = ?2, created_at = ?3",
            params![member.name, member.role, member.created_at],
        )
        .map(drop)
    }

    pub fn has_account(&self, name: &Account) -> Result<bool> {
        Ok(self.find_account_id(name)?.is_some())
    }

    pub fn key_holder(&self, key: SecretHash) -> Result<Option<Account>> {
        self.first("SELECT account FROM account_keys WHERE hash = ?", [key], |row| self.account_name(row.get(0)?))
    }

    pub fn add_key(&self, name: &Account, key: SecretHash) -> Result<()> {
        self.execute("INSERT INTO account_keys (hash, account) VALUES (?, ?)", params![key, self.account_id(name)?])
            .map(drop)
    }

    pub fn delete_keys(&self, name: &Account) -> Result<usize> {
        self.execute("DELETE FROM account_keys WHERE account = ?", [self.find_account_id(name)?])
    }

    pub fn count_keys(&self, name: &Account) -> Result<u32> {
        self.value("SELECT count(*) FROM account_keys WHERE account = ?", [self.find_account_id(name)?])
    }

    pub(super) fn find_account_id(&self, name: &Account) -> Result<Option<i64>> {
        if !self.names.borrow().ids.contains_key(name) {
            self.member(name)?;
        }
        Ok(self.names.borrow().ids.get(name).copied())
    }

    /// A Unix user gets a row when the first row that refers to them is written.
    pub(super) fn account_id(&self, name: &Account) -> Result<i64> {
        if let Some(id) = self.find_account_id(name)? {
            return Ok(id);
        }
        let role = if *name == self.owner() { Role::Staff } else { Role::Member };
        self.save_member(&Member { name: name.clone(), role, created_at: Timestamp::now() })?;
        Ok(self.connection.last_insert_rowid())
    }

    pub(super) fn account_id_if_any(&self, name: Option<&Account>) -> Result<Option<i64>> {
        name.map(|name| self.account_id(name)).transpose()
    }

    pub(super) fn account_name(&self, id: i64) -> Result<Account> {
        if let Some(name) = self.names.borrow().by_id.get(&id) {
            return Ok(name.clone());
        }
        let name = self.first("SELECT name FROM accounts WHERE id = ?", [id], |row| Ok(row.get(0)?))?;
        let name = name.ok_or_else(|| failure::damaged(format!("account {id} is missing")))?;
        self.remember(id, &name);
        Ok(name)
    }

    pub(super) fn account_name_if_any(&self, id: Option<i64>) -> Result<Option<Account>> {
        id.map(|id| self.account_name(id)).transpose()
    }

    fn remember(&self, id: i64, name: &Account) {
        let mut names = self.names.borrow_mut();
        names.by_id.insert(id, name.clone());
        names.ids.insert(name.clone(), id);
    }
}
