//! Beginning and ending transactions. Each operation declares its lock by the method that it calls.
//!
//! In a file every writer has the whole queue, so the locks differ only on a server.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::{Reader, Transaction, Writer};
use crate::error::{Code, Error, Result};
use crate::model::Context;
use crate::queue::Queue;
use crate::queue::store::{Begin, Begun, Failed, Lock, Remedy, TurnQuery, TurnRows};

/// A transaction that has collided with others so often is run with the whole queue locked.
const MOST_COLLISIONS: u32 = 6;

/// Shows that the caller was authorised before locking the whole queue, which stalls everybody else.
#[derive(Clone, Copy)]
pub struct Permit(());

impl Queue {
    /// Reads one snapshot, and locks nothing.
    pub(in crate::queue) fn read<T>(&self, work: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let begin = self.begin(Lock::None, false);
        let outcome = self.transact(begin, |reader, _| Ok(work(&reader)?));
        outcome.map_err(Error::from).inspect_err(|error| {
            if error.code.is_transient() {
                self.failed_reads.update(|count| count + 1);
            }
        })
    }

    /// Locks only the tasks that `work` loads. Others write meanwhile, and `work` is run again if it
    /// collides with them. All of it is on the disk when this returns, or none of it is.
    pub(in crate::queue) fn write_rows<T>(
        &self,
        mut work: impl FnMut(&Writer) -> Result<T>,
    ) -> Result<T> {
        Ok(self.write_contended(None, |_| Ok(()), |writer, _| Ok(work(writer)?))?)
    }

    /// As `write_rows`, for `work` that can find a collision itself, or that loads a `turn`. If it
    /// collides too often, `authorize` must pass before it locks the whole queue.
    pub(in crate::queue) fn write_contended<T>(
        &self,
        turn: Option<&TurnQuery>,
        authorize: impl FnOnce(&Reader) -> Result<()>,
        mut work: impl FnMut(&Writer, Option<TurnRows>) -> Result<T, Failed>,
    ) -> Result<T, Failed> {
        let started = Instant::now();
        let begin = Begin {
            turn,
            ..self.begin(Lock::Rows, true)
        };
        for collisions in 0..MOST_COLLISIONS {
            let outcome = self.write(begin, &mut work);
            let is_late = collisions > 0 && started.elapsed() > self.access.busy_timeout.duration();
            match outcome.as_ref().err().and_then(|failed| failed.remedy) {
                Some(Remedy::RunAgain) if !is_late => {
                    std::thread::sleep(Duration::from_micros(fastrand::u64(..2000 << collisions)));
                }
                Some(Remedy::RunAlone) => break,
                _ => return outcome,
            }
        }
        self.permit(authorize)?;
        self.write(self.begin(Lock::Queue, true), work)
    }

    /// Runs `work` that changes nothing but when leases end, and logs nothing. It succeeds even while
    /// another writer has the whole queue.
    pub(in crate::queue) fn write_leases<T>(
        &self,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        Ok(self.write(self.begin(Lock::Leases, true), |writer, _| {
            Ok(work(writer)?)
        })?)
    }

    /// Locks the whole queue, so nobody else writes meanwhile.
    pub(in crate::queue) fn write_alone<T>(
        &self,
        permit: Permit,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        self.write_or_rehearse(permit, true, work)
    }

    /// As `write_alone`. With `keep` unset, the changes are made and then undone.
    pub(in crate::queue) fn write_or_rehearse<T>(
        &self,
        _: Permit,
        keep: bool,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        Ok(self.write(self.begin(Lock::Queue, keep), |writer, _| Ok(work(writer)?))?)
    }

    /// As `write_alone`, for what only staff may do.
    pub(in crate::queue) fn write_as_staff<T>(
        &self,
        action: &str,
        work: impl FnOnce(&Writer) -> Result<T>,
    ) -> Result<T> {
        let permit = self.permit(|reader| reader.context.require_staff(action))?;
        self.write_alone(permit, |writer| {
            writer.context.require_staff(action)?;
            work(writer)
        })
    }

    /// Proves the caller and runs `authorize`, with no lock. The write must check again, both because
    /// the queue may change in between and because a file, which has no smaller lock, skips this.
    pub(in crate::queue) fn permit(
        &self,
        authorize: impl FnOnce(&Reader) -> Result<()>,
    ) -> Result<Permit> {
        if self.is_remote() {
            self.read(authorize)?;
        }
        Ok(Permit(()))
    }

    /// Only proves the caller, for what any account that is not disabled may do.
    pub(in crate::queue) fn permit_any_caller(&self) -> Result<Permit> {
        self.permit(|_| Ok(()))
    }

    /// Runs an `operation` that a key which can only add tasks may make. All others refuse such a key.
    pub(in crate::queue) fn admitting_add_only<T>(&self, operation: impl FnOnce() -> T) -> T {
        self.admits_add_only.set(true);
        let outcome = operation();
        self.admits_add_only.set(false);
        outcome
    }

    fn begin(&self, lock: Lock, keep: bool) -> Begin<'_> {
        Begin {
            lock,
            keep,
            credential: self.access.identity.credential(),
            turn: None,
        }
    }

    fn write<T>(
        &self,
        begin: Begin,
        work: impl FnOnce(&Writer, Option<TurnRows>) -> Result<T, Failed>,
    ) -> Result<T, Failed> {
        let last_lane = self.last_lane.borrow().clone();
        let outcome = self.transact(begin, |reader, begun| self.as_writer(reader, begun, work));
        for rule in self.to_deliver.take() {
            if outcome.is_ok() && begin.keep {
                (self.access.start_delivery)(self, &rule);
            }
        }
        outcome.inspect_err(|failed| {
            if failed.error.code.is_transient() {
                self.expiry_seen.set(None);
                self.last_lane.replace(last_lane);
            }
        })
    }

    /// No operation sees a queue whose upgrade is unfinished, even if its migration was killed.
    fn transact<T>(
        &self,
        begin: Begin,
        work: impl FnOnce(Reader, Begun) -> Result<T, Failed>,
    ) -> Result<T, Failed> {
        let mut work = Some(work);
        loop {
            let outcome = self.store.transact(begin, |begun| {
                let reader = self.reader(&begun)?;
                let work = work.take_if(|_| !begun.caller.is_upgrading);
                work.map(|work| work(reader, begun)).transpose()
            })?;
            if let Some(value) = outcome {
                return Ok(value);
            }
            self.store
                .transact(self.begin(Lock::Queue, true), |begun| {
                    self.as_writer(self.reader(&begun)?, begun, |writer, _| {
                        Ok(writer.finish_upgrade()?)
                    })
                })?;
        }
    }

    /// Every transaction proves its caller, so that a revoked key or role stops a running worker.
    fn reader(&self, begun: &Begun) -> Result<Reader<'_>> {
        let (now, add_only) = (self.now(), begun.caller.add_only.clone());
        let (caller, role) = self
            .access
            .identity
            .prove(&self.store, &begun.caller, now)?;
        if let Some(key) = add_only.as_ref().filter(|_| !self.admits_add_only.get()) {
            return Err(key.refusal());
        }
        self.caller.get_or_init(|| caller.clone());
        let context = Context {
            caller,
            role,
            settings: begun.caller.settings,
            via: self.access.via,
            over_http: self.access.over_http,
            add_only,
            now,
            host: self.host.clone(),
            worker: self.worker,
        };
        Ok(Reader(Transaction {
            context,
            store: &self.store,
            working_set: Default::default(),
            known_accounts: Default::default(),
            register: Default::default(),
            has_rules: begun.caller.has_rules,
            to_deliver: &self.to_deliver,
        }))
    }

    fn as_writer<T>(
        &self,
        reader: Reader,
        begun: Begun,
        work: impl FnOnce(&Writer, Option<TurnRows>) -> Result<T, Failed>,
    ) -> Result<T, Failed> {
        if (self.cancelled.as_ref()).is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(Error::new(Code::Busy, "the request was cancelled").into());
        }
        let writer = Writer {
            reader,
            queue: self,
            waited: begun.waited,
            pending: Default::default(),
            last_id: Default::default(),
        };
        let value = work(&writer, begun.turn)?;
        writer.settle()?;
        Ok(value)
    }
}
