//! How a schedule and its last run stand.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::permission::require_schedule_control;
use crate::model::{Schedule, Status, is_outstanding, outcome_of_run};
use crate::queue::{Queue, Reader};

#[derive(Debug)]
pub struct ScheduleSummary {
    pub schedule: Schedule,
    /// There is no outcome before the first run, or once the last is purged.
    pub last_outcome: Option<Status>,
    pub is_late: bool,
    /// The schedule's slots are skipped until its creator is enabled.
    pub creator_is_disabled: bool,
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
}

impl Reader<'_> {
    pub fn summarise(&self, schedule: Schedule) -> Result<ScheduleSummary> {
        let last_run = self.store().tasks(schedule.last_run())?;
        Ok(ScheduleSummary {
            last_outcome: outcome_of_run(&last_run),
            is_late: schedule.is_late(&last_run, self.context.now),
            creator_is_disabled: self.member(&schedule.creator)?.disabled,
            schedule,
        })
    }

    /// Whether the last run can still make progress without a person.
    pub(super) fn is_underway(&self, schedule: &Schedule) -> Result<bool> {
        let store = self.store();
        if schedule.last_steps.is_empty() {
            return Ok(store.tasks(schedule.last_run())?.iter().any(is_outstanding));
        }
        // A step may have come to wait for tasks outside the workflow, such as its own sub-tasks.
        let mut next = schedule.last_steps.clone();
        let mut seen = BTreeSet::from_iter(next.iter().copied());
        while !next.is_empty() {
            let (mut blocked, mut ancestors) = (Vec::new(), BTreeSet::new());
            for task in store.tasks(&next)?.into_iter().filter(is_outstanding) {
                if task.status.is_held() || !task.waits_for_others() {
                    return Ok(true);
                }
                blocked.push(task.id);
                ancestors.extend(task.ancestry.blocked);
            }
            let mut edges = store.edges_of(&blocked)?;
            edges.append(&mut store.gates_of(&Vec::from_iter(ancestors))?);
            let prerequisites = edges.into_iter().map(|(_, id)| id);
            next = prerequisites.filter(|id| seen.insert(*id)).collect();
            if seen.len() > schedule.last_steps.len() + MOST_FOLLOWED {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
