//! The row that every transaction reads first: who is calling, and the queue's settings.

use nix::unistd::{Uid, User};

use super::columns::{Param, Row, Value};
use crate::error::Result;
use crate::model::{Account, AddOnly, Role, SecretHash, SecretKind, Settings};
use crate::time::Timestamp;

#[derive(Clone, Copy)]
pub enum Credential<'a> {
    Login { uid: u32, account: &'a Account },
    Secret(SecretKind, SecretHash),
}

pub struct CallerRow {
    /// The account's id, name and role. `None` if the queue has no record of the credential.
    pub account: Option<(i64, Account, Role)>,
    pub is_disabled: bool,
    /// The caller has the rights of the queue's owner, as the backend judges them.
    pub is_owner: bool,
    pub settings: Settings,
    /// A migration has left work for `Writer::finish_upgrade`.
    pub is_upgrading: bool,
    /// The queue has a rule for notices.
    pub has_rules: bool,
    /// When the caller's link or session runs out.
    pub expires_at: Option<Timestamp>,
    pub add_only: Option<AddOnly>,
}

impl CallerRow {
    pub const WIDTH: usize = 11;

    /// The query for the row, and the value that it binds.
    pub fn query<'a>(credential: &'a Credential) -> (String, Value<'a>) {
        let (limits, join, value) = match credential {
            Credential::Login { account, .. } => (
                "NULL AS expires_at, NULL AS add_only",
                "LEFT JOIN accounts ON name = $1".to_owned(),
                account.param(),
            ),
            Credential::Secret(kind, hash) => (
                "expires_at, add_only",
                format!(
                    "LEFT JOIN account_keys ON hash = $1 AND kind = '{kind}' \
                     LEFT JOIN accounts ON accounts.id = account"
                ),
                hash.param(),
            ),
        };
        let sql = format!(
            "SELECT accounts.id, name, role, coalesce(disabled, 0), visibility, upgrading, \
             has_rules, lease, review, {limits} FROM settings {join}"
        );
        (sql, value)
    }

    pub fn read(row: &Row, is_owner: bool) -> Result<Self> {
        let account = match row.get(0)? {
            Some(id) => Some((id, row.get(1)?, row.get(2)?)),
            None => None,
        };
        Ok(Self {
            account,
            is_disabled: row.get(3)?,
            is_owner,
            settings: Settings {
                visibility: row.get(4)?,
                lease: row.get(7)?,
                review: row.get(8)?,
            },
            is_upgrading: row.get(5)?,
            has_rules: row.get(6)?,
            expires_at: row.get(9)?,
            add_only: row.get(10)?,
        })
    }
}

/// The account of a Unix user.
pub fn unix_account(uid: u32) -> Account {
    let user = User::from_uid(Uid::from_raw(uid)).ok().flatten();
    Account::trusted(user.map_or_else(|| format!("uid:{uid}"), |user| user.name))
}
