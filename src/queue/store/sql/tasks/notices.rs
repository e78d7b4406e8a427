//! `notices`: each account's inbox.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::{Account, Notice, NoticeKind, TaskId};
use crate::queue::store::Store;
use crate::queue::store::Withdrawal;
use crate::queue::store::query::{among, params, set_of};
use crate::time::Timestamp;

impl Store {
    /// All of them or only the `latest` few, oldest first.
    pub fn each_unread(
        &self,
        account: &Account,
        latest: Option<u32>,
        visit: impl FnMut(Notice) -> Result<bool>,
    ) -> Result<()> {
        const UNREAD: &str = "notices WHERE account = ?1 AND read = 0";
        let from = match latest {
            None => format!("{UNREAD} ORDER BY id"),
            Some(most) => format!(
                "(SELECT * FROM {UNREAD} ORDER BY id DESC LIMIT {most}) AS latest ORDER BY id"
            ),
        };
        self.scan_records(&from, [self.find_account_id(account)?], visit)
    }

    /// It stops counting at `most`.
    pub fn count_unread(&self, account: &Account, most: i64) -> Result<i64> {
        self.value(
            "SELECT count(*) FROM \
             (SELECT 1 FROM notices WHERE account = ? AND read = 0 LIMIT ?) AS unread",
            params![self.find_account_id(account)?, most],
        )
    }

    pub fn mark_read(&self, account: &Account, ids: &[i64]) -> Result<()> {
        self.execute(
            "UPDATE notices SET read = 1 \
             WHERE account = ? AND id IN (SELECT value FROM json_each(?))",
            params![self.find_account_id(account)?, set_of(ids)],
        )
    }

    pub fn withdraw(&self, withdrawals: &[Withdrawal]) -> Result<()> {
        let mut by_kind: BTreeMap<NoticeKind, Vec<TaskId>> = BTreeMap::new();
        for withdrawal in withdrawals {
            match withdrawal {
                Withdrawal::OfTask(task, kind) => by_kind.entry(*kind).or_default().push(*task),
                Withdrawal::OfSchedule(name) => self.execute(
                    "DELETE FROM notices WHERE task IS NULL AND read = 0 AND schedule = ?",
                    [name],
                )?,
            }
        }
        by_kind
            .iter()
            .try_for_each(|(kind, tasks)| self.withdraw_kind(*kind, tasks))
    }

    fn withdraw_kind(&self, kind: NoticeKind, tasks: &[TaskId]) -> Result<()> {
        let (among, tasks) = among(tasks);
        let sql = format!("DELETE FROM notices WHERE task {among} AND read = 0 AND kind = ?");
        self.execute(&sql, params![tasks, kind])
    }

    /// The store alone sees a task lose its last prerequisite or wake, so here it keeps the
    /// notices of `ready` true. `tasks` have just changed in that way. The terms repeat
    /// `NoticeKind::stands`, and are tested against it.
    pub fn announce_ready(&self, tasks: &[TaskId], at: Timestamp) -> Result<()> {
        if tasks.is_empty() {
            return Ok(());
        }
        self.withdraw_kind(NoticeKind::Ready, tasks)?;
        let notices = self.all(
            "SELECT assigned_to, id FROM tasks WHERE id IN (SELECT value FROM json_each(?)) \
             AND pool IS NOT NULL AND open_prerequisites = 0 AND wake_at IS NULL ORDER BY id",
            [set_of(tasks)],
            |row| {
                let (to, task) = (self.account_name(row.get(0)?)?, row.get(1)?);
                Ok(Notice::new(NoticeKind::Ready, to, task, at))
            },
        )?;
        self.insert_records("INSERT INTO notices", &notices)
    }
}
