//! The inside of an operation: load, decide, save.
//!
//! A `Reader` loads tasks in sets. A `Writer` also gathers what the rules decide, and hands it to the
//! store in one piece when the operation ends. A task that is loaded by its id shows those changes at
//! once. Any other question goes through `store()`, which saves them first.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::{Deref, Range};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Queue;
use super::accounts::People;
use super::lost_claims::Sighting;
use super::settle::LooseEnds;
use super::store::{Again, Changes, Lock, Lookahead, Opening, Store, TaskChange, Transaction};
use crate::error::{Code, Error, Result};
use crate::model::permission::no_such_task;
use crate::model::{Context, Controls, Lane, Name, Status, Task, TaskId, WorkerId};

/// How many tasks are loaded together, when there are more.
pub const TASKS_AT_A_TIME: usize = 500;
/// More unsaved rows, or more bytes of text in them, are saved early, so that memory stays bounded.
const MOST_UNSAVED_ROWS: usize = 1000;
const MOST_UNSAVED_BYTES: usize = 1 << 20;

/// One snapshot of the queue.
pub struct Reader<'a> {
    pub context: Context,
    store: &'a Store,
    memory: RefCell<Memory>,
    pub people: People,
    pub sightings: RefCell<HashMap<WorkerId, Sighting>>,
    pub loose_ends: RefCell<LooseEnds>,
}

/// All of this is forgotten when the changes are saved.
#[derive(Default)]
struct Memory {
    changes: Changes,
    text_bytes: usize,
    tasks: HashMap<TaskId, Task>,
    lanes: HashMap<Name, Option<Lane>>,
    /// An unsaved change finishes a task, or makes one unfinished again.
    any_finished: bool,
    any_revived: bool,
    /// They have no prerequisites, so no revival concerns them.
    independent: BTreeSet<TaskId>,
    /// An unsaved change alters their counts of children.
    recounted: BTreeSet<TaskId>,
}

/// A transaction that writes.
pub struct Writer<'a> {
    reader: Reader<'a>,
    pub queue: &'a Queue,
    /// How long the lock took to get.
    pub waited: Duration,
    reserved_ids: RefCell<Range<i64>>,
}

impl<'a> Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Self::Target {
        &self.reader
    }
}

/// A transaction that has collided with others so often is run with the whole queue locked.
const MOST_COLLISIONS: u32 = 6;

impl Queue {
    pub(super) fn read<T>(&self, work: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let transaction = self.transaction(Lock::None, false, None);
        let outcome = self.transact(&transaction, |opening, _| work(&self.reader(opening)?));
        if outcome
            .as_ref()
            .is_err_and(|error| error.code.is_transient())
        {
            self.failed_reads.update(|count| count + 1);
        }
        outcome
    }

    /// Nobody else writes meanwhile. All of `work` is on the disk when this returns, or none of it is.
    pub(super) fn write<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.write_or_rehearse(true, work)
    }

    /// With `keep` unset, the changes are made and then undone.
    pub(super) fn write_or_rehearse<T>(
        &self,
        keep: bool,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        self.write_in(&self.transaction(Lock::Queue, keep, None), work)
    }

    /// As `write`, for a frequent operation that depends only on the tasks that it loads. On a server
    /// others write meanwhile, and `work` is run again if it collides with them.
    pub(super) fn write_rows<T>(&self, work: impl FnMut(&Writer) -> Result<T>) -> Result<T> {
        self.write_foreseen_rows(None, work)
    }

    pub(super) fn write_foreseen_rows<T>(
        &self,
        lookahead: Option<&Lookahead>,
        mut work: impl FnMut(&Writer) -> Result<T>,
    ) -> Result<T> {
        let started = Instant::now();
        for collisions in 0..MOST_COLLISIONS {
            let outcome = self.write_in(&self.transaction(Lock::Rows, true, lookahead), &mut work);
            let is_late = collisions > 0 && started.elapsed() > self.access.busy_timeout.duration();
            match self.store.again() {
                Some(Again::AsItWas) if !is_late => {
                    std::thread::sleep(Duration::from_micros(fastrand::u64(..2000 << collisions)));
                }
                Some(Again::Alone) => break,
                _ => return outcome,
            }
        }
        self.write(work)
    }

    /// For `work` that changes nothing but when leases end, and logs nothing.
    pub(super) fn write_leases<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.write_in(&self.transaction(Lock::Leases, true, None), work)
    }

    fn transaction<'a>(
        &'a self,
        lock: Lock,
        keep: bool,
        lookahead: Option<&'a Lookahead>,
    ) -> Transaction<'a> {
        let credential = self.access.identity.credential(&self.store);
        Transaction {
            lock,
            keep,
            credential,
            lookahead,
        }
    }

    /// No operation sees a queue whose upgrade is unfinished, even if its migration was killed.
    fn transact<T>(
        &self,
        transaction: &Transaction,
        work: impl FnOnce(Opening, Duration) -> Result<T>,
    ) -> Result<T> {
        let mut work = Some(work);
        loop {
            let outcome = self.store.transact(transaction, |opening, waited| {
                let work = work.take_if(|_| !opening.is_upgrading);
                work.map(|work| work(opening, waited)).transpose()
            })?;
            if let Some(value) = outcome {
                return Ok(value);
            }
            let alone = self.transaction(Lock::Queue, true, None);
            self.store.transact(&alone, |opening, waited| {
                self.as_writer(opening, waited, |writer| writer.finish_upgrade())
            })?;
        }
    }

    fn as_writer<T>(
        &self,
        opening: Opening,
        waited: Duration,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        if let Some(flag) = &self.cancelled
            && flag.load(Ordering::Relaxed)
        {
            return Err(Error::new(Code::Busy, "the request was cancelled"));
        }
        let writer = Writer {
            waited,
            reader: self.reader(opening)?,
            queue: self,
            reserved_ids: RefCell::default(),
        };
        let value = work(&writer)?;
        writer.settle()?;
        Ok(value)
    }

    fn write_in<T>(
        &self,
        transaction: &Transaction,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        let last_lane = self.last_lane.borrow().clone();
        let outcome = self.transact(transaction, |opening, waited| {
            self.as_writer(opening, waited, work)
        });
        if outcome
            .as_ref()
            .is_err_and(|error| error.code.is_transient())
        {
            self.expiry_seen.set(None);
            self.last_lane.replace(last_lane);
        }
        outcome
    }

    fn reader(&self, opening: Opening) -> Result<Reader<'_>> {
        let now = self.access.clock.now();
        let (caller, role, visibility) = self.access.identity.prove(&self.store, opening)?;
        let context = Context {
            caller,
            role,
            visibility,
            via: self.access.via,
            now,
            host: self.host.clone(),
            worker: self.worker,
        };
        if self.store.is_remote() {
            self.last_context.replace(Some(context.clone()));
        }
        Ok(Reader {
            context,
            store: &self.store,
            memory: RefCell::default(),
            people: People::default(),
            sightings: RefCell::default(),
            loose_ends: RefCell::default(),
        })
    }
}

impl Reader<'_> {
    /// The store, once it knows all that this operation has decided.
    pub fn store(&self) -> Result<&Store> {
        self.save_changes()?;
        Ok(self.store)
    }

    /// For a question whose answer no unsaved change can alter, such as one about accounts.
    pub fn store_as_saved(&self) -> &Store {
        self.store
    }

    pub fn save_changes(&self) -> Result<()> {
        if self.memory.borrow().changes.len() == 0 {
            return Ok(());
        }
        let turned_gates = self.store.save(&self.memory.take().changes)?;
        self.loose_ends
            .borrow_mut()
            .to_pass_down
            .extend(turned_gates);
        Ok(())
    }

    /// Loads these tasks together, for the calls of `find` that follow.
    pub fn preload(&self, ids: &[TaskId]) -> Result<()> {
        let tasks = self.store.tasks(ids)?;
        self.memory.borrow_mut().tasks = tasks.into_iter().map(|task| (task.id, task)).collect();
        Ok(())
    }

    /// Spares a save after each of these tasks that is revived. No edge may be added meanwhile.
    pub fn expect_revivals(&self, ids: &[TaskId]) -> Result<()> {
        let independent = self.store()?.without_prerequisites(ids)?;
        self.memory.borrow_mut().independent = BTreeSet::from_iter(independent);
        Ok(())
    }

    /// Any task, hidden or not.
    pub fn find(&self, id: TaskId) -> Result<Option<Task>> {
        if self.memory.borrow().recounted.contains(&id) {
            self.save_changes()?;
        }
        self.find_but_for_children(id)
    }

    /// Its counts of children may be out of date, which spares a save for each child that is linked.
    pub fn find_but_for_children(&self, id: TaskId) -> Result<Option<Task>> {
        let (known, any_finished, any_revived) = {
            let memory = self.memory.borrow();
            let changed = memory.changes.tasks.get(&id).map(|change| &change.after);
            (
                changed.or(memory.tasks.get(&id)).cloned(),
                memory.any_finished,
                memory.any_revived && !memory.independent.contains(&id),
            )
        };
        let task = match known {
            Some(task) => Some(task),
            None => self.store.tasks(&[id])?.pop(),
        };
        // Only the store can count a task's prerequisites again.
        let is_blocked = task
            .as_ref()
            .is_some_and(|task| task.open_prerequisites > 0);
        if any_revived || (any_finished && is_blocked) {
            return Ok(self.store()?.tasks(&[id])?.pop());
        }
        Ok(task)
    }

    /// Any task, hidden or not.
    pub fn load(&self, id: TaskId) -> Result<Task> {
        self.find(id)?.ok_or_else(|| no_such_task(id))
    }

    /// Visits each of `ids`, with their tasks loaded a set at a time.
    pub fn each_loaded(
        &self,
        ids: &[TaskId],
        mut visit: impl FnMut(TaskId) -> Result<()>,
    ) -> Result<()> {
        for set in ids.chunks(TASKS_AT_A_TIME) {
            self.preload(set)?;
            for id in set {
                visit(*id)?;
            }
        }
        Ok(())
    }

    pub fn controls(&self, task: &Task) -> Result<Controls> {
        let controls = self.controls_of(std::slice::from_ref(task))?;
        Ok(controls.into_iter().next().unwrap_or_default())
    }

    /// In their order. Only a `new` task is held back by its lane or its mutex.
    pub fn controls_of(&self, tasks: &[Task]) -> Result<Vec<Controls>> {
        let is_new = |task: &&Task| task.status == Status::New;
        let new = || tasks.iter().filter(is_new);
        let mut lanes = BTreeSet::from_iter(new().map(|task| task.lane_name().clone()));
        let mutexes = BTreeSet::from_iter(new().filter_map(|task| task.mutex.clone()));
        if !lanes.is_empty() || !mutexes.is_empty() {
            self.save_changes()?;
        }
        let held = self.store.held_mutexes(&Vec::from_iter(mutexes))?;
        let known = &mut self.memory.borrow_mut().lanes;
        lanes.retain(|name| !known.contains_key(name));
        let lanes = Vec::from_iter(lanes);
        let controlled = self.store.lanes_named(&lanes, self.context.now)?;
        known.extend(lanes.into_iter().map(|name| (name, None)));
        known.extend(
            controlled
                .into_iter()
                .map(|lane| (lane.name.clone(), Some(lane))),
        );
        let controls = |task: &Task| Controls {
            lane: known.get(task.lane_name()).cloned().flatten(),
            mutex_is_held: task.mutex.as_ref().is_some_and(|name| held.contains(name)),
        };
        let each = tasks.iter().map(|task| Some(task).filter(is_new));
        Ok(each
            .map(|task| task.map(controls).unwrap_or_default())
            .collect())
    }
}

impl Writer<'_> {
    /// Before judging a claim by their limits and rates.
    pub fn lock_lanes<'t>(&self, tasks: impl IntoIterator<Item = &'t Task>) -> Result<()> {
        let names = BTreeSet::from_iter(tasks.into_iter().map(|task| task.lane_name().clone()));
        self.memory.borrow_mut().lanes.clear();
        self.store.lock_lanes(&Vec::from_iter(names))
    }

    pub fn new_task_ids(&self, count: usize) -> Result<Vec<TaskId>> {
        match self.store.draw_task_ids(count)? {
            Some(ids) => Ok(ids),
            None => (0..count).map(|_| self.new_task_id()).collect(),
        }
    }

    pub fn new_task_id(&self) -> Result<TaskId> {
        let mut ids = self.reserved_ids.borrow_mut();
        if ids.is_empty() {
            *ids = self.store()?.reserve_task_ids()?;
        }
        ids.next().map(TaskId).ok_or_else(|| {
            Error::conflict("the queue has used up its ids")
                .hint("move the open tasks to a new queue")
        })
    }

    /// Adds to what will be saved. `text_bytes` is the length of any large texts among it.
    pub fn change(&self, text_bytes: usize, add: impl FnOnce(&mut Changes)) -> Result<()> {
        let is_full = {
            let memory = &mut *self.memory.borrow_mut();
            add(&mut memory.changes);
            memory.text_bytes += text_bytes;
            memory.changes.len() >= MOST_UNSAVED_ROWS || memory.text_bytes >= MOST_UNSAVED_BYTES
        };
        if is_full { self.save_changes() } else { Ok(()) }
    }

    /// Changes a task's row and nothing else. `before` is `None` for a new task.
    pub fn put(&self, before: Option<&Task>, after: Task) -> Result<()> {
        if let Some(before) = before {
            self.keep_notices_true(before, &after)?;
            if before.passed_down() != after.passed_down() {
                self.loose_ends.borrow_mut().to_pass_down.insert(after.id);
            }
        }
        let unsaved = self
            .memory
            .borrow()
            .changes
            .tasks
            .get(&after.id)
            .map(|change| change.before.is_none());
        let turns = before.is_some_and(|before| before.is_unfinished() != after.is_unfinished());
        // A task that is saved for the first time adjusts no dependents, and a repeated id is the
        // store's to refuse.
        if unsaved.is_some_and(|is_new| (is_new && turns) || before.is_none()) {
            self.save_changes()?;
        }
        if turns {
            let memory = &mut *self.memory.borrow_mut();
            memory.any_revived |= after.is_unfinished();
            memory.any_finished |= !after.is_unfinished();
        }
        let as_child = |task: &Task| (task.parent, task.as_child());
        if before.map(as_child) != Some(as_child(&after)) {
            let parents = before
                .and_then(|before| before.parent)
                .into_iter()
                .chain(after.parent);
            self.memory.borrow_mut().recounted.extend(parents);
        }
        self.change(0, |changes| {
            let before = match changes.tasks.remove(&after.id) {
                Some(earlier) => earlier.before,
                None => before.cloned(),
            };
            changes.tasks.insert(after.id, TaskChange { before, after });
        })
    }
}
