//! The state of the whole queue, read from tallies and indexes so that it costs little at any size.

use std::collections::BTreeMap;

use super::Reader;
use crate::error::Result;
use crate::keyword::{Keyword, keywords};
use crate::model::{Context, Filter, Name, Status, StatusChoice, Task, follow_up};
use crate::time::{Span, Timestamp};

const HOURS: usize = 24;
const EXAMPLES: u32 = 3;

#[derive(Debug)]
pub struct Dashboard {
    pub context: Context,
    pub lanes: Vec<LaneSummary>,
    pub needs: Vec<Need>,
    pub unread: i64,
    pub expired_leases: usize,
    pub follow_ups_overdue: bool,
}

#[derive(Debug, Default)]
pub struct LaneSummary {
    pub name: Option<Name>,
    pub paused: bool,
    pub limit: Option<u32>,
    pub counts: BTreeMap<Status, i64>,
    /// When the oldest task that nothing but the lane's own controls holds back was created.
    pub oldest_ready: Option<Timestamp>,
    /// For each hour of the last day, oldest first.
    pub completions: [i64; HOURS],
}

keywords!(NeedKind as "need" {
    Assigned = "assigned",
    ToReview = "to_review",
    Failed = "failed",
    Pending = "pending",
    Overdue = "overdue",
});

/// Tasks that wait for the caller.
#[derive(Debug)]
pub struct Need {
    pub kind: NeedKind,
    pub count: i64,
    pub first: Vec<Task>,
}

impl LaneSummary {
    pub fn count(&self, wanted: impl Fn(Status) -> bool) -> i64 {
        self.counts.iter().filter(|(status, _)| wanted(**status)).map(|(_, count)| count).sum()
    }
}

impl NeedKind {
    /// Staff can decide on any stopped task, and a member on those that they wrote.
    pub fn filter(self, context: &Context) -> Filter {
        let with = StatusChoice::any_of;
        let author = Some(context.caller.clone()).filter(|_| !context.is_staff());
        let stopped = |status| Filter { statuses: with(&[status]), author, ..Filter::default() };
        match self {
            Self::Assigned => Filter {
                statuses: with(&[Status::New, Status::Claimed, Status::InProgress, Status::Pending]),
                assigned_to: Some(context.caller.clone()),
                ..Filter::default()
            },
            Self::ToReview => stopped(Status::Review),
            Self::Failed => stopped(Status::Failed),
            Self::Pending => stopped(Status::Pending),
            Self::Overdue => Filter { overdue: true, ..Filter::default() },
        }
    }
}

impl Reader<'_> {
    pub fn dashboard(&self) -> Result<Dashboard> {
        let need = |&kind: &NeedKind| {
            let filter = Filter { limit: Some(EXAMPLES), ..kind.filter(&self.context) };
            Ok(Need { kind, count: self.count(&filter)?, first: self.tasks(&filter)? })
        };
        Ok(Dashboard {
            context: self.context.clone(),
            lanes: self.lane_summaries()?,
            needs: NeedKind::ALL.iter().map(need).collect::<Result<_>>()?,
            unread: self.store.count_unread(&self.context.caller)?,
            expired_leases: self.store.expired_claims(self.context.now)?.len(),
            follow_ups_overdue: self.follow_ups_overdue()?,
        })
    }

    /// Every lane that has tasks or controls, after the tasks that have no lane.
    pub fn lane_summaries(&self) -> Result<Vec<LaneSummary>> {
        let mut lanes: BTreeMap<Option<Name>, LaneSummary> = BTreeMap::new();
        for (name, lane) in self.store.lanes()?.0 {
            lanes.insert(Some(name), LaneSummary { paused: lane.paused, limit: lane.limit, ..LaneSummary::default() });
        }
        for ((lane, status), count) in self.store.counts()? {
            lanes.entry(lane).or_default().counts.insert(status, count);
        }
        for (lane, created_at) in self.store.oldest_ready(self.context.now)? {
            let oldest = lanes.entry(lane).or_default().oldest_ready.get_or_insert(created_at);
            *oldest = created_at.min(*oldest);
        }
        let first_hour = self.context.now.hour() + 1 - HOURS as i64;
        for ((lane, hour), count) in self.store.completions(first_hour)? {
            if let Some(slot) = lanes.entry(lane).or_default().completions.get_mut((hour - first_hour) as usize) {
                *slot = count;
            }
        }
        Ok(lanes.into_iter().map(|(name, summary)| LaneSummary { name, ..summary }).collect())
    }

    /// A recent sweep that sent nothing was asked to wait for longer, so it is not reported.
    fn follow_ups_overdue(&self) -> Result<bool> {
        let (now, idle) = (self.context.now, follow_up::DEFAULT_IDLE);
        if self.store.swept_at()?.is_some_and(|swept| now.since(swept) < Span::DAY.times(2)) {
            return Ok(false);
        }
        let lanes = self.store.lanes()?;
        let mut overdue = false;
        self.store.each_quiet_task(now - idle, |task| {
            overdue = follow_up::owed_by(&task, idle, &lanes, now).is_some();
            Ok(!overdue)
        })?;
        Ok(overdue)
    }
}
