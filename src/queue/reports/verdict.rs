//! Whether a batch is over, and what it has left. None of this takes the write lock.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::permission::can_see;
use crate::model::readiness::waiting_on;
use crate::model::{Name, Status, Task, TaskId, Texts, WaitReason, Wanted};
use crate::queue::store::{Search, Selection};
use crate::queue::{Queue, Reader};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// A task is held, or is new and can come to run without a person.
    Underway,
    /// With the active tasks that are left open, if there are any.
    Over(Leftovers),
}

/// How many open tasks stand in each way.
pub type Leftovers = BTreeMap<Leftover, i64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leftover {
    Failed,
    Pending,
    InReview,
    /// An ancestor is deferred, cancelled, trashed or parked.
    Stopped,
    Held,
    Blocked,
    Delayed,
    LanePaused,
    /// By its lane's limit or rate.
    LaneFull,
    MutexHeld,
    AssignedToAnother,
    Ready,
}

impl Queue {
    /// On the tasks that a worker selects.
    pub fn verdict(&self, wanted: &Wanted) -> Result<Verdict> {
        self.read(|reader| reader.verdict(&reader.selection(wanted)))
    }

    /// On all the tasks of `lanes`, whether they carry commands or not.
    pub fn lane_verdict(&self, lanes: &[Name]) -> Result<Verdict> {
        let wanted = &Wanted {
            lanes: lanes.to_vec(),
            ..Wanted::default()
        };
        let runner = None;
        self.read(|reader| reader.verdict(&Selection { wanted, runner }))
    }

    pub fn leftovers(&self, wanted: &Wanted) -> Result<Leftovers> {
        self.read(|reader| reader.leftovers(&reader.selection(wanted)))
    }

    /// Whether a task that the caller could claim is held back by nothing but its lane's rate.
    pub fn waits_for_rate(&self, wanted: &Wanted) -> Result<bool> {
        self.read(|reader| {
            let (store, now) = (reader.store()?, reader.context.now);
            let pools = wanted.pools(&reader.context);
            for lane in store.timed_lanes(&wanted.lanes, now)? {
                if lane.rate.is_none() || lane.is_paused(now) {
                    continue;
                }
                let wanted = Wanted {
                    lanes: vec![lane.name.clone()],
                    ..wanted.clone()
                };
                let search = Search {
                    pools: &pools,
                    wanted: &wanted,
                    most: 1,
                    last_lane: None,
                    // By then no claim that has been made counts against the rate.
                    now: lane.rate.map_or(now, |rate| now + rate.per.times(2)),
                };
                if !store.ready_ids(&search)?.is_empty() {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// Visits the tasks that a worker would take as soon as it had room for them, in claim order,
    /// until `visit` returns `false`.
    pub fn each_to_run(
        &self,
        wanted: &Wanted,
        mut visit: impl FnMut(&Task, Texts) -> Result<bool>,
    ) -> Result<()> {
        self.read(|reader| {
            let store = reader.store()?;
            store.each_unblocked(&reader.selection(wanted), |task| {
                use Leftover::{LaneFull, MutexHeld, Ready};
                let will_run = matches!(reader.standing(&task)?, Ready | LaneFull | MutexHeld);
                if !will_run || !can_see(&task, &reader.context) {
                    return Ok(true);
                }
                visit(&task, store.texts(task.id)?)
            })
        })
    }
}

impl Reader<'_> {
    fn selection<'a>(&'a self, wanted: &'a Wanted) -> Selection<'a> {
        let runner = Some(&self.context.host);
        Selection { wanted, runner }
    }

    fn verdict(&self, selection: &Selection) -> Result<Verdict> {
        let store = self.store()?;
        if store.any_held(selection)?
            || store.any_unblocked(selection)?
            || store.any_coming_unblocked(selection)?
        {
            return Ok(Verdict::Underway);
        }
        Ok(Verdict::Over(self.leftovers(selection)?))
    }

    fn leftovers(&self, selection: &Selection) -> Result<Leftovers> {
        let groups: Vec<(TaskId, i64)> = self.store()?.alike(selection)?;
        let mut leftovers = Leftovers::new();
        for (id, count) in groups {
            *leftovers
                .entry(self.standing(&self.load(id)?)?)
                .or_default() += count;
        }
        Ok(leftovers)
    }

    /// Of an open, active task.
    fn standing(&self, task: &Task) -> Result<Leftover> {
        let waits = waiting_on(task, &self.controls(task)?, self.context.now);
        let waits_on = |reason| waits.contains(&reason);
        let assignee = task.assigned_to.as_ref();
        Ok(match task.status {
            Status::Failed => Leftover::Failed,
            Status::Pending => Leftover::Pending,
            Status::Review => Leftover::InReview,
            status if status.is_held() => Leftover::Held,
            _ if task.stopped_by().is_some() => Leftover::Stopped,
            _ if task.waits_for_others() => Leftover::Blocked,
            _ if task.delayed_until(self.context.now).is_some() => Leftover::Delayed,
            _ if waits_on(WaitReason::LanePaused) => Leftover::LanePaused,
            _ if assignee.is_some() && !self.context.is(assignee) => Leftover::AssignedToAnother,
            _ if waits_on(WaitReason::Mutex) => Leftover::MutexHeld,
            _ if waits.is_empty() => Leftover::Ready,
            _ => Leftover::LaneFull,
        })
    }
}
