//! The state of the whole queue, read from tallies and indexes so that it costs little at any size.

use crate::error::Result;
use crate::keyword::{Keyword, keywords};
use crate::model::{Context, Filter, Status, StatusChoice, Task, follow_up};
use crate::queue::{LaneSummary, Queue, Reader};
use crate::time::Span;

const EXAMPLES: u32 = 3;

#[derive(Debug)]
pub struct Dashboard {
    pub context: Context,
    pub lanes: Vec<LaneSummary>,
    pub needs: Vec<Need>,
    pub unread: i64,
    pub expired_leases: usize,
    pub held_by_lost_workers: usize,
    pub follow_ups_overdue: bool,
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

impl NeedKind {
    /// Staff can decide on any stopped task, and a member on those that are put to them.
    pub fn filter(self, context: &Context) -> Filter {
        let with = StatusChoice::any_of;

        let stopped = |status| Filter {
            statuses: with(&[status]),
            to_decide: !context.is_staff(),
            ..Filter::default()
        };
        match self {
            Self::Assigned => Filter {
                statuses: with(&[
                    Status::New,
                    Status::Claimed,
                    Status::InProgress,
                    Status::Pending,
                ]),
                // A question is listed with the pending tasks.
                without_question: true,
                assigned_to: Some(context.caller.clone()),
                ..Filter::default()
            },
            Self::ToReview => stopped(Status::Review),
            Self::Failed => stopped(Status::Failed),
            Self::Pending => stopped(Status::Pending),
            Self::Overdue => Filter {
                overdue: true,
                ..Filter::default()
            },
        }
    }
}

impl Queue {
    pub fn dashboard(&self) -> Result<Dashboard> {
        self.read(|reader| reader.dashboard())
    }
}

impl Reader<'_> {
    pub(in crate::queue) fn dashboard(&self) -> Result<Dashboard> {
        let need = |&kind: &NeedKind| {
            let filter = Filter {
                limit: Some(EXAMPLES),
                ..kind.filter(&self.context)
            };
            let first = self.tasks(&filter)?.into_iter();
            Ok(Need {
                kind,
                count: self.count(&filter)?,
                first: first
                    .map(|task| self.noting_lost_worker(task))
                    .collect::<Result<_>>()?,
            })
        };
        Ok(Dashboard {
            context: self.context.clone(),
            lanes: self.lane_summaries()?,
            needs: NeedKind::ALL.iter().map(need).collect::<Result<_>>()?,
            unread: self.store()?.count_unread(&self.context.caller, i64::MAX)?,
            expired_leases: self
                .store()?
                .expired_claims(self.context.now, u32::MAX)?
                .len(),
            held_by_lost_workers: self.held_by_lost_workers()?.len(),
            follow_ups_overdue: self.follow_ups_overdue()?,
        })
    }

    /// A recent sweep that sent nothing was asked to wait for longer, so it is not reported.
    fn follow_ups_overdue(&self) -> Result<bool> {
        let (now, idle) = (self.context.now, follow_up::DEFAULT_IDLE);
        if self
            .store()?
            .swept_at()?
            .is_some_and(|swept| now.since(swept) < Span::DAY.times(2))
        {
            return Ok(false);
        }

        let mut overdue = false;
        self.store()?.each_quiet_task(now - idle, None, |task| {
            overdue = follow_up::owed_by(&task, idle, &self.controls(&task)?, now).is_some();
            Ok(!overdue)
        })?;
        Ok(overdue)
    }
}
