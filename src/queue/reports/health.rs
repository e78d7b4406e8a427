//! What a monitor asks: the figures of each lane, and what is wrong. It writes nothing, so it never
//! hides that nothing else does the upkeep.

use std::collections::BTreeMap;

use crate::error::{Code, Result};
use crate::model::permission::can_see;
use crate::model::{
    Account, Entry, Event, Name, Outcome, Schedule, Status, Task, TaskId, Worker, is_among_lanes,
    lane_named,
};
use crate::queue::work::workers::is_replaced;
use crate::queue::{Queue, Reader, WorkerSummary};
use crate::time::{Span, Timestamp};

/// How far back in a task's log its return to `new` is sought.
const ENTRIES_SEARCHED: usize = 100;

pub struct Health {
    pub now: Timestamp,
    pub lanes: BTreeMap<Option<Name>, LaneHealth>,
    pub schedules: Vec<(Name, ScheduleTrouble)>,
    pub workers: Vec<WorkerSummary>,
    /// The lanes that were asked about. Empty means all.
    selected: Vec<Name>,
}

#[derive(Default)]
pub struct LaneHealth {
    pub paused: bool,
    pub counts: BTreeMap<Status, i64>,
    pub outcomes: BTreeMap<Outcome, i64>,
    pub expired_leases: i64,
    pub longest_ready: Option<Waiting>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waiting {
    pub since: Timestamp,
    /// `None` if the caller may not see it.
    pub task: Option<TaskId>,
}

pub enum ScheduleTrouble {
    Late { due: Timestamp },
    Broken { fault: String },
}

pub enum Problem<'a> {
    Failed {
        lane: Option<&'a Name>,
        count: i64,
    },
    ExpiredLeases {
        lane: Option<&'a Name>,
        count: i64,
    },
    Stale {
        lane: Option<&'a Name>,
        waiting: Waiting,
    },
    Schedule(&'a Name, &'a ScheduleTrouble),
    LostWorker(&'a Worker),
}

impl Health {
    pub fn problems(&self, max_age: Span) -> Vec<Problem<'_>> {
        let mut problems = Vec::new();
        for (lane, state) in &self.lanes {
            let lane = lane.as_ref();
            if let Some(&count @ 1..) = state.counts.get(&Status::Failed) {
                problems.push(Problem::Failed { lane, count });
            }
            if let count @ 1.. = state.expired_leases {
                problems.push(Problem::ExpiredLeases { lane, count });
            }
            if let Some(waiting) = state.longest_ready
                && !state.paused
                && self.now.since(waiting.since) > max_age
            {
                problems.push(Problem::Stale { lane, waiting });
            }
        }
        problems.extend(
            self.schedules
                .iter()
                .map(|(name, trouble)| Problem::Schedule(name, trouble)),
        );
        let workers = |lost: bool| {
            let summaries = self
                .workers
                .iter()
                .filter(move |summary| summary.lost == lost);
            summaries.map(|summary| &summary.worker)
        };
        let missed =
            workers(true).filter(|lost| !is_replaced(lost, workers(false), &self.selected));
        problems.extend(missed.map(Problem::LostWorker));
        problems
    }
}

impl Queue {
    /// Of `lanes`, with the schedules that fill them and the workers that serve them, or of all.
    pub fn health(&self, lanes: &[Name]) -> Result<Health> {
        self.read(|reader| {
            reader.require_known_lanes(lanes)?;
            let mut workers = reader.workers()?;
            workers.retain(|summary| summary.worker.wanted.shares_a_lane_with(lanes));
            Ok(Health {
                now: reader.context.now,
                lanes: reader.lane_health(lanes)?,
                schedules: reader.schedule_troubles(lanes)?,
                workers,
                selected: lanes.to_vec(),
            })
        })
    }
}

impl Reader<'_> {
    fn lane_health(&self, wanted: &[Name]) -> Result<BTreeMap<Option<Name>, LaneHealth>> {
        let (store, now) = (self.store()?, self.context.now);
        let mut lanes: BTreeMap<Option<Name>, LaneHealth> = BTreeMap::new();
        for lane in store
            .lanes(now)?
            .into_iter()
            .filter(|lane| lane.is_paused(now))
        {
            lanes.entry(lane_named(lane.name)).or_default().paused = true;
        }
        for ((lane, status), count) in store.counts()? {
            lanes.entry(lane).or_default().counts.insert(status, count);
        }
        for ((lane, outcome), count) in store.outcomes()? {
            lanes
                .entry(lane)
                .or_default()
                .outcomes
                .insert(outcome, count);
        }
        self.each_loaded(&store.expired_claims(now, u32::MAX)?, |id| {
            lanes.entry(self.load(id)?.lane).or_default().expired_leases += 1;
            Ok(())
        })?;
        let firsts = store.first_ready(now)?.into_iter();
        let firsts = firsts.filter(|first| is_among_lanes(wanted, first.lane.as_ref()));
        self.each_loaded(&Vec::from_iter(firsts.map(|first| first.task)), |id| {
            let task = self.load(id)?;
            let waiting = Waiting {
                since: self.ready_since(&task)?,
                task: can_see(&task, &self.context).then_some(id),
            };
            let longest = lanes
                .entry(task.lane)
                .or_default()
                .longest_ready
                .get_or_insert(waiting);
            *longest = waiting.min(*longest);
            Ok(())
        })?;
        lanes.retain(|lane, _| is_among_lanes(wanted, lane.as_ref()));
        Ok(lanes)
    }

    /// A task that was delayed, blocked or failed for a day has not waited a day for a worker.
    fn ready_since(&self, task: &Task) -> Result<Timestamp> {
        let store = self.store()?;
        let mut times = vec![task.not_before()];
        let mut searched = 0;
        store.entries_backwards(task.id, |entry| {
            let made_new =
                entry.to_status == Some(Status::New) && entry.from_status != entry.to_status;
            let is_found = made_new || entry.event == Event::Created;
            times.push(is_found.then_some(entry.at));
            searched += 1;
            Ok(!is_found && searched < ENTRIES_SEARCHED)
        })?;
        let mut prerequisites = store.prerequisites(task.id)?;
        for ancestor in self.ancestors(task)? {
            prerequisites.extend(
                store
                    .gates_of(&[ancestor.id])?
                    .into_iter()
                    .map(|(_, id)| id),
            );
            let entries = self.latest_entries(ancestor.id, ENTRIES_SEARCHED)?;
            let set_going =
                |entry: &&Entry| matches!(entry.event, Event::Reopened | Event::Restored);
            times.push(entries.iter().rfind(set_going).map(|entry| entry.at));
        }
        let prerequisites = store.tasks(&prerequisites)?;
        times.extend(
            prerequisites
                .iter()
                .map(|prerequisite| prerequisite.finished_at),
        );
        Ok(times
            .into_iter()
            .flatten()
            .fold(task.created_at, Timestamp::max))
    }

    fn schedule_troubles(&self, lanes: &[Name]) -> Result<Vec<(Name, ScheduleTrouble)>> {
        let store = self.store()?;
        let due = store.due_schedules(self.context.now, u32::MAX)?.into_iter();
        let broken = store.broken_schedules()?.into_iter();
        let suspects = due
            .map(|(name, creator)| (name, creator, None))
            .chain(broken.map(|(name, creator, fault)| (name, creator, Some(fault))));
        let is_own = |creator: &Account| self.context.is_staff() || *creator == self.context.caller;
        let mut troubles = Vec::new();
        for (name, _, fault) in suspects.filter(|(_, creator, _)| is_own(creator)) {
            let trouble = match self.trouble_of(&name, fault, lanes) {
                // Nobody can tell which lanes it is for.
                Err(error) if error.code == Code::Damaged => Some(ScheduleTrouble::Broken {
                    fault: error.message,
                }),
                trouble => trouble?,
            };
            troubles.extend(trouble.map(|trouble| (name, trouble)));
        }
        Ok(troubles)
    }

    fn trouble_of(
        &self,
        name: &Name,
        fault: Option<String>,
        lanes: &[Name],
    ) -> Result<Option<ScheduleTrouble>> {
        let Some(schedule) = self.store()?.schedule(name)? else {
            return Ok(None);
        };
        if !lanes.is_empty() && !self.fills(&schedule, lanes)? {
            return Ok(None);
        }
        if let Some(fault) = fault {
            return Ok(Some(ScheduleTrouble::Broken { fault }));
        }
        let summary = self.summarise(schedule)?;
        let due = summary.schedule.next_at.filter(|_| summary.is_late);
        Ok(due.map(|due| ScheduleTrouble::Late { due }))
    }

    fn fills(&self, schedule: &Schedule, lanes: &[Name]) -> Result<bool> {
        Ok(match self.store()?.plan(&schedule.name)? {
            Some(plan) => plan
                .tasks()
                .any(|task| is_among_lanes(lanes, task.lane.as_ref())),
            None => is_among_lanes(lanes, schedule.template.task.lane.as_ref()),
        })
    }
}
