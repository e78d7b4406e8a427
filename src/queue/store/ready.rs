//! Finding ready tasks without reading any that cannot run.

use rusqlite::params;

use super::Store;
use super::values::{name_or_blank, unless_blank};
use crate::error::Result;
use crate::model::{Account, Name, Priority, TaskId};
use crate::time::Timestamp;

/// The terms of the index `tasks_ready`, which a query must spell the same to use it.
macro_rules! in_ready_index {
    () => {
        "tasks INDEXED BY tasks_ready \
         WHERE status = 'new' AND stage = 'active' AND trashed = 0 AND open_prerequisites = 0 AND wake_at IS NULL"
    };
}

/// With `>` in place of `>=`, SQLite would step through the whole of the current group.
pub(super) const GROUP_HEAD: &str = concat!(
    "SELECT id, priority, lane, type FROM ",
    in_ready_index!(),
    " AND assigned_to IS ? AND (lane, type) >= (?, ?) ORDER BY lane, type, priority DESC, id"
);

const OLDEST_IN_GROUP: &str = concat!(
    "SELECT created_at FROM ",
    in_ready_index!(),
    " AND assigned_to IS ? AND lane = ? AND type = ? AND priority = ? ORDER BY id LIMIT 1"
);

const NEXT_ASSIGNEE: &str =
    concat!("SELECT assigned_to FROM ", in_ready_index!(), " AND assigned_to > ? ORDER BY assigned_to LIMIT 1");

/// The best ready task among those of one assignee, lane and type.
#[derive(Debug)]
pub struct GroupHead {
    pub id: TaskId,
    pub priority: Priority,
    pub lane: Option<Name>,
    pub kind: Option<Name>,
}

impl Store {
    /// The head of every group that is assigned to `account` or to nobody: in `lanes`, or in any if that is empty.
    pub fn group_heads(&self, account: &Account, lanes: &[Name], except: &[TaskId]) -> Result<Vec<GroupHead>> {
        let mut heads = Vec::new();
        for assignee in [None].into_iter().chain(self.find_account_id(account)?.map(Some)) {
            for lane in lanes.iter().map(Some).chain(lanes.is_empty().then_some(None)) {
                heads.extend(self.heads_of(assignee, lane, except)?);
            }
        }
        Ok(heads)
    }

    fn heads_of(&self, assignee: Option<i64>, only_lane: Option<&Name>, except: &[TaskId]) -> Result<Vec<GroupHead>> {
        let mut heads: Vec<GroupHead> = Vec::new();
        loop {
            // No name has a control character, so this is the lowest text above the last type.
            let (lane, kind) = heads.last().map_or((name_or_blank(only_lane), String::new()), |last| {
                (name_or_blank(last.lane.as_ref()), format!("{}\u{1}", name_or_blank(last.kind.as_ref())))
            });
            let mut found = None;
            self.scan(GROUP_HEAD, params![assignee, lane, kind], |row| {
                let (lane, kind) = (unless_blank(row.get(2)?), unless_blank(row.get(3)?));
                found = Some(GroupHead { id: row.get(0)?, priority: row.get(1)?, lane, kind });
                Ok(found.take_if(|head| except.contains(&head.id)).is_some())
            })?;
            match found {
                Some(head) if only_lane.is_none_or(|lane| head.lane.as_ref() == Some(lane)) => heads.push(head),
                _ => return Ok(heads),
            }
        }
    }

    /// When the first ready task of each group and priority was created, whoever it is assigned to.
    pub fn oldest_ready(&self, now: Timestamp) -> Result<Vec<(Option<Name>, Timestamp)>> {
        // A read cannot wake the tasks that have fallen due, so they are looked up where they sleep.
        let mut oldest = self.all(
            "SELECT lane, min(created_at) FROM tasks INDEXED BY tasks_waking \
             WHERE wake_at <= ? AND stage = 'active' AND trashed = 0 AND open_prerequisites = 0 GROUP BY lane",
            [now],
            |row| Ok((unless_blank(row.get(0)?), row.get(1)?)),
        )?;
        let mut assignee = None;
        loop {
            for head in self.heads_of(assignee, None, &[])? {
                for rank in 0..=head.priority as i64 {
                    let group =
                        params![assignee, name_or_blank(head.lane.as_ref()), name_or_blank(head.kind.as_ref()), rank];
                    oldest.extend(self.first(OLDEST_IN_GROUP, group, |row| Ok((head.lane.clone(), row.get(0)?)))?);
                }
            }
            assignee = self.first(NEXT_ASSIGNEE, [assignee.unwrap_or(0)], |row| Ok(row.get(0)?))?;
            if assignee.is_none() {
                return Ok(oldest);
            }
        }
    }
}
