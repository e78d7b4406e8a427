//! `settings`: the queue's one row.

use crate::error::Result;
use crate::model::Visibility;
use crate::queue::store::Store;
use crate::queue::store::columns::Value;
use crate::queue::store::query::{Param, Row, damaged};
use crate::queue::store::{Credential, Opening};
use crate::time::Timestamp;

pub fn opening_query<'a>(credential: &'a Credential) -> (String, Value<'a>) {
    let (account, value) = match credential {
        Credential::Login(name) => ("name = ?", name.param()),
        Credential::Key(key) => (
            "accounts.id = (SELECT account FROM account_keys WHERE hash = ?)",
            key.param(),
        ),
    };
    let sql = format!(
        "SELECT visibility, accounts.id, name, role, coalesce(disabled, 0), upgrading \
         FROM settings LEFT JOIN accounts ON {account}"
    );
    (sql, value)
}

impl Store {
    pub fn opening(&self, credential: Credential) -> Result<Opening> {
        let (sql, value) = opening_query(&credential);
        self.first(&sql, [value], |row| self.read_opening(row))?
            .ok_or_else(|| damaged("its settings are missing"))
    }

    pub fn read_opening(&self, row: &Row) -> Result<Opening> {
        let mut caller = None;
        if let Some(id) = row.get(1)? {
            let (name, _) = caller.insert((row.get(2)?, row.get(3)?));
            self.remember(id, name);
        }
        Ok(Opening {
            visibility: row.get(0)?,
            caller,
            is_disabled: row.get(4)?,
            is_upgrading: row.get(5)?,
            is_owner: row.get::<Option<bool>>(6)? == Some(true),
        })
    }

    pub fn visibility(&self) -> Result<Visibility> {
        self.value("SELECT visibility FROM settings", [])
    }

    pub fn set_visibility(&self, visibility: Visibility) -> Result<()> {
        self.execute("UPDATE settings SET visibility = ?", [visibility])
    }

    pub fn queue_id(&self) -> Result<String> {
        self.value("SELECT queue_id FROM settings", [])
    }

    pub fn swept_at(&self) -> Result<Option<Timestamp>> {
        self.value("SELECT swept_at FROM settings", [])
    }

    pub fn set_swept_at(&self, time: Timestamp) -> Result<()> {
        self.execute("UPDATE settings SET swept_at = ?", [time])
    }
}
