//! How each lane stands, and which lanes there are.

use std::collections::BTreeMap;

use crate::error::{Error, Result, quoted};
use crate::hint::cli_only;
use crate::model::{
    Lane, LaneChange, NO_LANE, Name, Outcome, Status, TaskId, lane_name, lane_named,
};
use crate::queue::{Queue, Reader, WorkerSummary};
use crate::selection::as_listed;
use crate::time::{Span, Timestamp};

const HOURS: usize = 24;
/// How alike two names must be, from 0 to 1, for one to be offered in place of the other.
const LEAST_LIKENESS: f64 = 0.6;

/// How one lane stands. Every report has its controls and counts. To stay cheap, a report fills in
/// only those of the other fields that it shows.
#[derive(Debug)]
pub struct LaneSummary {
    pub name: Option<Name>,
    /// A pause that had ended by the time of the read is left out.
    pub controls: Lane,
    pub counts: BTreeMap<Status, i64>,

    // `Queue::lanes` and `Queue::dashboard` fill in these fields.
    /// Proposals are not work until staff accept them, so they are taken out of the count of `new` tasks.
    pub proposed: i64,
    /// When the oldest task that nothing but the lane's own controls holds back was created.
    pub oldest_ready: Option<Timestamp>,
    /// How many tasks were completed in each hour of the last day, oldest first.
    pub completions: [i64; HOURS],

    // `Queue::health` fills in these fields.
    /// How many attempts have ever ended in each way.
    pub outcomes: BTreeMap<Outcome, i64>,
    pub expired_leases: i64,
    pub longest_ready: Option<ReadyTask>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReadyTask {
    pub since: Timestamp,
    /// `None` if the caller may not see the task.
    pub task: Option<TaskId>,
}

/// The tasks that have no lane come first, under `None`.
pub type Lanes = BTreeMap<Option<Name>, LaneSummary>;

impl LaneSummary {
    pub fn empty(name: Option<Name>) -> Self {
        Self {
            controls: Lane::unrestricted(lane_name(name.as_ref()).clone()),
            name,
            counts: BTreeMap::new(),
            proposed: 0,
            oldest_ready: None,
            completions: [0; HOURS],
            outcomes: BTreeMap::new(),
            expired_leases: 0,
            longest_ready: None,
        }
    }

    pub fn count(&self, wanted: impl Fn(Status) -> bool) -> i64 {
        let counts = self.counts.iter().filter(|(status, _)| wanted(**status));
        counts.map(|(_, count)| count).sum()
    }

    pub fn count_of(&self, status: Status) -> i64 {
        self.counts.get(&status).copied().unwrap_or(0)
    }

    /// How many tasks the workers have still to get through.
    pub fn backlog(&self) -> i64 {
        self.count(|status| status == Status::New || status.is_held())
    }

    /// How long the backlog will take at `rate` completions a second.
    pub fn time_left(&self, rate: Option<f64>, now: Timestamp) -> Option<Span> {
        let rate = rate.filter(|_| self.backlog() > 0 && !self.controls.is_paused(now))?;
        let seconds = (self.backlog() as f64 / rate).ceil();
        Some(Span::from_millis((seconds * 1000.0) as i64))
    }
}

/// The summary of the lane `name`, which is added if `lanes` lacks it.
pub(super) fn summary_in(lanes: &mut Lanes, name: Option<Name>) -> &mut LaneSummary {
    let entry = lanes.entry(name);
    entry.or_insert_with_key(|name| LaneSummary::empty(name.clone()))
}

impl Queue {
    /// Every lane that has tasks or controls, after the tasks that have no lane.
    pub fn lanes(&self) -> Result<Vec<LaneSummary>> {
        self.read(|reader| reader.lane_summaries())
    }

    /// Refuses a lane that nothing has ever named, so that a typing error cannot pass for a batch
    /// that is over.
    pub fn require_known_lanes(&self, names: &[Name]) -> Result<()> {
        self.read(|reader| reader.require_known_lanes(names))
    }
}

impl Reader<'_> {
    pub(super) fn require_known_lanes(&self, names: &[Name]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let known = self.store().known_lanes(names)?;
        // A lane may have commas in its name, and then the parts need not be lanes.
        let is_known = |name: &Name| {
            let has_as_part = |whole: &Name| whole.split(',').any(|part| part.trim() == &**name);
            *name == *NO_LANE || known.contains(name) || known.iter().any(has_as_part)
        };
        let Some(unknown) = as_listed(names).into_iter().find(|name| !is_known(name)) else {
            return Ok(());
        };
        let likeness = |lane: &Name| strsim::jaro_winkler(unknown, lane);
        let all = self.store().lane_names()?;
        let nearest = all
            .iter()
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = match nearest {
            Some(lane) if likeness(lane) >= LEAST_LIKENESS => {
                format!("did you mean {}?", quoted(lane)).into()
            }
            _ => cli_only("lane list").hint() + " shows the lanes in use",
        };
        let name = quoted(unknown);
        let fault = format!("no task, import, schedule or control has named the lane {name}");
        Err(Error::not_found(fault).hint(hint))
    }

    /// The workers that serve any of `lanes`, or all workers if that is empty.
    pub(super) fn workers_in(&self, lanes: &[Name]) -> Result<Vec<WorkerSummary>> {
        let mut workers = self.workers()?;
        workers.retain(|summary| summary.worker.wanted.shares_a_lane_with(lanes));
        Ok(workers)
    }

    /// The controls and counts of every lane that has either. Each report starts from these.
    pub(super) fn lane_counts(&self) -> Result<Lanes> {
        let (store, now) = (self.store(), self.context.now);
        let mut lanes = Lanes::new();
        for mut lane in store.lanes(now)? {
            if !lane.is_paused(now) {
                lane.apply(LaneChange::Resume, now);
            }
            if lane.is_restricted(now) {
                let summary = summary_in(&mut lanes, lane_named(lane.name.clone()));
                summary.controls = lane;
            }
        }
        let counts = match self.context.counts_only_visible() {
            true => store.visible_counts(&self.context)?,
            false => store.counts()?,
        };
        for ((lane, status), count) in counts {
            summary_in(&mut lanes, lane).counts.insert(status, count);
        }
        if self.context.counts_only_visible() {
            lanes.retain(|_, lane| !lane.counts.is_empty());
        }
        Ok(lanes)
    }

    /// How many attempts have ever ended in each way, by lane.
    pub(super) fn outcomes(&self) -> Result<BTreeMap<(Option<Name>, Outcome), i64>> {
        match self.context.counts_only_visible() {
            true => self.store().visible_outcomes(&self.context),
            false => self.store().outcomes(),
        }
    }

    pub fn lane_summaries(&self) -> Result<Vec<LaneSummary>> {
        let (store, now) = (self.store(), self.context.now);
        let mut lanes = self.lane_counts()?;
        for (name, keep) in store.lane_keeps()? {
            summary_in(&mut lanes, lane_named(name)).controls.keep = Some(keep);
        }
        for (lane, proposed) in store.proposals()? {
            let summary = summary_in(&mut lanes, lane);
            summary.proposed = proposed;
            *summary.counts.entry(Status::New).or_default() -= proposed;
            summary.counts.retain(|_, count| *count != 0);
        }
        for first in store.first_ready(now)? {
            let oldest = &mut summary_in(&mut lanes, first.lane).oldest_ready;
            *oldest = oldest.iter().copied().chain([first.created_at]).min();
        }
        let first_hour = now.hour() + 1 - HOURS as i64;
        for ((lane, hour), count) in store.completions(first_hour)? {
            let completions = &mut summary_in(&mut lanes, lane).completions;
            if let Some(slot) = completions.get_mut((hour - first_hour) as usize) {
                *slot = count;
            }
        }
        Ok(lanes.into_values().collect())
    }
}
