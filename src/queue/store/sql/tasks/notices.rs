//! `notices`: each account's inbox.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::{Account, Notice, NoticeKind, TaskId};
use crate::queue::store::bells::Bell;
use crate::queue::store::columns::{params, set_of};
use crate::queue::store::{Store, Withdrawal};

impl Store {
    /// Visits the account's unread notices, or only the `latest` few, oldest first.
    pub fn each_unread(
        &self,
        account: &Account,
        latest: Option<u32>,
        visit: impl FnMut(Notice) -> Result<bool>,
    ) -> Result<()> {
        const UNREAD: &str = "notices WHERE account = $1 AND read = 0";
        let from = match latest {
            None => format!("{UNREAD} ORDER BY id"),
            Some(most) => format!(
                "(SELECT * FROM {UNREAD} ORDER BY id DESC LIMIT {most}) AS latest ORDER BY id"
            ),
        };
        self.scan_records(&from, [self.find_account_id(account)?], visit)
    }

    /// The count stops at `most`.
    pub fn count_unread(&self, account: &Account, most: i64) -> Result<i64> {
        let sql = "SELECT count(*) FROM \
            (SELECT 1 FROM notices WHERE account = $1 AND read = 0 LIMIT $2) AS unread";
        self.value(sql, params![self.find_account_id(account)?, most])
    }

    pub fn mark_read(&self, account: &Account, ids: &[i64]) -> Result<()> {
        let in_set = self.in_set(2);
        self.announcement.borrow_mut().bells.insert(Bell::AnyChange);
        let sql = format!("UPDATE notices SET read = 1 WHERE account = $1 AND id {in_set}");
        self.execute(&sql, params![self.find_account_id(account)?, set_of(ids)])
    }

    pub fn withdraw(&self, withdrawals: &[Withdrawal]) -> Result<()> {
        let mut by_kind: BTreeMap<NoticeKind, Vec<TaskId>> = BTreeMap::new();
        for withdrawal in withdrawals {
            match withdrawal {
                Withdrawal::OfTask(task, kind) => by_kind.entry(*kind).or_default().push(*task),
                Withdrawal::OfSchedule(name, kind) => self.execute(
                    "DELETE FROM notices WHERE task IS NULL AND read = 0 AND schedule = $1 AND kind = $2",
                    params![name, kind],
                )?,
            }
        }
        by_kind
            .iter()
            .try_for_each(|(kind, tasks)| self.withdraw_kind(*kind, tasks))
    }

    fn withdraw_kind(&self, kind: NoticeKind, tasks: &[TaskId]) -> Result<()> {
        let (among, tasks) = self.among(tasks);
        let sql = format!("DELETE FROM notices WHERE task {among} AND read = 0 AND kind = $2");
        self.execute(&sql, params![tasks, kind])
    }
}
