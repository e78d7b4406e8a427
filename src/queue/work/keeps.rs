//! The purging that a schedule's or a lane's keep asks for.
//!
//! A round goes through a keeper's tasks from the oldest, in steps. A step needs the whole queue, so it has
//! a transaction of its own: other upkeep only notes that one is owed. No claim waits for a whole round.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::error::{Code, Result};
use crate::model::{Keep, Keeper, Name, Schedule, Task, TaskId};
use crate::queue::transaction::{PAUSE_BETWEEN_STEPS, STEP_TIME};
use crate::queue::{Queue, Reader, Writer};
use crate::time::{Span, Timestamp};

/// A step judges about this many tasks, and for the lanes it reads no more than so many to find them.
const JUDGED_IN_A_STEP: u32 = 500;
const READ_IN_A_STEP: u32 = 10_000;
/// The most chunks of output that a step deletes, and the most pages that it gives back.
const CHUNKS_IN_A_STEP: usize = 1024;
const PAGES_IN_A_STEP: usize = 1024;
/// The steps of a round leave most of the time to claims.
const BETWEEN_STEPS: Span = Span::from_millis(200);

/// What one step finds. A place in a round is an id for the lanes, and a slot for a schedule.
struct Outdated {
    tasks: Vec<Task>,
    /// The place from which the round goes on, unless it is over.
    next_place: Option<i64>,
    /// The time until the next round.
    rest: Span,
}

impl Queue {
    /// Takes one step if this process has seen that one is due, and returns how many tasks it purged.
    pub fn purge_if_owed(&self) -> Result<usize> {
        if !self.owes_purge.take() {
            return Ok(0);
        }
        match self.write_alone(self.permit_any_caller()?, |writer| writer.purge_due()) {
            // A damaged task must not stop every claim. `sweep` and `check` report it.
            Err(error) if error.code == Code::Damaged => {
                self.write_alone(self.permit_any_caller()?, |writer| writer.put_off_purging())?;
                Ok(0)
            }
            purged => purged,
        }
    }

    /// Makes a whole round for every keeper, due or not. Only a step that has found something takes the lock.
    pub(super) fn purge_all_outdated(&self) -> Result<usize> {
        let mut purged = self.purge_if_owed()?;
        for keeper in self.read(|reader| reader.store().keepers())? {
            let mut next_place = Some(0);
            while let Some(place) = next_place
                && let Some(found) = self.read(|reader| reader.outdated(&keeper, place))?
            {
                next_place = found.next_place;
                if !found.tasks.is_empty() {
                    next_place = self.write_alone(self.permit_any_caller()?, |writer| {
                        let found = writer.purge_from(&keeper, place)?;
                        purged += found.as_ref().map_or(0, |found| found.tasks.len());
                        Ok(found.and_then(|found| found.next_place))
                    })?;
                    std::thread::sleep(PAUSE_BETWEEN_STEPS);
                }
            }
        }
        Ok(purged)
    }
}

impl Reader<'_> {
    /// Returns `None` if the keeper has no keep.
    fn outdated(&self, keeper: &Keeper, place: i64) -> Result<Option<Outdated>> {
        match keeper {
            Keeper::Lanes => self.outdated_in_lanes(TaskId(place)),
            Keeper::Schedule(name) => self.outdated_runs(name, Timestamp::from_millis(place)),
        }
    }

    fn outdated_in_lanes(&self, after: TaskId) -> Result<Option<Outdated>> {
        let store = self.store();
        let Some(shortest) = store.lane_keeps()?.into_iter().map(|(_, age)| age).min() else {
            return Ok(None);
        };
        let mut end = store.task_id_beyond(after, READ_IN_A_STEP)?;
        let ids = (after, end.unwrap_or(TaskId(i64::MAX)));
        let tasks = store.outdated_in_lanes(ids, self.context.now, JUDGED_IN_A_STEP)?;
        if let Some(last) = tasks.get(JUDGED_IN_A_STEP as usize - 1) {
            end = Some(last.id);
        }
        Ok(Some(Outdated {
            tasks: self.unneeded(tasks.chunks(1).collect())?,
            next_place: end.map(|id| id.0),
            rest: Keep::For(shortest).rest(),
        }))
    }

    fn outdated_runs(&self, name: &Name, first: Timestamp) -> Result<Option<Outdated>> {
        let (store, now) = (self.store(), self.context.now);
        let schedule = self.readable_schedule(name)?;
        let Some((keep, schedule)) = schedule.and_then(|one| Some((one.keep?, one))) else {
            return Ok(None);
        };
        let last = match keep {
            Keep::Runs(count) => store.slot_before_latest_runs(&schedule, count)?,
            Keep::For(age) => Some(now - age),
        };
        let tasks = match last {
            Some(last) => store.tasks_of_runs(&schedule, (first, last), JUDGED_IN_A_STEP)?,
            None => Vec::new(),
        };
        let end = tasks.get(JUDGED_IN_A_STEP as usize - 1);
        let last_success = schedule.history.last_success.map(|success| success.slot);
        let runs = tasks.chunk_by(|one, other| one.slot == other.slot);
        let runs = runs.filter(|run| keep.lets_go(run, last_success, now));
        Ok(Some(Outdated {
            tasks: self.unneeded(runs.collect())?,
            next_place: end.and_then(|task| task.slot).map(|slot| slot.millis() + 1),
            rest: keep.rest(),
        }))
    }

    /// The tasks of those `groups` of which no task is needed. A failed task that stays may itself need others.
    fn unneeded(&self, mut groups: Vec<&[Task]>) -> Result<Vec<Task>> {
        while !groups.is_empty() {
            let ids = Vec::from_iter(groups.iter().copied().flatten().map(|task| task.id));
            let needed = BTreeSet::from_iter(self.store().needed_among(&ids)?);
            let is_needed =
                |group: &mut &[Task]| group.iter().any(|task| needed.contains(&task.id));
            let staying = Vec::from_iter(groups.extract_if(.., is_needed));
            if !staying.into_iter().flatten().any(Task::is_unfinished) {
                break;
            }
        }
        Ok(groups.concat())
    }
}

impl Writer<'_> {
    /// Makes a round due now, as a new keep or a new success calls for.
    pub(in crate::queue) fn start_purging(&self, keeper: &Keeper) -> Result<()> {
        self.queue.owes_purge.set(true);
        (self.flush()?.store()).plan_purge(keeper, self.context.now, 0)
    }

    /// As `start_purging`, if the schedule has a keep.
    pub(in crate::queue) fn start_purging_runs(&self, schedule: &Schedule) -> Result<()> {
        match schedule.keep {
            Some(_) => self.start_purging(&Keeper::Schedule(schedule.name.clone())),
            None => Ok(()),
        }
    }

    /// Puts off the first step that is due, so that the others get their turn.
    fn put_off_purging(&self) -> Result<()> {
        let (store, now) = (self.flush()?.store(), self.context.now);
        let Some(keeper) = store.first_due_keeper(now)? else {
            return Ok(());
        };
        let place = store.take_planned_purges(&keeper)?;
        store.plan_purge(&keeper, now + Span::HOUR, place)
    }

    /// Keepers that have little to purge share a step.
    fn purge_due(&self) -> Result<usize> {
        let (started, now, mut purged) = (Instant::now(), self.context.now, 0);
        while let Some(keeper) = self.flush()?.store().first_due_keeper(now)? {
            let place = self.flush()?.store().take_planned_purges(&keeper)?;
            if let Some(found) = self.purge_from(&keeper, place)? {
                let (pause, place) =
                    (found.next_place).map_or((found.rest, 0), |place| (BETWEEN_STEPS, place));
                (self.flush()?.store()).plan_purge(&keeper, now + pause, place)?;
                purged += found.tasks.len();
            }
            if purged >= JUDGED_IN_A_STEP as usize || started.elapsed() > STEP_TIME {
                break;
            }
        }
        Ok(purged)
    }

    /// Takes the step of a round that starts at `place`. If its tasks have more output or children than a
    /// step can free, it purges none, and the round goes on from the same place.
    fn purge_from(&self, keeper: &Keeper, place: i64) -> Result<Option<Outdated>> {
        let mut found = self.flush()?.outdated(keeper, place)?;
        let Some(step) = found.as_mut().filter(|step| !step.tasks.is_empty()) else {
            return Ok(found);
        };
        let ids = Vec::from_iter(step.tasks.iter().map(|task| task.id));
        let store = self.flush()?.store();
        if store.delete_output(&ids, CHUNKS_IN_A_STEP)? == CHUNKS_IN_A_STEP
            || !self.delete_tasks(&step.tasks, 2 * JUDGED_IN_A_STEP as usize)?
        {
            (step.tasks, step.next_place) = (Vec::new(), Some(place));
        }
        if let Keeper::Schedule(name) = keeper
            && let Some(slot) = step.tasks.last().and_then(|task| task.slot)
        {
            store.delete_old_notices_of(name, slot)?;
        }
        if let Some(file) = self.queue.store.file() {
            file.shrink(PAGES_IN_A_STEP)?;
        }
        Ok(found)
    }
}
