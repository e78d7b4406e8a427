//! All that the live view shows, from one snapshot. Every list in it has a limit, and the counts
//! come from tallies, so it costs the same however many tasks wait or are finished.

use std::collections::BTreeMap;

use super::lanes::Lanes;
use crate::error::Result;
use crate::model::{
    AttemptCounts, AttemptTotals, Context, EndedAttempt, Entry, EntryId, FailureGroup, Filter,
    Name, Status, StatusChoice, Task, TaskId, TaskView, Throughput, group_failures,
};
use crate::queue::{Queue, Reader, WorkerSummary};
use crate::time::Timestamp;

const MOST_RUNNING: u32 = 200;
const MOST_FAILED: u32 = 300;
/// How many of the latest log entries are searched for attempts that have ended.
const ENTRIES_SEARCHED: i64 = 30_000;
const LAST_LINE_BYTES: u32 = 1 << 10;
const OPENED_ENTRIES: usize = 100;
const OPENED_OUTPUT_BYTES: u32 = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OverviewRequest {
    /// Only the tasks and workers of these lanes are read. An empty list means all lanes.
    pub lanes: Vec<Name>,
    /// A task to read in full.
    pub task: Option<TaskId>,
    /// Only the first reading needs the past. Later ones can tell what happened from the totals.
    pub with_past: bool,
}

pub struct Overview {
    pub context: Context,
    pub lanes: Lanes,
    pub totals: AttemptTotals,
    pub past: Vec<EndedAttempt>,
    /// The past is known only from this time, if the log was too long to search.
    pub past_from: Option<Timestamp>,
    /// The task that has run longest comes first.
    pub running: Vec<RunningTask>,
    pub workers: Vec<WorkerSummary>,
    pub failed: BTreeMap<TaskId, Task>,
    pub groups: Vec<FailureGroup>,
    /// The limit left out some running tasks.
    pub has_more_running: bool,
    /// The limit left out some failed tasks.
    pub has_more_failed: bool,
    /// The task that the request names, unless it is gone or hidden.
    pub opened: Option<OpenedTask>,
}

pub struct RunningTask {
    pub task: Task,
    pub since: Timestamp,
    pub output_end: Vec<u8>,
}

pub struct OpenedTask {
    pub view: TaskView,
    /// The latest entries, oldest first.
    pub log: Vec<Entry>,
    /// The end of the latest attempt's output.
    pub output_end: Vec<u8>,
}

impl OverviewRequest {
    pub fn first(lanes: &[Name]) -> Self {
        Self {
            lanes: lanes.to_vec(),
            task: None,
            with_past: true,
        }
    }
}

impl Queue {
    pub fn overview(&self, request: &OverviewRequest) -> Result<Overview> {
        self.read(|reader| {
            let (store, lanes) = (reader.store(), &request.lanes);
            let mut totals = AttemptTotals::new();
            for ((lane, outcome), count) in reader.outcomes()? {
                *totals.entry(lane).or_default() += AttemptCounts::of(outcome, count);
            }
            let (mut past, mut past_from) = (Vec::new(), None);
            if request.with_past {
                let after = EntryId(store.last_entry_id()?.0 - ENTRIES_SEARCHED);
                if after > EntryId(0) {
                    past_from = store.time_of_entry_after(after)?;
                }
                let visible_to = Some(&reader.context).filter(|one| one.counts_only_visible());
                past = store.endings(after, reader.context.now - Throughput::MEMORY, visible_to)?;
            }
            let held = [Status::Claimed, Status::InProgress];
            let (held, has_more_running) = reader.first_tasks(&held, lanes, MOST_RUNNING)?;
            let (failed, has_more_failed) =
                reader.first_tasks(&[Status::Failed], lanes, MOST_FAILED)?;
            Ok(Overview {
                context: reader.context.clone(),
                lanes: reader.lane_counts()?,
                totals,
                past,
                past_from,
                running: reader.with_output_ends(held)?,
                workers: reader.workers_in(lanes)?,
                groups: group_failures(&failed),
                failed: failed.into_iter().map(|task| (task.id, task)).collect(),
                has_more_running,
                has_more_failed,
                opened: request.task.map_or(Ok(None), |id| reader.opened(id))?,
            })
        })
    }
}

impl Reader<'_> {
    /// The first `most` tasks in claim order, and whether there are more.
    fn first_tasks(
        &self,
        statuses: &[Status],
        lanes: &[Name],
        most: u32,
    ) -> Result<(Vec<Task>, bool)> {
        let mut tasks = self.tasks(&Filter {
            statuses: StatusChoice::any_of(statuses),
            lanes: lanes.to_vec(),
            limit: Some(most + 1),
            ..Filter::default()
        })?;
        let has_more = tasks.len() > most as usize;
        tasks.truncate(most as usize);
        Ok((tasks, has_more))
    }

    fn with_output_ends(&self, held: Vec<Task>) -> Result<Vec<RunningTask>> {
        let ids = Vec::from_iter(held.iter().map(|task| task.id));
        let mut ends = self.store().output_ends(&ids, LAST_LINE_BYTES)?;
        let mut running = Vec::new();
        for task in held {
            let claimed_at = task.claim.as_ref().map(|claim| claim.since);
            running.push(RunningTask {
                since: claimed_at.unwrap_or(task.updated_at),
                output_end: ends.remove(&task.id).unwrap_or_default(),
                task,
            });
        }
        running.sort_by_key(|running| (running.since, running.task.id));
        Ok(running)
    }

    fn opened(&self, id: TaskId) -> Result<Option<OpenedTask>> {
        let Some(task) = self.find_visible(id)? else {
            return Ok(None);
        };
        let mut ends = self.store().output_ends(&[id], OPENED_OUTPUT_BYTES)?;
        Ok(Some(OpenedTask {
            log: self.latest_entries(id, OPENED_ENTRIES)?,
            output_end: ends.remove(&id).unwrap_or_default(),
            view: self.view(task)?,
        }))
    }
}
