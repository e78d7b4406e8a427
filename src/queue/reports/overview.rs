//! All that the live view shows, from one snapshot. Every list in it has a limit, and the counts
//! come from tallies, so it costs the same however many tasks wait or are finished.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::permission::can_see;
use crate::model::{
    Context, Ended, Entry, EntryId, FailureGroup, FailureGrouping, Filter, Lane, Name, PastEnding,
    Status, StatusChoice, Task, TaskId, TaskView, Throughput, Totals, lane_named,
};
use crate::queue::{Queue, Reader, WorkerSummary};
use crate::time::{Span, Timestamp};

const MOST_RUNNING: u32 = 200;
const MOST_FAILED: u32 = 300;
/// How far back in the log the past is looked for.
const ENTRIES_SEARCHED: i64 = 30_000;
const LAST_LINE_BYTES: u32 = 1 << 10;
const OPENED_ENTRIES: usize = 100;
const OPENED_OUTPUT_BYTES: u32 = 64 << 10;

/// What to read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Look {
    /// The lanes of the tasks and the workers. Empty means all.
    pub lanes: Vec<Name>,
    /// A task to read in full.
    pub task: Option<TaskId>,
    /// For the first look. Later ones can tell what happened from the totals.
    pub with_past: bool,
}

pub struct Overview {
    pub context: Context,
    pub lanes: BTreeMap<Option<Name>, LaneStanding>,
    pub totals: Totals,
    pub past: Vec<PastEnding>,
    /// The longest-running first.
    pub running: Vec<Running>,
    pub workers: Vec<WorkerSummary>,
    pub failed: BTreeMap<TaskId, Task>,
    pub groups: Vec<FailureGroup>,
    /// Whether the limits left out running tasks, and failed ones.
    pub has_more_running: bool,
    pub has_more_failed: bool,
    /// `None` also if the task is gone, or hidden.
    pub opened: Option<Opened>,
}

#[derive(Default)]
pub struct LaneStanding {
    pub controls: Option<Lane>,
    pub counts: BTreeMap<Status, i64>,
}

pub struct Running {
    pub task: Task,
    pub since: Timestamp,
    pub output_end: Vec<u8>,
}

pub struct Opened {
    pub view: TaskView,
    /// The latest entries, oldest first.
    pub log: Vec<Entry>,
    /// Of the latest attempt.
    pub output_end: Vec<u8>,
}

impl Look {
    pub fn first(lanes: &[Name]) -> Self {
        Self {
            lanes: lanes.to_vec(),
            task: None,
            with_past: true,
        }
    }
}

impl LaneStanding {
    pub fn count(&self, wanted: impl Fn(Status) -> bool) -> i64 {
        let counts = self.counts.iter().filter(|(status, _)| wanted(**status));
        counts.map(|(_, count)| count).sum()
    }

    pub fn is_paused(&self, now: Timestamp) -> bool {
        self.controls
            .as_ref()
            .is_some_and(|lane| lane.is_paused(now))
    }

    /// The tasks that workers have still to get through.
    pub fn backlog(&self) -> i64 {
        self.count(|status| status == Status::New || status.is_held())
    }

    /// At `rate` completions a second.
    pub fn time_left(&self, rate: Option<f64>, now: Timestamp) -> Option<Span> {
        let rate = rate.filter(|_| self.backlog() > 0 && !self.is_paused(now))?;
        let seconds = (self.backlog() as f64 / rate).ceil();
        Some(Span::from_millis((seconds * 1000.0) as i64))
    }
}

impl Queue {
    pub fn overview(&self, look: &Look) -> Result<Overview> {
        self.read(|reader| reader.overview(look))
    }
}

impl Reader<'_> {
    fn overview(&self, look: &Look) -> Result<Overview> {
        let (store, now) = (self.store()?, self.context.now);
        let mut totals = Totals::new();
        for ((lane, outcome), count) in store.outcomes()? {
            *totals.entry(lane).or_default() += Ended::of(outcome, count);
        }
        let mut past = Vec::new();
        if look.with_past {
            let after = EntryId(store.last_entry_id()?.0 - ENTRIES_SEARCHED);
            past = store.endings(after, now - Throughput::MEMORY)?;
        }
        let held = [Status::Claimed, Status::InProgress];
        let (held, has_more_running) = self.first_tasks(&held, look, MOST_RUNNING)?;
        let (failed, has_more_failed) = self.first_tasks(&[Status::Failed], look, MOST_FAILED)?;
        let mut workers = self.workers()?;
        workers.retain(|summary| summary.worker.wanted.shares_a_lane_with(&look.lanes));
        let mut grouping = FailureGrouping::default();
        for task in &failed {
            grouping.add(task);
        }
        Ok(Overview {
            context: self.context.clone(),
            lanes: self.lane_standings()?,
            totals,
            past,
            running: self.with_output_ends(held)?,
            workers,
            failed: failed.into_iter().map(|task| (task.id, task)).collect(),
            groups: grouping.into_groups(),
            has_more_running,
            has_more_failed,
            opened: look.task.map_or(Ok(None), |id| self.opened(id))?,
        })
    }

    fn lane_standings(&self) -> Result<BTreeMap<Option<Name>, LaneStanding>> {
        let (store, now) = (self.store()?, self.context.now);
        let mut lanes: BTreeMap<_, LaneStanding> = BTreeMap::new();
        for ((lane, status), count) in store.counts()? {
            lanes.entry(lane).or_default().counts.insert(status, count);
        }
        for lane in store.lanes(now)? {
            if lane.is_restricted(now) {
                let standing = lanes.entry(lane_named(lane.name.clone())).or_default();
                standing.controls = Some(lane);
            }
        }
        Ok(lanes)
    }

    /// In claim order. Also says whether there are more.
    fn first_tasks(
        &self,
        statuses: &[Status],
        look: &Look,
        most: u32,
    ) -> Result<(Vec<Task>, bool)> {
        let filter = Filter {
            statuses: StatusChoice::any_of(statuses),
            lanes: look.lanes.clone(),
            limit: Some(most + 1),
            ..Filter::default()
        };
        let mut tasks = self.tasks(&filter)?;
        let has_more = tasks.len() > most as usize;
        tasks.truncate(most as usize);
        Ok((tasks, has_more))
    }

    fn with_output_ends(&self, held: Vec<Task>) -> Result<Vec<Running>> {
        let ids = Vec::from_iter(held.iter().map(|task| task.id));
        let mut ends = self.store()?.output_ends(&ids, LAST_LINE_BYTES)?;
        let mut running = Vec::new();
        for task in held {
            let output_end = ends.remove(&task.id).unwrap_or_default();
            running.push(Running {
                since: task
                    .claim
                    .as_ref()
                    .map_or(task.updated_at, |claim| claim.since),
                task,
                output_end,
            });
        }
        running.sort_by_key(|running| (running.since, running.task.id));
        Ok(running)
    }

    fn opened(&self, id: TaskId) -> Result<Option<Opened>> {
        let Some(task) = self.find(id)?.filter(|task| can_see(task, &self.context)) else {
            return Ok(None);
        };
        let mut ends = self.store()?.output_ends(&[id], OPENED_OUTPUT_BYTES)?;
        Ok(Some(Opened {
            log: self.latest_entries(id, OPENED_ENTRIES)?,
            output_end: ends.remove(&id).unwrap_or_default(),
            view: self.view(task)?,
        }))
    }
}
