//! How a schedule and its last run stand.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Code, Result};
use crate::model::permission::require_schedule_control;
use crate::model::{
    Account, Name, NewTask, STUCK_AFTER, Schedule, Stall, Status, Task, TaskId, is_outstanding,
    outcome_of_run,
};
use crate::queue::{Queue, Reader};
use crate::time::Timestamp;

#[derive(Debug)]
pub struct ScheduleSummary {
    pub schedule: Schedule,
    /// There is no outcome before the first run, or once the last is purged.
    pub last_outcome: Option<Status>,
    pub is_late: bool,
    /// The schedule's slots are skipped until its creator is enabled.
    pub creator_is_disabled: bool,
    /// How many slots were skipped, including those that upkeep has yet to see.
    pub skipped: u64,
    /// Why the schedule is stuck, if it is.
    pub stuck: Option<Stall>,
}

/// A run that waits for more tasks than this outside itself is taken to be underway.
const MOST_FOLLOWED: usize = 5000;

impl Queue {
    /// A schedule holds the text of tasks to come, so a member sees only their own.
    pub fn schedules(&self) -> Result<Vec<ScheduleSummary>> {
        self.read(|reader| {
            let schedules = reader.store().schedules()?.into_iter();
            schedules
                .filter(|schedule| require_schedule_control(schedule, &reader.context).is_ok())
                .map(|schedule| reader.summarise(schedule))
                .collect()
        })
    }

    pub fn schedule(&self, name: &Name) -> Result<ScheduleSummary> {
        self.read(|reader| reader.summarise(reader.controlled_schedule(name)?))
    }
}

impl Reader<'_> {
    pub fn summarise(&self, schedule: Schedule) -> Result<ScheduleSummary> {
        let (last_run, now) = (self.last_run(&schedule)?, self.context.now);
        let unrecorded = schedule.unrecorded_skips(&last_run, now);
        let stall = schedule.stall(&last_run, now);
        Ok(ScheduleSummary {
            last_outcome: outcome_of_run(&last_run),
            is_late: schedule.is_late(&last_run, now),
            creator_is_disabled: self.member(&schedule.creator)?.disabled,
            skipped: schedule.history.skipped.saturating_add(unrecorded),
            stuck: stall.filter(|stall| stall.is_stuck(STUCK_AFTER, now)),
            schedule,
        })
    }

    /// The caller's schedules that are stuck, or will be if nothing changes. Staff get everybody's.
    pub fn stalled_schedules(&self) -> Result<Vec<(Schedule, Stall)>> {
        let (mut stalled, now) = (Vec::new(), self.context.now);
        for (name, creator) in self.store().schedules_that_may_be_stuck(now)? {
            if self.context.is_staff_or(&creator)
                && let Some(schedule) = self.readable_schedule(&name)?
                && let Some(stall) = schedule.stall(&self.last_run(&schedule)?, now)
            {
                stalled.push((schedule, stall));
            }
        }
        Ok(stalled)
    }

    /// The scheduled commands that have failed, and that a success has followed, each with its lane.
    pub fn superseded_failures(&self) -> Result<Vec<(TaskId, Option<Name>)>> {
        let mut failures = BTreeMap::<_, Vec<_>>::new();
        self.store().each_failed_run(|run| {
            let of_schedule = failures.entry((run.schedule, run.author));
            of_schedule
                .or_default()
                .push((run.slot, run.task, run.lane));
            Ok(())
        })?;
        let mut superseded = Vec::new();
        for ((name, author), runs) in failures {
            let success = self.latest_successful_slot(&name, &author)?;
            let earlier = runs.into_iter().filter(|(slot, ..)| Some(*slot) < success);
            superseded.extend(earlier.map(|(_, task, lane)| (task, lane)));
        }
        Ok(superseded)
    }

    /// The schedule remembers a success even after a purge. If it has none or is gone, its tasks are asked.
    fn latest_successful_slot(&self, name: &Name, creator: &Account) -> Result<Option<Timestamp>> {
        let own = self
            .readable_schedule(name)?
            .filter(|schedule| schedule.creator == *creator);
        match own.and_then(|schedule| schedule.history.last_success) {
            Some(success) => Ok(Some(success.slot)),
            None => self.store().latest_successful_slot(name, creator),
        }
    }

    /// A damaged schedule counts as missing here. It is reported as broken when its slot comes.
    pub fn readable_schedule(&self, name: &Name) -> Result<Option<Schedule>> {
        match self.store().schedule(name) {
            Err(error) if error.code == Code::Damaged => Ok(None),
            schedule => schedule,
        }
    }

    /// Whether a run of the schedule has a task that passes `test`.
    pub fn creates_any(
        &self,
        schedule: &Schedule,
        test: impl Fn(&NewTask) -> bool,
    ) -> Result<bool> {
        Ok(match self.store().workflow(&schedule.name)? {
            Some(workflow) => workflow.tasks().any(test),
            None => test(&schedule.template.task),
        })
    }

    pub(super) fn last_run(&self, schedule: &Schedule) -> Result<Vec<Task>> {
        self.store().tasks_of_run(schedule.last_run())
    }

    pub(super) fn must_skip(&self, schedule: &Schedule, last_run: &[Task]) -> Result<bool> {
        Ok(!schedule.overlap && self.is_underway(schedule, last_run)?)
    }

    /// Whether the last run can still make progress without a person.
    pub(super) fn is_underway(&self, schedule: &Schedule, last_run: &[Task]) -> Result<bool> {
        let store = self.store();
        if schedule.last_steps.is_empty() {
            return Ok(last_run.iter().any(is_outstanding));
        }
        // A step may have come to wait for tasks outside the workflow, such as its own sub-tasks.
        let mut seen = BTreeSet::from_iter(schedule.last_steps.iter().copied());
        let mut tasks = Cow::Borrowed(last_run);
        while !tasks.is_empty() {
            let (mut blocked, mut ancestors) = (Vec::new(), BTreeSet::new());
            for task in tasks.iter().filter(|task| is_outstanding(task)) {
                if task.status.is_held() || !task.waits_for_others() {
                    return Ok(true);
                }
                blocked.push(task.id);
                ancestors.extend(task.ancestry.blocked);
            }
            let mut edges = store.edges_of(&blocked)?;
            edges.append(&mut store.gates_of(&Vec::from_iter(ancestors))?);
            let prerequisites = edges.into_iter().map(|(_, id)| id);
            let next = Vec::from_iter(prerequisites.filter(|id| seen.insert(*id)));
            if seen.len() > schedule.last_steps.len() + MOST_FOLLOWED {
                return Ok(true);
            }
            tasks = store.tasks_of_run(&next)?.into();
        }
        Ok(false)
    }
}
