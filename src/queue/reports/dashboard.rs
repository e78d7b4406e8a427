//! What `status` shows a person. It is read from tallies and indexes, so it costs little at any size.

use super::lanes::LaneSummary;
use crate::error::Result;
use crate::keyword::{Keyword, keywords};
use crate::model::{Context, Filter, STUCK_AFTER, Status, StatusChoice, Task, follow_up};
use crate::queue::{Queue, Reader};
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
    pub stuck_schedules: usize,
    /// How many of the rules for notices are off, failing or late.
    pub rules_in_trouble: usize,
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
    /// Staff can decide on any task that has stopped, and a member on the tasks that are put to them.
    fn filter(self, context: &Context) -> Filter {
        use Status::{Claimed, Failed, InProgress, New, Pending, Review};
        let stopped = |status| Filter {
            statuses: StatusChoice::any_of(&[status]),
            to_decide: !context.is_staff(),
            ..Filter::default()
        };
        match self {
            Self::Assigned => Filter {
                statuses: StatusChoice::any_of(&[New, Claimed, InProgress, Pending]),
                // A question is listed with the pending tasks.
                without_question: true,
                assigned_to: Some(context.caller.clone()),
                ..Filter::default()
            },
            Self::ToReview => stopped(Review),
            Self::Failed => stopped(Failed),
            Self::Pending => stopped(Pending),
            Self::Overdue => Filter {
                overdue: true,
                ..Filter::default()
            },
        }
    }
}

impl Queue {
    /// The filter for the tasks that need the caller in this way.
    pub fn filter_for(&self, kind: NeedKind) -> Result<Filter> {
        self.read(|reader| reader.filter_for(kind))
    }

    pub fn dashboard(&self) -> Result<Dashboard> {
        self.read(|reader| {
            let (store, context) = (reader.store(), &reader.context);
            let needs = NeedKind::ALL.iter().map(|kind| reader.need(*kind));
            let stalls = reader.stalled_schedules()?.into_iter();
            let stuck = stalls.filter(|(_, stall)| stall.is_stuck(STUCK_AFTER, context.now));
            let rules = reader.controlled_rules()?;
            let troubles = rules
                .iter()
                .filter_map(|rule| rule.trouble(Span::HOUR, context.now));
            Ok(Dashboard {
                context: context.clone(),
                lanes: reader.lane_summaries()?,
                needs: needs.collect::<Result<_>>()?,
                unread: store.count_unread(&context.caller, i64::MAX)?,
                expired_leases: store.expired_claims(context.now, u32::MAX)?.len(),
                held_by_lost_workers: reader.held_by_lost_workers()?.len(),
                follow_ups_overdue: reader.follow_ups_overdue()?,
                stuck_schedules: stuck.count(),
                rules_in_trouble: troubles.count(),
            })
        })
    }
}

impl Reader<'_> {
    /// A scheduled command's failure needs nobody once a later run has succeeded.
    fn filter_for(&self, kind: NeedKind) -> Result<Filter> {
        let mut filter = kind.filter(&self.context);
        if kind == NeedKind::Failed {
            let superseded = self.superseded_failures()?.into_iter();
            filter.except = superseded.map(|(task, _)| task).collect();
        }
        Ok(filter)
    }

    fn need(&self, kind: NeedKind) -> Result<Need> {
        let filter = Filter {
            limit: Some(EXAMPLES),
            ..self.filter_for(kind)?
        };
        let first = self.tasks(&filter)?.into_iter();
        let first = first.map(|task| self.noting_lost_worker(task));
        Ok(Need {
            kind,
            count: self.count(&filter)?,
            first: first.collect::<Result<_>>()?,
        })
    }

    /// After a recent sweep nothing is overdue: if it sent no follow-up, it was asked to wait for longer.
    fn follow_ups_overdue(&self) -> Result<bool> {
        let (now, idle) = (self.context.now, follow_up::DEFAULT_IDLE);
        if self.idle_of_sweeps()?.is_some() {
            return Ok(false);
        }

        let mut overdue = false;
        self.store().each_quiet_task(now - idle, None, |task| {
            overdue = follow_up::owed_by(&task, idle, &self.controls(&task)?, now).is_some();
            Ok(!overdue)
        })?;
        Ok(overdue)
    }
}
