//! Deleting tasks for good, and giving their room back.
//!
//! Both go in short transactions, so an interrupted purge leaves a sound queue, and can be run again.

use std::collections::BTreeSet;
use std::ops::{Bound, RangeInclusive};
use std::time::Instant;

use itertools::Itertools;

use crate::error::{Code, Error, Result};
use crate::hint::Suggest;
use crate::model::permission::no_such_task;
use crate::model::{EntryId, IdSet, Name, Purge, Task, TaskId, is_among_lanes};
use crate::queue::store::reserve;
use crate::queue::transaction::{PAUSE_BETWEEN_STEPS, Permit, STEP_TIME, TASKS_AT_A_TIME};
use crate::queue::{Access, Queue, Reader, Writer};

/// In the smallest step, which the reserve must have room for, one task's output goes in parts.
const CHUNKS_IN_A_STEP: usize = 64;

/// Where a purge looks.
#[derive(Clone, Debug)]
pub enum PurgeScope {
    /// These lanes, or every lane if the list is empty.
    Lanes(Vec<Name>),
    Tasks(BTreeSet<TaskId>),
}

const PURGING: &str = "purge tasks";

/// The tasks that a purge takes.
struct PurgeSet<'a> {
    purge: Purge,
    scope: &'a PurgeScope,
    /// No purge takes the ancestors of unfinished tasks, which may be all that holds those back.
    spared: IdSet,
    /// The tasks that have later entries in the log may have been reopened or moved since.
    known_up_to: EntryId,
    permit: Permit,
}

impl PurgeSet<'_> {
    fn has(&self, task: &Task) -> bool {
        let is_in_scope = match self.scope {
            PurgeScope::Lanes(lanes) => is_among_lanes(lanes, task.lane.as_ref()),
            PurgeScope::Tasks(ids) => ids.contains(&task.id),
        };
        is_in_scope && self.purge.takes(task) && !self.spared.contains(task.id)
    }
}

/// The size of a step. What a step costs depends on its tasks' texts and output, and it needs room in
/// the WAL before it frees any, so the size is found by trying.
struct Pace {
    size: usize,
    sizes: RangeInclusive<usize>,
}

impl Pace {
    /// At a distance no step is quick, and a smaller one would only cost more round trips.
    fn of_tasks(is_remote: bool) -> Self {
        let (size, smallest) = if is_remote { (250, 250) } else { (64, 1) };
        let sizes = smallest..=1000;
        Self { size, sizes }
    }

    fn of_pages() -> Self {
        let (size, sizes) = (256, 1..=16_384);
        Self { size, sizes }
    }

    fn step<T>(&mut self, queue: &Queue, mut step: impl FnMut(usize) -> Result<T>) -> Result<T> {
        loop {
            let (started, size) = (Instant::now(), self.size);
            let outcome = step(size);
            let may_grow = outcome.is_ok() && started.elapsed() < STEP_TIME;
            // The step stands even if this fails, and it may have freed what the next checkpoint needs.
            let _ = queue.store.file().map(|file| file.checkpoint());
            let next = if may_grow { size * 2 } else { size / 2 };
            self.size = next.clamp(*self.sizes.start(), *self.sizes.end());
            match outcome {
                // The disk may have room for less.
                Err(error) if error.code == Code::Io && self.size < size => {}
                outcome => {
                    std::thread::sleep(PAUSE_BETWEEN_STEPS);
                    return outcome;
                }
            }
        }
    }
}

impl Access {
    /// Frees the room that a file keeps for a purge, until the answer is dropped. It comes before the
    /// queue is opened, which needs room too.
    pub fn release_reserve(&self) -> Option<reserve::Released> {
        reserve::release(self.location.file()?)
    }
}

impl Queue {
    /// Gives back the room of tasks that are already deleted, which an interrupted purge may have left.
    pub fn give_room_back(&self) -> Result<()> {
        self.whoami()?.require_staff(PURGING)?;
        let Some(file) = self.store.file() else {
            return Ok(());
        };
        file.start_making_room()?;
        self.shrink(&mut Pace::of_pages())?;
        file.empty_wal()
    }

    fn shrink(&self, pace: &mut Pace) -> Result<()> {
        while let Some(file) = self.store.file()
            && file.has_free_pages()?
            && pace.step(self, |most| {
                self.write_as_staff(PURGING, |_| file.shrink(most))
            })?
        {}
        Ok(())
    }

    pub fn count_to_purge(&self, purge: Purge, scope: &PurgeScope) -> Result<u64> {
        let (mut count, set) = (0, self.purge_set(purge, scope)?);
        self.read(|reader| {
            reader.each_to_purge(&set, TaskId(0), |_| {
                count += 1;
                true
            })
        })?;
        Ok(count)
    }

    /// Refuses a caller or a scope that is not fit for a purge.
    fn purge_set<'a>(&self, purge: Purge, scope: &'a PurgeScope) -> Result<PurgeSet<'a>> {
        // The end of the log is settled by waiting for other writers, so a refusal comes before that.
        let permit = self.permit(|reader| reader.context.require_staff(PURGING))?;
        let settled = self.store.settled_end_of_log()?;
        self.read(|reader| {
            reader.context.require_staff(PURGING)?;
            let (store, mut spared) = (reader.store(), IdSet::default());
            spared.extend(store.ancestors_of_unfinished(None)?);
            reader.require_purgeable(scope, &spared)?;
            let known_up_to = settled.map_or_else(|| store.last_entry_id(), Ok)?;
            Ok(PurgeSet {
                purge,
                scope,
                spared,
                known_up_to,
                permit,
            })
        })
    }

    /// Deletes tasks in steps, and returns how many. `progress` gets the count after each step.
    pub fn purge(
        &self,
        purge: Purge,
        scope: &PurgeScope,
        mut progress: impl FnMut(u64),
    ) -> Result<u64> {
        let mut set = self.purge_set(purge, scope)?;
        if let Some(file) = self.store.file() {
            file.start_making_room()?;
        }
        let (mut tasks, mut pages) = (Pace::of_tasks(self.is_remote()), Pace::of_pages());
        let (mut after, mut purged) = (TaskId(0), None);
        let mut run = || {
            while let Some((last, count)) =
                tasks.step(self, |most| self.purge_some(&mut set, after, most))?
            {
                after = last;
                progress(*purged.insert(purged.unwrap_or(0) + count));
                self.shrink(&mut pages)?;
            }
            self.give_room_back()
        };
        match (run(), purged) {
            (Err(error), Some(purged)) => {
                Err(error.partway(format!("purging {purged} of the tasks")))
            }
            (outcome, purged) => outcome.and(Ok(purged.unwrap_or(0))),
        }
    }

    /// Returns the last id that it is done with, and how many tasks it deleted.
    fn purge_some(
        &self,
        set: &mut PurgeSet,
        after: TaskId,
        most: usize,
    ) -> Result<Option<(TaskId, u64)>> {
        let mut ids = Vec::new();
        self.read(|reader| {
            reader.each_to_purge(set, after, |id| {
                ids.push(id);
                ids.len() < most
            })
        })?;
        let Some(&last) = ids.last() else {
            return Ok(None);
        };
        let purged = self.write_alone(set.permit, |writer| writer.purge(set, &ids, most))?;
        Ok(Some(purged.map_or((after, 0), |count| (last, count))))
    }
}

impl Reader<'_> {
    /// A task that was purged before is passed over, so that a range may have gaps, and a purge that
    /// was interrupted can be run again.
    fn require_purgeable(&self, scope: &PurgeScope, spared: &IdSet) -> Result<()> {
        let PurgeScope::Tasks(ids) = scope else {
            return Ok(());
        };
        let (last_given, mut any_exists) = (self.store().counters()?.tasks, false);
        self.each_loaded(&Vec::from_iter(ids.iter().copied()), |id| {
            match self.find(id)? {
                Some(task) if task.is_unfinished() => Err(Error::conflict(format!(
                    "task {id} is {}, and only finished or trashed tasks can be purged",
                    task.status
                ))
                .hint("cancel or trash it first")),
                Some(_) if spared.contains(id) => Err(Error::conflict(format!(
                    "task {id} has unfinished sub-tasks, so it cannot be purged"
                ))
                .hint(
                    "finish, cancel or move them first; "
                        + Suggest::ShowTree.on(id)
                        + " shows them",
                )),
                None if id.0 > last_given => Err(no_such_task(id)),
                task => {
                    any_exists |= task.is_some();
                    Ok(())
                }
            }
        })?;
        match ids.first() {
            Some(id) if !any_exists => Err(no_such_task(*id)),
            _ => Ok(()),
        }
    }

    fn each_to_purge(
        &self,
        set: &PurgeSet,
        after: TaskId,
        mut visit: impl FnMut(TaskId) -> bool,
    ) -> Result<()> {
        self.context.require_staff(PURGING)?;
        let mut offer = |task: Task| !set.has(&task) || visit(task.id);
        let PurgeScope::Tasks(ids) = set.scope else {
            return self.store().each_closed_task(after, |task| Ok(offer(task)));
        };
        let later = ids.range((Bound::Excluded(after), Bound::Unbounded));
        for ids in &later.copied().chunks(TASKS_AT_A_TIME) {
            let tasks = self.store().tasks(&Vec::from_iter(ids))?;
            if !tasks.into_iter().all(&mut offer) {
                break;
            }
        }
        Ok(())
    }
}

impl Writer<'_> {
    /// Each task is judged again under the lock, because it may have been reopened since it was chosen.
    /// Returns `None` if the step must be repeated, because it could not free all their children or output.
    fn purge(&self, set: &mut PurgeSet, ids: &[TaskId], most: usize) -> Result<Option<u64>> {
        self.context.require_staff(PURGING)?;
        let store = self.flush()?.store();
        let reopened = store.ancestors_of_unfinished(Some(set.known_up_to))?;
        set.spared.extend(reopened);
        set.known_up_to = store.last_entry_id()?;
        let mut tasks = store.tasks(ids)?;
        tasks.retain(|task| set.has(task));
        if let ([task], 1) = (&tasks[..], most)
            && store.delete_output(&[task.id], CHUNKS_IN_A_STEP)? == CHUNKS_IN_A_STEP
        {
            return Ok(None);
        }
        Ok((self.delete_tasks(&tasks, most)?).then_some(tasks.len() as u64))
    }

    /// If `tasks` have `most` children or more, this only frees that many and returns `false`.
    pub fn delete_tasks(&self, tasks: &[Task], most: usize) -> Result<bool> {
        if !self.take_out_of_plans(tasks, most)? {
            return Ok(false);
        }
        let mut tasks = tasks.to_vec();
        // A failed task goes by way of the trash, so that its finished dependents remember the loss.
        for task in tasks.iter_mut().filter(|task| task.is_unfinished()) {
            self.update(&self.load(task.id)?, |task| task.trashed = true)?;
            self.pending.borrow_mut().dropped.push((task.id, None));
            task.trashed = true;
        }
        self.settle()?;
        self.flush()?.store().delete_tasks(&tasks)?;
        self.forget().and(Ok(true))
    }
}
