//! What a monitor asks: the figures of each lane, and what is wrong. The read does no upkeep, because
//! that would hide the fact that nothing else does.

use std::collections::HashMap;

use itertools::Itertools;

use super::lanes::{Lanes, ReadyTask, summary_in};
use crate::error::{Code, Result};
use crate::model::permission::can_see;
use crate::model::{Entry, Event, Name, Schedule, Stall, Status, Task, Worker, is_among_lanes};
use crate::queue::work::workers::is_replaced;
use crate::queue::{Queue, Reader, RuleSummary, RuleTrouble, WorkerSummary};
use crate::time::{Span, Timestamp};

/// How many of a task's latest log entries are searched for its return to `new`.
const ENTRIES_SEARCHED: usize = 100;

pub struct Health {
    pub now: Timestamp,
    pub lanes: Lanes,
    pub schedules: Vec<(Name, ScheduleTrouble)>,
    /// These schedules are stuck, or will be if nothing changes.
    stalls: Vec<(Name, Stall)>,
    /// How many of each lane's failed tasks are scheduled commands that a success has followed.
    superseded: HashMap<Option<Name>, usize>,
    pub workers: Vec<WorkerSummary>,
    pub rules: Vec<RuleSummary>,
    /// The lanes that were asked about. An empty list means all.
    selected: Vec<Name>,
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
        waiting: ReadyTask,
    },
    Schedule(&'a Name, &'a ScheduleTrouble),
    StuckSchedule(&'a Name, Stall),
    LostWorker(&'a Worker),
    Rule(&'a RuleSummary, RuleTrouble<'a>),
}

impl Health {
    pub fn problems(&self, max_age: Span) -> Vec<Problem<'_>> {
        let mut problems = Vec::new();
        for (lane, state) in &self.lanes {
            let superseded = self.superseded.get(lane).map_or(0, |count| *count as i64);
            let lane = lane.as_ref();
            if let count @ 1.. = state.count_of(Status::Failed) - superseded {
                problems.push(Problem::Failed { lane, count });
            }
            if let count @ 1.. = state.expired_leases {
                problems.push(Problem::ExpiredLeases { lane, count });
            }
            if let Some(waiting) = state.longest_ready
                && !state.controls.paused
                && self.now.since(waiting.since) > max_age
            {
                problems.push(Problem::Stale { lane, waiting });
            }
        }
        for (name, trouble) in &self.schedules {
            problems.push(Problem::Schedule(name, trouble));
        }
        let stuck = self.stuck_schedules(max_age);
        problems.extend(stuck.map(|(name, stall)| Problem::StuckSchedule(name, *stall)));
        let workers = |lost: bool| {
            let summaries = self.workers.iter().filter(move |one| one.lost == lost);
            summaries.map(|summary| &summary.worker)
        };
        let missed =
            workers(true).filter(|lost| !is_replaced(lost, workers(false), &self.selected));
        problems.extend(missed.map(Problem::LostWorker));
        for rule in &self.rules {
            let trouble = rule.trouble(max_age, self.now);
            problems.extend(trouble.map(|trouble| Problem::Rule(rule, trouble)));
        }
        problems
    }

    pub fn stuck_schedules(&self, max_age: Span) -> impl Iterator<Item = &(Name, Stall)> {
        (self.stalls.iter()).filter(move |(_, stall)| stall.is_stuck(max_age, self.now))
    }
}

impl Queue {
    /// Covers `lanes`, and the schedules, workers and rules that have to do with them. No lanes means all.
    pub fn health(&self, lanes: &[Name]) -> Result<Health> {
        self.read(|reader| {
            reader.require_known_lanes(lanes)?;
            let mut rules = reader.controlled_rules()?;
            rules.retain(|summary| {
                let is_taken = |lane| is_among_lanes(&summary.rule.scope.lanes, Some(lane));
                lanes.is_empty() || lanes.iter().any(is_taken)
            });
            Ok(Health {
                rules,
                now: reader.context.now,
                lanes: reader.lane_health(lanes)?,
                schedules: reader.schedule_troubles(lanes)?,
                stalls: reader.stalls_in(lanes)?,
                superseded: (reader.superseded_failures()?.into_iter()).counts_by(|(_, lane)| lane),
                workers: reader.workers_in(lanes)?,
                selected: lanes.to_vec(),
            })
        })
    }
}

impl Reader<'_> {
    fn lane_health(&self, wanted: &[Name]) -> Result<Lanes> {
        let (store, now) = (self.store(), self.context.now);
        let (mut lanes, only_visible) = (self.lane_counts()?, self.context.counts_only_visible());
        // A limit or a rate alone gives a monitor nothing to measure.
        lanes.retain(|_, lane| lane.controls.paused || !lane.counts.is_empty());
        for ((lane, outcome), count) in self.outcomes()? {
            summary_in(&mut lanes, lane).outcomes.insert(outcome, count);
        }
        self.each_loaded(&store.expired_claims(now, u32::MAX)?, |id| {
            let task = self.load(id)?;
            if !only_visible || can_see(&task, &self.context) {
                summary_in(&mut lanes, task.lane).expired_leases += 1;
            }
            Ok(())
        })?;
        // Every ready task is active.
        let firsts = match only_visible && self.context.sees_only_own() {
            true => store.first_visible_ready(&self.context)?,
            false => store.first_ready(now)?,
        };
        let firsts = firsts
            .into_iter()
            .filter(|first| is_among_lanes(wanted, first.lane.as_ref()));
        self.each_loaded(&Vec::from_iter(firsts.map(|first| first.task)), |id| {
            let task = self.load(id)?;
            let ready = ReadyTask {
                since: self.ready_since(&task)?,
                task: can_see(&task, &self.context).then_some(id),
            };
            let longest = &mut summary_in(&mut lanes, task.lane).longest_ready;
            *longest = longest.iter().copied().chain([ready]).min();
            Ok(())
        })?;
        lanes.retain(|lane, _| is_among_lanes(wanted, lane.as_ref()));
        Ok(lanes)
    }

    /// When `task` last became ready. One that was delayed, blocked or failed for a day has not waited
    /// a day for a worker.
    fn ready_since(&self, task: &Task) -> Result<Timestamp> {
        let store = self.store();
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
        let mut prerequisites = Vec::from_iter(store.prerequisites(task.id)?.ids());
        for ancestor in self.ancestors(task)? {
            let gates = store.gates_of(&[ancestor.id])?;
            prerequisites.extend(gates.into_iter().map(|(_, id)| id));
            let entries = self.latest_entries(ancestor.id, ENTRIES_SEARCHED)?;
            let set_going =
                |entry: &&Entry| matches!(entry.event, Event::Reopened | Event::Restored);
            times.push(entries.iter().rfind(set_going).map(|entry| entry.at));
        }
        for prerequisite in store.tasks(&prerequisites)? {
            times.push(prerequisite.finished_at);
            // A ready task's prerequisite is unfinished only if a failure has ended it.
            if prerequisite.is_unfinished() {
                let [needed, _] = store.needed_by(prerequisite.id)?;
                let ids = Vec::from_iter(needed.iter().map(|task| task.id));
                times.extend(store.tasks(&ids)?.iter().map(|task| Some(task.updated_at)));
            }
        }
        let known = times.into_iter().flatten();
        Ok(known.fold(task.created_at, Timestamp::max))
    }

    fn schedule_troubles(&self, lanes: &[Name]) -> Result<Vec<(Name, ScheduleTrouble)>> {
        let store = self.store();
        let due = store.due_schedules(self.context.now, u32::MAX)?.into_iter();
        let broken = store.broken_schedules()?.into_iter();
        let suspects = due
            .map(|(name, creator)| (name, creator, None))
            .chain(broken.map(|(name, creator, fault)| (name, creator, Some(fault))));
        let mut troubles = Vec::new();
        for (name, _, fault) in suspects.filter(|(_, creator, _)| self.context.is_staff_or(creator))
        {
            let trouble = match self.trouble_of(&name, fault, lanes) {
                // Nobody can tell which lanes a damaged schedule fills, so it is reported for all.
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
        let Some(schedule) = self.store().schedule(name)? else {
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

    fn stalls_in(&self, lanes: &[Name]) -> Result<Vec<(Name, Stall)>> {
        let mut stalls = Vec::new();
        for (schedule, stall) in self.stalled_schedules()? {
            if lanes.is_empty() || self.fills(&schedule, lanes)? {
                stalls.push((schedule.name, stall));
            }
        }
        Ok(stalls)
    }

    fn fills(&self, schedule: &Schedule, lanes: &[Name]) -> Result<bool> {
        self.creates_any(schedule, |task| is_among_lanes(lanes, task.lane.as_ref()))
    }
}
