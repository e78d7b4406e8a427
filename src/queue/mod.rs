//! The one module that every front end calls.
//!
//! Every change takes one path: lock, read the clock, check the format and the caller, load, let the model decide,
//! write the row with its log entries and notices, and commit. The front end prints only after that.

mod accounts;
mod claims;
mod dashboard;
mod identity;
mod lanes;
mod lifecycle;
mod maintenance;
mod notices;
mod prerequisites;
mod reads;
mod schedules;
mod store;
mod watch;

use std::cell::RefCell;
use std::ops::Deref;
use std::path::{Path, PathBuf};

pub use accounts::AccountSummary;
pub use claims::{ClaimRequest, Claimed, Hold, Standing};
pub use dashboard::{Dashboard, LaneSummary, Need, NeedKind};
pub use identity::Identity;
pub use maintenance::Swept;
pub use notices::InboxItem;
pub use prerequisites::{Branch, Link};
pub use reads::{Detail, Progress};
pub use schedules::NewSchedule;
use store::Store;
pub use watch::Watch;

use crate::error::Result;
use crate::model::{Context, TaskId, Via};
use crate::time::{Clock, Span};

/// Which queue to open, and as whom.
#[derive(Clone, Debug)]
pub struct Access {
    pub path: PathBuf,
    pub identity: Identity,
    pub via: Via,
    pub busy_timeout: Span,
    pub clock: Clock,
}

impl Access {
    pub fn is_missing(&self) -> bool {
        store::is_missing(&self.path)
    }

    pub fn open(&self) -> Result<Queue> {
        Ok(self.on(Store::open(&self.path, false, self.busy_timeout.duration())?.0))
    }

    /// Also says whether this call created the file.
    pub fn open_or_create(&self) -> Result<(Queue, bool)> {
        if self.is_missing() {
            self.identity.require_login()?;
        }
        let (store, created) = Store::open(&self.path, true, self.busy_timeout.duration())?;
        Ok((self.on(store), created))
    }

    /// An empty queue that stands in for a missing file, and is gone when it is dropped.
    pub fn scratch(&self) -> Result<Queue> {
        Ok(self.on(Store::scratch()?))
    }

    pub fn open_or_scratch(&self) -> Result<Queue> {
        if self.is_missing() { self.scratch() } else { self.open() }
    }

    fn on(&self, store: Store) -> Queue {
        Queue { store, access: self.clone() }
    }
}

pub struct Queue {
    store: Store,
    access: Access,
}

/// One snapshot of the queue, as the caller may see it.
pub struct Reader<'a> {
    store: &'a Store,
    pub context: Context,
}

/// A transaction under the write lock.
pub struct Writer<'a> {
    reader: Reader<'a>,
    /// Prerequisites that were dropped. Their dependents are told last, in case the same command drops those too.
    dropped: RefCell<Vec<TaskId>>,
}

impl<'a> Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Self::Target {
        &self.reader
    }
}

impl Queue {
    /// A write that holds the lock for longer than this extends live leases, whose holders could not renew them.
    const LONG_WRITE: Span = Span::SECOND;

    pub fn path(&self) -> &Path {
        self.store.path().unwrap_or(&self.access.path)
    }

    pub fn read<T>(&self, work: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.store.read(|| work(&self.reader()?))
    }

    /// All of `work` is on the disk when this returns, or none of it is.
    pub fn write<T>(&self, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        self.write_or_rehearse(true, work)
    }

    /// With `keep` unset, the changes are made and then undone.
    pub fn write_or_rehearse<T>(&self, keep: bool, work: impl FnOnce(&Writer) -> Result<T>) -> Result<T> {
        let mut started = None;
        let outcome = self.store.write(keep, || {
            let writer = Writer { reader: self.reader()?, dropped: RefCell::default() };
            started = Some(writer.context.now);
            let value = work(&writer)?;
            writer.tell_dependents()?;
            if keep {
                self.make_up_for_delay(writer.context.now)?;
            }
            Ok(value)
        });
        // A long write that was undone kept the holders out all the same.
        if let Some(started) = started.filter(|started| self.access.clock.now().since(*started) > Self::LONG_WRITE)
            && (!keep || outcome.is_err())
        {
            let _ = self.store.write(true, || self.make_up_for_delay(started));
        }
        outcome
    }

    fn make_up_for_delay(&self, since: crate::time::Timestamp) -> Result<()> {
        let held_for = self.access.clock.now().since(since);
        if held_for > Self::LONG_WRITE { self.store.extend_leases(since, held_for) } else { Ok(()) }
    }

    fn reader(&self) -> Result<Reader<'_>> {
        let now = self.access.clock.now();
        let (caller, role) = self.access.identity.prove(&self.store)?;
        let context = Context { caller, role, visibility: self.store.visibility()?, via: self.access.via, now };
        Ok(Reader { store: &self.store, context })
    }
}

#[cfg(test)]
mod tests;
