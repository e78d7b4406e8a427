//! The inside of an operation: load, decide, save.
//!
//! A `Reader` loads tasks in sets. A `Writer` also gathers what the rules decide, and hands it to the
//! store in one piece when the operation ends. This file begins and ends their transactions, and
//! `loading` has what they do in between.

pub mod loading;
pub mod settle;
pub mod working_set;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crate::error::{Code, Error, Result};
use crate::model::{Context, TaskId, Worker, WorkerId};
use crate::queue::Queue;
use crate::queue::admin::accounts::People;
use crate::queue::store::{Again, Lock, Lookahead, Opening, Store, Transaction};
use crate::queue::transaction::loading::Surroundings;
use crate::queue::transaction::settle::LooseEnds;
use crate::queue::transaction::working_set::Memory;
use crate::queue::work::lost_claims::Sighting;

/// How many tasks are loaded together, when there are more.
pub const TASKS_AT_A_TIME: usize = 500;

/// One snapshot of the queue.
pub struct Reader<'a> {
    pub context: Context,
    store: &'a Store,
    pub memory: RefCell<Memory>,
    pub surroundings: RefCell<Surroundings>,
    pub people: People,
    pub live_workers: OnceCell<Vec<Worker>>,
    pub sightings: RefCell<HashMap<WorkerId, Sighting>>,
    pub loose_ends: RefCell<LooseEnds>,
}

/// What `cell` has, which is loaded the first time.
pub fn once<T>(cell: &OnceCell<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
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
    pub(in crate::queue) fn read<T>(&self, work: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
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
    pub(in crate::queue) fn write<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.write_or_rehearse(true, work)
    }

    /// With `keep` unset, the changes are made and then undone.
    pub(in crate::queue) fn write_or_rehearse<T>(
        &self,
        keep: bool,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        self.write_in(&self.transaction(Lock::Queue, keep, None), work)
    }

    /// As `write`, for a frequent operation that depends only on the tasks that it loads. On a server
    /// others write meanwhile, and `work` is run again if it collides with them.
    pub(in crate::queue) fn write_rows<T>(
        &self,
        work: impl FnMut(&Writer) -> Result<T>,
    ) -> Result<T> {
        self.write_foreseen_rows(None, work)
    }

    pub(in crate::queue) fn write_foreseen_rows<T>(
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
    pub(in crate::queue) fn write_leases<T>(
        &self,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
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
            surroundings: RefCell::default(),
            people: People::default(),
            live_workers: OnceCell::new(),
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
}

impl Writer<'_> {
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
}
