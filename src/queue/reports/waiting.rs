//! What a waiter asks: how some tasks stand, and whether a batch is over. `Progress` is the rule.

use std::collections::BTreeMap;

use super::tasks::TaskQuery;
use crate::error::Result;
use crate::model::{Hindrance, Leftover, Name, Progress, TaskId, Wanted};
use crate::queue::store::Selection;
use crate::queue::{Queue, Reader};

/// The tasks that make up a batch.
#[derive(Clone, Copy)]
pub enum BatchOf<'a> {
    /// The tasks that a worker on this host selects.
    Worker(&'a Wanted),
    /// All the tasks of these lanes, whether they carry commands or not.
    Lanes(&'a [Name]),
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// A task is held, or is new and can come to run without a person.
    Underway,
    /// Only a person can move the active tasks that are left open, if any are.
    Over(Leftovers),
}

/// How many open tasks are left for each reason.
pub type Leftovers = BTreeMap<Leftover, i64>;

impl Queue {
    /// The progress of each of `ids` in order, and whether the task waits for other tasks.
    pub fn progress(&self, ids: &[TaskId]) -> Result<Vec<(Progress, bool)>> {
        self.read(|reader| {
            let mut progress = Vec::new();
            reader.each_set(TaskQuery::Ids(ids), |tasks| {
                for (task, controls) in tasks.iter().zip(reader.controls_of(&tasks)?) {
                    progress.push((Progress::of(task, &controls), task.waits_for_others()));
                }
                Ok(())
            })?;
            Ok(progress)
        })
    }

    /// Finds a task that has this `hindrance`, and one of `ids` that waits for it, directly or not.
    pub fn hindered_prerequisite(
        &self,
        ids: &[TaskId],
        hindrance: Hindrance,
    ) -> Result<Option<(TaskId, TaskId)>> {
        self.read(|reader| reader.store().hindered_prerequisite(ids, hindrance))
    }

    pub fn verdict(&self, batch: BatchOf) -> Result<Verdict> {
        self.read(|reader| {
            let selection = &match batch {
                BatchOf::Worker(wanted) => reader.selection(wanted),
                BatchOf::Lanes(lanes) => Selection {
                    wanted: &Wanted {
                        lanes: lanes.to_vec(),
                        ..Wanted::default()
                    },
                    runner: None,
                },
            };
            let store = reader.store();
            // The cheaper questions come first. The last one walks along the prerequisites.
            if store.any_held(selection)?
                || store.any_unblocked(selection)?
                || store.any_coming_unblocked(selection)?
            {
                return Ok(Verdict::Underway);
            }
            reader.leftovers(selection).map(Verdict::Over)
        })
    }

    /// Counts the open tasks that a worker selects, even while its batch is underway.
    pub fn leftovers(&self, wanted: &Wanted) -> Result<Leftovers> {
        self.read(|reader| reader.leftovers(&reader.selection(wanted)))
    }

    /// Whether a task that the caller could claim is held back by nothing but its lane's rate.
    pub fn waits_for_rate(&self, wanted: &Wanted) -> Result<bool> {
        self.read(|reader| {
            let (store, now) = (reader.store(), reader.context.now);
            for lane in store.timed_lanes(&wanted.lanes, now)? {
                let Some(rate) = lane.rate.filter(|_| !lane.is_paused(now)) else {
                    continue;
                };
                let wanted = Wanted {
                    lanes: vec![lane.name],
                    ..wanted.clone()
                };
                // After two windows, no claim that has been made counts against the rate.
                if reader.has_ready_task(&wanted, now + rate.per.times(2))? {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }
}

impl Reader<'_> {
    pub(super) fn selection<'a>(&'a self, wanted: &'a Wanted) -> Selection<'a> {
        let runner = Some(&self.context.host);
        Selection { wanted, runner }
    }

    fn leftovers(&self, selection: &Selection) -> Result<Leftovers> {
        let mut leftovers = Leftovers::new();
        for (id, count) in self.store().alike(selection)? {
            let task = self.load(id)?;
            let leftover = Leftover::of(&task, &self.controls(&task)?, &self.context);
            *leftovers.entry(leftover).or_default() += count;
        }
        Ok(leftovers)
    }
}
