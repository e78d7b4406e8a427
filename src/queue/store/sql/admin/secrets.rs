//! `account_keys`: the hashes of keys, of sign-in links and of sessions.

use crate::error::Result;
use crate::model::{Account, AddOnly, SecretHash, SecretKind};
use crate::queue::store::Store;
use crate::queue::store::bells::Bell;
use crate::queue::store::columns::params;
use crate::time::Timestamp;

impl Store {
    pub fn add_key(&self, name: &Account, key: SecretHash, lanes: Option<AddOnly>) -> Result<()> {
        let sql = "INSERT INTO account_keys (hash, account, add_only) VALUES ($1, $2, $3)";
        self.execute(sql, params![key, self.account_id(name)?, lanes])
    }

    /// Adds a link or a session, and deletes those that have run out.
    pub fn add_pass(
        &self,
        name: &Account,
        kind: SecretKind,
        hash: SecretHash,
        now: Timestamp,
    ) -> Result<()> {
        self.execute("DELETE FROM account_keys WHERE expires_at <= $1", [now])?;
        let sql =
            "INSERT INTO account_keys (hash, account, kind, expires_at) VALUES ($1, $2, $3, $4)";
        let expires_at = kind.lifetime().map(|lifetime| now + lifetime);
        self.execute(sql, params![hash, self.account_id(name)?, kind, expires_at])
    }

    /// Returns whether the secret was still there. The streams of a session that ends must hear of it.
    pub fn delete_secret(&self, hash: SecretHash) -> Result<bool> {
        self.announcement.borrow_mut().bells.insert(Bell::AnyChange);
        let sql = "DELETE FROM account_keys WHERE hash = $1 RETURNING account";
        Ok(!self.execute_returning(sql, [hash], |_| Ok(()))?.is_empty())
    }

    /// Deletes the account's links and sessions.
    pub fn delete_passes(&self, name: &Account) -> Result<()> {
        let sql = "DELETE FROM account_keys WHERE account = $1 AND kind != 'key'";
        self.execute(sql, [self.find_account_id(name)?])
    }

    pub fn delete_secrets(&self, name: &Account) -> Result<()> {
        let sql = "DELETE FROM account_keys WHERE account = $1";
        self.execute(sql, [self.find_account_id(name)?])
    }

    pub fn count_keys(&self, name: &Account) -> Result<u32> {
        let sql = "SELECT count(*) FROM account_keys WHERE account = $1 AND kind = 'key'";
        self.value(sql, [self.find_account_id(name)?])
    }
}
