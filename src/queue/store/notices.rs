//! `notices`: each account's inbox.

use rusqlite::{Params, params};

use super::Store;
use crate::error::Result;
use crate::model::{Account, Notice};

impl Store {
    pub fn insert_notice(&self, notice: &Notice) -> Result<()> {
        let (account, actor) = (self.account_id(&notice.to)?, self.account_id_if_any(notice.actor.as_ref())?);
        self.execute(
            "INSERT INTO notices (id, account, at, kind, task, actor, note, read) VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?)",
            params![notice.id, account, notice.at, notice.kind, notice.task, actor, notice.note, notice.read],
        )
        .map(drop)
    }

    pub fn each_unread(&self, account: &Account, visit: impl FnMut(Notice) -> Result<()>) -> Result<()> {
        self.each_notice("WHERE account = ? AND read = 0", [self.find_account_id(account)?], visit)
    }

    pub fn count_unread(&self, account: &Account) -> Result<i64> {
        self.value("SELECT count(*) FROM notices WHERE account = ? AND read = 0", [self.find_account_id(account)?])
    }

    pub fn mark_read(&self, account: &Account, last_id: i64) -> Result<()> {
        let sql = "UPDATE notices SET read = 1 WHERE account = ? AND read = 0 AND id <= ?";
        self.execute(sql, params![self.find_account_id(account)?, last_id]).map(drop)
    }

    pub(super) fn each_notice(
        &self,
        condition: &str,
        params: impl Params,
        mut visit: impl FnMut(Notice) -> Result<()>,
    ) -> Result<()> {
        let sql = format!("SELECT id, account, at, kind, task, actor, note, read FROM notices {condition} ORDER BY id");
        self.each(&sql, params, |row| {
            visit(Notice {
                id: row.get(0)?,
                to: self.account_name(row.get(1)?)?,
                at: row.get(2)?,
                kind: row.get(3)?,
                task: row.get(4)?,
                actor: self.account_name_if_any(row.get(5)?)?,
                note: row.get(6)?,
                read: row.get(7)?,
            })
        })
    }
}
