//! A task as a row of `tasks`.

use rusqlite::Row;
use rusqlite::types::ValueRef;

use super::Store;
use super::values::{name_or_blank, unless_blank};
use crate::error::Result;
use crate::model::{Call, Claim, Lease, Task};

/// In the order of `read_task` and `task_values`.
pub const COLUMNS: &str = "id, title, author, created_at, updated_at, status, stage, trashed, lane, type, priority, \
    assigned_to, claimed_by, token_hash, claimed_at, personal, lease_ms, lease_expires_at, lease_ceiling, \
    done_token_hash, completed_by, finished_at, retry_count, max_retries, scheduled_for, retry_at, due_at, \
    requires_review, source, source_id, key, calls, call_name, call_at, call_success, call_renewed, last_error, \
    stranded, quiet_since, follow_ups, open_prerequisites, wake_at, open";
pub const COLUMN_COUNT: usize = 43;

fn number<'a>(field: impl Into<i64>) -> ValueRef<'a> {
    ValueRef::Integer(field.into())
}

impl Store {
    pub(super) fn read_task(&self, row: &Row) -> Result<Task> {
        let claim = match self.account_name_if_any(row.get(12)?)? {
            None => None,
            Some(holder) => Some(Claim {
                holder,
                token: row.get(13)?,
                since: row.get(14)?,
                personal: row.get(15)?,
                lease: Option::zip(row.get(16)?, row.get(17)?).map(|(length, expires_at)| Lease { length, expires_at }),
                ceiling: row.get(18)?,
            }),
        };
        let last_call = match row.get(32)? {
            None => None,
            Some(name) => Some(Call { name, at: row.get(33)?, success: row.get(34)?, renewed: row.get(35)? }),
        };
        Ok(Task {
            id: row.get(0)?,
            title: row.get(1)?,
            author: self.account_name(row.get(2)?)?,
            created_at: row.get(3)?,
            updated_at: row.get(4)?,
            status: row.get(5)?,
            stage: row.get(6)?,
            trashed: row.get(7)?,
            lane: unless_blank(row.get(8)?),
            kind: unless_blank(row.get(9)?),
            priority: row.get(10)?,
            assigned_to: self.account_name_if_any(row.get(11)?)?,
            claim,
            done_token: row.get(19)?,
            completed_by: self.account_name_if_any(row.get(20)?)?,
            finished_at: row.get(21)?,
            retry_count: row.get(22)?,
            max_retries: row.get(23)?,
            scheduled_for: row.get(24)?,
            retry_at: row.get(25)?,
            due_at: row.get(26)?,
            requires_review: row.get(27)?,
            source: row.get(28)?,
            source_id: row.get(29)?,
            key: row.get(30)?,
            calls: row.get(31)?,
            last_call,
            last_error: row.get(36)?,
            stranded: row.get(37)?,
            quiet_since: row.get(38)?,
            follow_ups: row.get(39)?,
            open_prerequisites: row.get(40)?,
            wake_at: row.get(41)?,
        })
    }

    pub(super) fn task_values<'a>(&self, task: &'a Task) -> Result<[ValueRef<'a>; COLUMN_COUNT]> {
        let claim = task.claim.as_ref();
        let lease = claim.and_then(|claim| claim.lease.as_ref());
        let call = task.last_call.as_ref();
        Ok([
            // NULL asks SQLite for the next id.
            Some(&task.id).filter(|id| id.0 != 0).into(),
            (&task.title).into(),
            number(self.account_id(&task.author)?),
            (&task.created_at).into(),
            (&task.updated_at).into(),
            (&task.status).into(),
            (&task.stage).into(),
            number(task.trashed),
            name_or_blank(task.lane.as_ref()).into(),
            name_or_blank(task.kind.as_ref()).into(),
            (&task.priority).into(),
            self.account_id_if_any(task.assigned_to.as_ref())?.map(number).into(),
            self.account_id_if_any(task.holder())?.map(number).into(),
            claim.map(|claim| &claim.token).into(),
            claim.map(|claim| &claim.since).into(),
            claim.map(|claim| number(claim.personal)).into(),
            lease.map(|lease| &lease.length).into(),
            lease.map(|lease| &lease.expires_at).into(),
            claim.map(|claim| &claim.ceiling).into(),
            task.done_token.as_ref().into(),
            self.account_id_if_any(task.completed_by.as_ref())?.map(number).into(),
            task.finished_at.as_ref().into(),
            number(task.retry_count),
            number(task.max_retries),
            task.scheduled_for.as_ref().into(),
            task.retry_at.as_ref().into(),
            task.due_at.as_ref().into(),
            task.requires_review.map(number).into(),
            task.source.as_ref().into(),
            task.source_id.as_ref().into(),
            task.key.as_ref().into(),
            number(task.calls),
            call.map(|call| call.name.as_str()).into(),
            call.map(|call| &call.at).into(),
            call.map(|call| number(call.success)).into(),
            call.map(|call| number(call.renewed)).into(),
            task.last_error.as_deref().into(),
            number(task.stranded),
            (&task.quiet_since).into(),
            number(task.follow_ups),
            number(task.open_prerequisites),
            task.wake_at.as_ref().into(),
            number(task.is_open()),
        ])
    }
}
