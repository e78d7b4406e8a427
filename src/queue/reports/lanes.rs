//! Lanes: their controls, and how each stands.

use std::collections::BTreeMap;

use crate::error::{Error, Result, quoted};
use crate::hint::cli_only;
use crate::model::{Lane, LaneChange, NO_LANE, Name, Outcome, Rate, Status, lane_named};
use crate::queue::{Queue, Reader};
use crate::selection::as_listed;
use crate::time::Timestamp;

const HOURS: usize = 24;
/// How alike two names must be, from 0 to 1, for one to be offered in place of the other.
const LEAST_LIKENESS: f64 = 0.6;

#[derive(Debug, Default)]
pub struct LaneSummary {
    pub name: Option<Name>,
    pub paused: bool,
    pub paused_until: Option<Timestamp>,
    pub limit: Option<u32>,
    pub rate: Option<Rate>,
    pub counts: BTreeMap<Status, i64>,
    /// Proposals are not work until staff accept them, so these are not among the `new`.
    pub proposed: i64,
    /// How many attempts have ever ended in each way.
    pub outcomes: BTreeMap<Outcome, i64>,
    /// When the oldest task that nothing but the lane's own controls holds back was created.
    pub oldest_ready: Option<Timestamp>,
    /// For each hour of the last day, oldest first.
    pub completions: [i64; HOURS],
}

impl LaneSummary {
    pub fn has_controls(&self) -> bool {
        self.paused || self.limit.is_some() || self.rate.is_some()
    }

    pub fn count(&self, wanted: impl Fn(Status) -> bool) -> i64 {
        self.counts
            .iter()
            .filter(|(status, _)| wanted(**status))
            .map(|(_, count)| count)
            .sum()
    }
}

impl Queue {
    /// Every lane that has tasks or controls, after the tasks that have no lane.
    pub fn lane_summaries(&self) -> Result<Vec<LaneSummary>> {
        self.read(|reader| reader.lane_summaries())
    }

    /// Refuses a lane that nothing has ever named, so that a typing error cannot pass for a batch
    /// that is over.
    pub fn require_known_lanes(&self, names: &[Name]) -> Result<()> {
        self.read(|reader| reader.require_known_lanes(names))
    }

    /// A lane needs no tasks to be controlled, so it can be paused before it is filled.
    pub fn control_lane(&self, name: &Name, change: LaneChange) -> Result<LaneSummary> {
        self.write(|writer| {
            writer
                .context
                .require_staff("pause, resume or limit a lane")?;
            let (store, now) = (writer.store()?, writer.context.now);
            // Where lanes are selected, a comma separates them.
            if name.contains(',') && store.known_lanes(std::slice::from_ref(name))?.is_empty() {
                return Err(Error::invalid(format!(
                    "{} looks like a list of lanes, and no lane has that name",
                    quoted(name)
                ))
                .hint("run the command once for each lane"));
            }
            let mut lane = store
                .lane(name, now)?
                .unwrap_or_else(|| Lane::unrestricted(name.clone()));
            lane.apply(change, now);
            store.save_lane(&lane, now)?;
            let name = lane_named(lane.name);
            let summary = writer
                .lane_summaries()?
                .into_iter()
                .find(|summary| summary.name == name);
            Ok(summary.unwrap_or_else(|| LaneSummary {
                name,
                ..LaneSummary::default()
            }))
        })
    }
}

impl Reader<'_> {
    pub(in crate::queue) fn require_known_lanes(&self, names: &[Name]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let known = self.store()?.known_lanes(names)?;
        // A lane may have commas in its name, and then the parts need not be lanes.
        let is_known = |name: &Name| {
            let has_as_part = |whole: &Name| whole.split(',').any(|part| part.trim() == &**name);
            *name == *NO_LANE || known.contains(name) || known.iter().any(has_as_part)
        };
        let Some(unknown) = as_listed(names).into_iter().find(|name| !is_known(name)) else {
            return Ok(());
        };
        let likeness = |lane: &Name| strsim::jaro_winkler(unknown, lane);
        let all = self.store()?.lane_names()?;
        let hint = match all
            .iter()
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        {
            Some(lane) if likeness(lane) >= LEAST_LIKENESS => {
                format!("did you mean {}?", quoted(lane)).into()
            }
            _ => cli_only("lane list").hint() + " shows the lanes in use",
        };
        Err(Error::not_found(format!(
            "no task, import, schedule or control has named the lane {}",
            quoted(unknown)
        ))
        .hint(hint))
    }

    pub(in crate::queue) fn lane_summaries(&self) -> Result<Vec<LaneSummary>> {
        let (store, now) = (self.store()?, self.context.now);
        let mut lanes: BTreeMap<Option<Name>, LaneSummary> = BTreeMap::new();
        for lane in store
            .lanes(now)?
            .into_iter()
            .filter(|lane| lane.is_restricted(now))
        {
            let paused = lane.is_paused(now);
            let summary = LaneSummary {
                paused,
                paused_until: lane.paused_until.filter(|_| paused),
                limit: lane.limit,
                rate: lane.rate,
                ..LaneSummary::default()
            };
            lanes.insert(lane_named(lane.name), summary);
        }
        for ((lane, status), count) in store.counts()? {
            lanes.entry(lane).or_default().counts.insert(status, count);
        }
        for (lane, proposed) in store.proposals()? {
            let summary = lanes.entry(lane).or_default();
            summary.proposed = proposed;
            *summary.counts.entry(Status::New).or_default() -= proposed;
            summary.counts.retain(|_, count| *count != 0);
        }
        for ((lane, outcome), count) in store.outcomes()? {
            if let Some(summary) = lanes.get_mut(&lane) {
                summary.outcomes.insert(outcome, count);
            }
        }
        for first in store.first_ready(now)? {
            let (lane, created_at) = (first.lane, first.created_at);
            let oldest = lanes
                .entry(lane)
                .or_default()
                .oldest_ready
                .get_or_insert(created_at);
            *oldest = created_at.min(*oldest);
        }
        let first_hour = now.hour() + 1 - HOURS as i64;
        for ((lane, hour), count) in store.completions(first_hour)? {
            let completions = &mut lanes.entry(lane).or_default().completions;
            if let Some(slot) = completions.get_mut((hour - first_hour) as usize) {
                *slot = count;
            }
        }
        Ok(lanes
            .into_iter()
            .map(|(name, summary)| LaneSummary { name, ..summary })
            .collect())
    }
}
