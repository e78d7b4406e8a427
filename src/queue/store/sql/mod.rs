//! The SQL that both databases run, by subject. It is written in what they have in common, and takes
//! the rest as fragments from the backend's `Dialect`. `save` writes an operation's changes.

mod admin;
mod query;
mod reports;
mod save;
mod tasks;
mod work;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

pub use reports::selection::Selection;
pub use save::Affected;

use super::Location;
use super::backend::{Backend, Begin, Begun, DatabaseFile, Failed, Lock, Logins, Receipt};
use super::bells::{Announcement, Bell, BellState, Bells};
use super::postgres::Postgres;
use super::sqlite::Sqlite;
use super::tallies::Tallies;
use crate::error::{Code, Error, Result};
use crate::model::{Account, EntryId, Name};

/// An account is never renamed or deleted, so these pairs hold until a transaction is rolled back.
#[derive(Default)]
struct AccountIds {
    by_id: HashMap<i64, Account>,
    ids: HashMap<Account, i64>,
}

pub struct Store {
    pub(super) backend: Box<dyn Backend>,
    account_ids: RefCell<AccountIds>,
    listened_for: RefCell<Bells>,
    /// The last three belong to the transaction that is under way.
    lock: Cell<Lock>,
    tallies: RefCell<Tallies>,
    announcement: RefCell<Announcement>,
}

impl Store {
    /// Returns the store, and whether this call created the queue.
    pub fn open(location: &Location, create: bool, busy_timeout: Duration) -> Result<(Self, bool)> {
        match location {
            Location::File(path) => Sqlite::open(path, create, busy_timeout)
                .map(|(sqlite, created)| (Self::on(sqlite), created)),
            Location::Postgres(address) => Postgres::open(address, create, busy_timeout)
                .map(|(postgres, created)| (Self::on(postgres), created)),
        }
    }

    /// An empty queue that is gone when it is dropped.
    pub fn scratch() -> Result<Self> {
        Sqlite::scratch().map(Self::on)
    }

    fn on(backend: impl Backend) -> Self {
        Self {
            backend: Box::new(backend),
            account_ids: RefCell::default(),
            listened_for: Bells::from([Bell::AnyChange]).into(),
            lock: Cell::default(),
            tallies: RefCell::default(),
            announcement: RefCell::default(),
        }
    }

    /// If `work` succeeds and its changes are kept, they are on the disk on return.
    pub fn transact<T>(
        &self,
        begin: Begin,
        work: impl FnOnce(Begun) -> Result<T, Failed>,
    ) -> Result<T, Failed> {
        self.lock.set(begin.lock);
        self.tallies.take();
        self.announcement.take();
        if begin.lock == Lock::Queue {
            self.ring_for_all();
        }
        let (mut work, mut value) = (Some(work), None);
        let mut run = |begun: Begun| {
            if let Some((id, name, _)) = &begun.caller.account {
                self.remember(*id, name);
            }
            value = work.take().map(|work| work(begun)).transpose()?;
            if begin.keep {
                self.save_tallies()?;
            }
            Ok(self.announcement.take())
        };
        let outcome = (self.backend).transact(begin, &|id| self.account_name(id), &mut run);
        if begin.lock != Lock::None && (outcome.is_err() || !begin.keep) {
            self.account_ids.take();
        }
        outcome?;
        value.ok_or_else(|| Error::new(Code::Io, "the transaction did not run").into())
    }

    pub fn lock(&self) -> Lock {
        self.lock.get()
    }

    pub fn is_remote(&self) -> bool {
        self.backend.is_remote()
    }

    /// Whether others may write while this transaction does.
    pub fn is_among_writers(&self) -> bool {
        self.is_remote() && matches!(self.lock(), Lock::Leases | Lock::Rows)
    }

    pub fn was_committed(&self, receipt: Receipt) -> Result<bool> {
        self.backend.was_committed(receipt)
    }

    pub fn logins(&self) -> &dyn Logins {
        &*self.backend
    }

    pub fn file(&self) -> Option<&dyn DatabaseFile> {
        self.backend.file()
    }

    /// Rings every bell, for a change that may reach any lane, as through a mutex or a prerequisite.
    fn ring_for_all(&self) {
        self.announcement.borrow_mut().add_every_lane();
    }

    /// From now on only commits that may concern `lanes` are heard, or any if there are none.
    pub fn listen_for(&self, lanes: &[Name]) {
        if !lanes.is_empty() {
            let bells = lanes.iter().map(Bell::of).chain([Bell::EveryLane]);
            self.listened_for.replace(bells.collect());
        }
    }

    /// A ring is heard once.
    pub fn listen(&self) -> BellState {
        self.backend.listen(&self.listened_for.borrow())
    }

    /// A number that differs after each commit by another process.
    pub fn data_version(&self) -> Result<i64> {
        self.backend.version(&self.listened_for.borrow())
    }

    /// An id up to which a later snapshot has every entry. `None` if entries commit in order.
    pub fn settled_end_of_log(&self) -> Result<Option<EntryId>> {
        self.backend.settled_end_of_log()
    }
}
